"""The words after a command's name: a few flags, and the rest as typed."""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from vtorch.errors import SettingsError


@dataclass(frozen=True)
class Arguments:
    command: str
    words: list[str]  # key=value, unquoted
    multirun: bool = False
    config_dir: Path | None = None

    @property
    def keys(self) -> list[str]:
        return [word.partition("=")[0].lstrip("+~") for word in self.words]


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise SettingsError(
            f"{message}. Settings are written key=value; `{self.prog} --help` lists them."
        )


def parse_arguments(command: str, words: Sequence[str]) -> Arguments:
    parser = _Parser(f"vtorch {command}", add_help=False, allow_abbrev=False)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--config-dir", "-cd", type=Path)
    if command in ("train", "study"):
        parser.add_argument("--multirun", "-m", action="store_true")
    return Arguments(command, **vars(parser.parse_intermixed_args(words)))
