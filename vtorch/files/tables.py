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
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_QUOTED_CELL = re.compile(r'"(?<![^\n\t;,|]")(?:[^"]|"")*+"(?![^\n\t;,|])')
_FORMULA = re.compile(r"\s*[=+@-]|[\t\r]")
# Numbers, and SAMPA's phones that start with a schwa.
_HARMLESS = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|@[A-Za-z@:`\\~]{0,2}")


def read_rows(path: Path) -> list[list[str]]:
    """The rows that aren't empty, as stripped cells. A list has one cell to a row."""
    with reading(path):
        lines = split_lines(decode(read_whole(Path(path), MAX_LIST_BYTES)))
        lines = [line for line in lines if line.strip() and not re.fullmatch('"?sep=."?', line)]
        delimiter = find_delimiter([line for line in lines if not is_comment(line)]) or "\t"
        return [row for line in lines if any(row := split_cells(line, delimiter))]


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write UTF-8 CSV, whole or not at all. A spreadsheet runs none of its cells as a formula."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_inert, header))
    writer.writerows(map(_inert, row) for row in rows)
    write_atomically(Path(path), text.getvalue().encode(errors="backslashreplace"))


def decode(data: bytes) -> str:
    """UTF-8, UTF-16 or the Western Windows encoding in which Excel saves plain CSV."""
    import chardet

    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)
    try:
        return data.decode(found["encoding"] or "utf-8")
    except UnicodeDecodeError as error:
        raise Unreadable('isn\'t UTF-8 or Windows-1252 text. Save it as "CSV UTF-8".') from error


def skim(data: bytes) -> str:
    """Any bytes as text in which the ASCII is right, for recognising what a file is."""
    return data.decode(json.detect_encoding(data), errors="replace")


def split_lines(text: str) -> list[str]:
    """One line for each row of a table: line breaks within a quoted cell become spaces."""
    text = io.StringIO(text, newline=None).read()
    return _QUOTED_CELL.sub(lambda cell: cell[0].replace("\n", " "), text).split("\n")


def is_comment(text: str) -> bool:
    """Whether a row starts with `#`, other than in a spreadsheet's error such as `#N/A`."""
    return bool(re.match(r'[\s"]*#(?!N/A|[A-Z/0]+[!?])', text))


def find_delimiter(lines: Sequence[str]) -> str | None:
    """The delimiter that most lines hold outside quotes, going by a sample."""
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
    if isinstance(text, str) and _FORMULA.match(text) and not _HARMLESS.fullmatch(text):
        return "'" + text
    return cell
