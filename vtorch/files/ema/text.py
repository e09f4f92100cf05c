"""Numbers in a text table, for the formats that are one."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from vtorch.files.ema.raw import TIME_COLUMNS, plain
from vtorch.files.reading import Unreadable, check_shape
from vtorch.files.tables import find_delimiter, skim, split_cells, split_lines

MAX_LINES = 5_000_000
_MAX_LINE_LENGTH = 100_000
_MISSING = {"nan", "na", "n/a", "#n/a", "null", "none"}
_NUMERIC = re.compile(r"[-+(]?[.,]?\d[\W\de]*")
_EMPTY_ROW = re.compile(r'[\s,;|"]*')


def opening(data: bytes) -> str:
    """The start of a file as text, for recognising its format."""
    return skim(data[:16384])


class TextTable:
    """Rows of numbers under an optional header, which a title may precede."""

    def __init__(self, text: str) -> None:
        if max(text.count("\n"), text.count("\r")) > MAX_LINES:
            raise Unreadable(f"has over {MAX_LINES:,} lines, the limit. Split it.")
        self._lines = lines = split_lines(text.replace("\N{MINUS SIGN}", "-"))
        if max(map(len, lines)) > _MAX_LINE_LENGTH:
            raise Unreadable("has lines too long to be frames. Keep one frame to a row.")
        filled = [at for at, line in enumerate(lines) if not _EMPTY_ROW.fullmatch(line)]
        self._delimiter = _delimiter([lines[at] for at in filled])
        shares = map(self._numeric_share, filled[:1000])
        first = next((n for n, share in enumerate(shares) if share > 0.5), None)
        if first is None:
            raise Unreadable("has no rows of numbers. Save one frame to a row, as CSV.")
        self.width = len(self._cells(filled[first]))
        header_at = next(filter(self._is_header, reversed(filled[:first])), None)
        self.header = [] if header_at is None else self._cells(header_at)
        if header_at is not None:  # under a header, one number makes a row a frame
            below = range(filled.index(header_at), first + 1)
            first = next(n for n in below if self._numeric_share(filled[n]))
        self._body = filled[first:]
        check_shape(len(self._body), self.width)
        if not any(plain(name) in TIME_COLUMNS for name in self.header):
            self._refuse_empty_rows(self._body[0] if header_at is None else header_at)

    def rows(self) -> Iterator[list[str]]:
        for at in self._body:
            cells = self._cells(at)
            if len(cells) < self.width or any(cells[self.width :]):
                raise Unreadable(
                    f"line {at + 1} has {len(cells)} cells, but line {self._body[0] + 1} has "
                    f"{self.width}. Mend or delete it."
                )
            yield cells

    def numbers(self, columns: Sequence[int] | None = None) -> np.ndarray:
        """(T, C) float64. Empty cells, and columns that hold only text, are NaN."""
        body = "\n".join(self._lines[at] for at in self._body)
        # Beside decimal points, a comma could as well separate thousands, so it is refused.
        comma = "," if "." in body and re.search(r"\.\d", body) else "."
        if columns is None:
            with suppress(ValueError):  # NumPy is quick, but takes neither gaps nor text
                lines = (body if self._delimiter == "," else body.replace(",", comma)).split("\n")
                return np.loadtxt(lines, delimiter=self._delimiter, comments=None, ndmin=2)
        return self._cell_by_cell(columns or range(self.width), comma)

    def _cell_by_cell(self, columns: Sequence[int], comma: str) -> np.ndarray:
        values = np.full((len(self._body), len(columns)), math.nan)
        words: dict[int, tuple[int, str]] = {}
        for row, at, cells in zip(values, self._body, self.rows(), strict=True):
            for place, column in enumerate(columns):
                try:
                    row[place] = float(cells[column].replace(",", comma) or "nan")
                except ValueError:
                    if cells[column].lower() not in _MISSING:
                        words.setdefault(place, (at, cells[column]))
        for place, (at, word) in words.items():
            if re.match(r"\W*\d", word) or not np.isnan(values[:, place]).all():
                raise Unreadable(
                    f"line {at + 1}, column {columns[place] + 1}: {word[:40]!r} isn't a plain "
                    "number. Use one kind of decimal mark, and no units or thousands separators."
                )
        return values

    def _cells(self, at: int) -> list[str]:
        return split_cells(self._lines[at].removeprefix("# "), self._delimiter)

    def _numeric_share(self, at: int) -> float:
        cells = [cell.lower() for cell in self._cells(at)]
        numeric = [cell in _MISSING or bool(_NUMERIC.fullmatch(cell)) for cell in cells if cell]
        if len(cells) < 2 or not numeric or self._lines[at].startswith("# "):
            return 0
        return sum(numeric) / len(numeric)

    def _is_header(self, at: int) -> bool:
        """Not a title, which fills few cells, nor a row that only confirms the default units."""
        names = [cell for cell in self._cells(at) if plain(cell) not in ("", "s", "mm")]
        return 2 * len(names) > self.width and not self._numeric_share(at)

    def _refuse_empty_rows(self, start: int) -> None:
        """Without times, a row of empty cells may be a lost frame or only a spacer."""
        for at, line in enumerate(self._lines[start : self._body[-1]], start):
            if self._delimiter and self._delimiter in line and _EMPTY_ROW.fullmatch(line):
                raise Unreadable(
                    f"line {at + 1} is empty, and no time column says whether it is a frame. "
                    "Delete it, or fill it with NaN."
                )


def _delimiter(lines: list[str]) -> str | None:
    delimiter = find_delimiter(lines)
    if delimiter in ("\t", ","):
        # Spaces between numbers: the tabs are white space too, and the commas are decimal.
        middle = lines[len(lines) // 2]
        if len(re.findall(r"\d +-?\d", middle)) > middle.count(delimiter) / 2:
            return None
    return delimiter
