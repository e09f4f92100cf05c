"""Comparing file names as people do: `Take 1` is `take_001`, and 2 comes before 10."""

import re
import unicodedata
from collections.abc import Sequence

SEPARATORS = " _.-"
Key = tuple[str, ...]


def folded(name: str) -> str:
    """A name as the file systems that ignore letter case and accent encoding see it."""
    return unicodedata.normalize("NFC", name).casefold()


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


def some_of(names: Sequence[str], most: int = 10) -> str:
    """Names for a message, cut short if there are many."""
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
