"""A plain text table (CSV, TSV or spaces), with or without a row of names."""

import re
from dataclasses import replace

import numpy as np

from vtorch.files.ema.raw import RawEma, plain
from vtorch.files.ema.text import TextTable, opening
from vtorch.files.reading import Unreadable
from vtorch.files.tables import decode


def matches(data: bytes) -> bool:
    text = opening(data)
    return bool(re.search(r"[\r\n,;\t]", text)) and not re.search(r"[\x00-\x08]", text)


def parse(data: bytes) -> RawEma:
    table = TextTable(decode(data))
    names, values = table.header, table.numbers()
    if not names:
        numbered = np.array_equal(values[0], np.arange(table.width))  # pandas' default header
        return RawEma("text table", (), values[1:] if numbered else values)
    if any(names[table.width :]) or not np.isnan(values[:, len(names) :]).all():
        raise Unreadable(
            f"has {len(names)} names over {table.width} columns. Give each column one name, "
            "and don't use commas both as decimal marks and between cells."
        )
    raw = RawEma.from_columns("text table", names[: table.width], values[:, : len(names)])
    # Only x and y: the mid-sagittal table that vtorch itself writes.
    pairs = [sensor for sensor in raw.sensors if raw.has(sensor, "x") and raw.has(sensor, "y")]
    if pairs and "z" not in map(plain, raw.axes):
        return replace(raw, units="mm", forwards="+x", up="+y")
    return raw
