"""Comparing file names as people do: `Take 1` is `take_001`, and 2 comes before 10."""

import re
import unicodedata
from collections.abc import Sequence

from vtorch.errors import SettingsError

SEPARATORS = " _.-"
Key = tuple[str, ...]


def units(name: str) -> list[str]:
    """A name's numbers and other characters, each with the separators that follow it."""
    return re.findall(r"(?:\d+|[^ _.-])[ _.-]*", unicodedata.normalize("NFC", name))


def name_key(name: str) -> Key:
    """A name's units without separators, letter case or leading zeros."""
    return tuple(unit.rstrip(SEPARATORS).casefold().lstrip("0") or "0" for unit in units(name))


def has_number(key: Key) -> bool:
    return any(unit.isdecimal() for unit in key)


def natural_order(name: str) -> tuple[list[str], str]:
    """A sort key that puts numbers in numerical order."""
    return [unit.zfill(24) if unit.isdecimal() else unit for unit in name_key(name)], name


def groups_of(names: Sequence[str], pattern: str, setting: str = "corpus.group") -> list[str]:
    """The part of each name that `pattern` matches, which stands for its text."""
    try:
        search = re.compile(pattern).search
    except re.error as error:
        raise SettingsError(
            f"{setting}={pattern} is not a regular expression ({error})."
        ) from error
    found = [match[0] if (match := search(name)) else "" for name in names]
    if missed := [name for name, group in zip(names, found, strict=True) if not group]:
        raise SettingsError(
            f"{setting}={pattern} matches nothing in {some_of(missed, 5)}. "
            "It must match the part of each name that stands for the text, such as '..$'."
        )
    return found


def some_of(names: Sequence[str], most: int = 10) -> str:
    """Names for a message, cut short if there are many."""
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
