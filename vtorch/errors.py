"""Errors that users can act on. Each message names the file, the cause and the remedy."""

from collections.abc import Callable, Sequence
from typing import Any


class VtorchError(Exception):
    """Anything that the commands print without a traceback."""


class DataError(VtorchError):
    """A recording, list or model that can't be used."""

    problems: Sequence["DataError"] = ()  # if it stands for several


class SettingsError(VtorchError):
    """A setting that is unknown, out of range or at odds with another."""


class TrainingError(VtorchError):
    """Data and settings that can't give a usable voice."""


def attempt[T](function: Callable[..., T], *arguments: Any) -> T | DataError:
    """The result, or the problem with one file, so that the other files can go on."""
    try:
        return function(*arguments)
    except DataError as error:
        return error


def raise_together(problems: Sequence[DataError]) -> None:
    """Raise one error that lists every problem, so that all can be mended in one go."""
    each = [one for problem in problems for one in problem.problems or [problem]]
    if len(each) == 1:
        raise each[0]
    if each:
        lines = "\n".join(f"  {problem}" for problem in each)
        error = DataError(f"{len(each)} files can't be used:\n{lines}")
        error.problems = each
        raise error
