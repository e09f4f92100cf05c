"""X-ray microbeam .txy: microseconds, then x and y of eight pellets in micrometres."""

import re

import numpy as np

from vtorch.files.ema.raw import RawEma, column_names
from vtorch.files.ema.text import TextTable, opening
from vtorch.files.tables import decode

_COLUMNS = column_names(("UL", "LL", "T1", "T2", "T3", "T4", "MI", "MM"), "xy")
_MISSING = 1_000_000
_ROW = r"(\d{1,12})(?:[\t ,;]+-?\d+){16}[\t ]*"


def matches(data: bytes) -> bool:
    """Two rows of 17 integers, with times a plausible number of microseconds apart."""
    rows = re.match(rf"\s*{_ROW}[\r\n]\s*{_ROW}[\r\n]", opening(data))
    return rows is not None and 1000 <= int(rows[2]) - int(rows[1]) <= 50_000


def parse(data: bytes) -> RawEma:
    numbers = TextTable(decode(data)).numbers()
    values = np.where(numbers[:, 1:] == _MISSING, np.nan, numbers[:, 1:])
    times = numbers[:, 0] / 1e6
    return RawEma("X-ray microbeam", _COLUMNS, values, times, units="um", forwards="+x", up="+y")
