"""Text tables and lists, as people type them and spreadsheets save them."""

import csv
import io
import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from vtorch.files.atomic import write_atomically
from vtorch.files.reading import Unreadable, read_whole, reading

MAX_LIST_BYTES = 20_000_000
_DELIMITERS = "\t;,|"  # a comma beside a tab or a semicolon is a decimal comma
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def read_rows(path: Path) -> list[list[str]]:
    """The rows that aren't empty, as stripped cells. A list has one cell to a row."""
    with reading(path):
        lines = split_lines(decode(read_whole(Path(path), MAX_LIST_BYTES)))
        lines = [line for line in lines if line.strip() and not re.fullmatch('"?sep=."?', line)]
        delimiter = find_delimiter(lines) or "\t"
        return [row for line in lines if any(row := split_cells(line, delimiter))]


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write UTF-8 CSV, whole or not at all. A spreadsheet runs none of its cells as a formula."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_inert, header))
    writer.writerows(map(_inert, row) for row in rows)
    write_atomically(Path(path), text.getvalue().encode(errors="backslashreplace"))


def decode(data: bytes, errors: str = "strict") -> str:
    """UTF-8 or UTF-16, with or without a byte-order mark."""
    try:
        return data.decode(json.detect_encoding(data), errors)
    except UnicodeDecodeError as error:
        raise Unreadable('isn\'t UTF-8 text. Save it as "CSV UTF-8".') from error


def split_lines(text: str) -> list[str]:
    return io.StringIO(text, newline=None).read().split("\n")


def find_delimiter(lines: Sequence[str]) -> str | None:
    """The delimiter that most lines hold outside quotes, judged on a sample."""
    sample = [re.sub('"[^"]*"', "", line) for line in lines[:: len(lines) // 50 + 1]]
    for trimmed in ([line.strip() for line in sample], sample):
        for delimiter in _DELIMITERS:
            if 2 * sum(delimiter in line for line in trimmed) > len(sample):
                return delimiter
    return None


def split_cells(line: str, delimiter: str | None) -> list[str]:
    """A line's stripped cells. With no delimiter, any run of white space separates them."""
    if delimiter is None:
        return [cell.strip('"') for cell in line.split()]
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise Unreadable(f"isn't a text table ({error}). Save it as CSV.") from error
    return [cell.strip() for cell in cells]


def _inert(cell: object) -> object:
    text = str(cell) if isinstance(cell, Path) else cell
    if (
        isinstance(text, str)
        and re.match(r"\s*[=+@-]|[\t\r]", text)
        and not _NUMBER.fullmatch(text)
    ):
        return "'" + text
    return cell
