"""NDI Wave tables. Column names repeat and strides vary, so sensors are found by the header."""

import re

import numpy as np

from vtorch.files.ema.raw import RawEma, column_names, plain
from vtorch.files.ema.text import TextTable, opening
from vtorch.files.reading import Unreadable
from vtorch.files.tables import decode

_MISSING_BELOW = -1e28


def matches(data: bytes) -> bool:
    return bool(re.search(r"(?i)\b(tx\W+ty\W+tz\b|x\[mm\]\W+y\[mm\]\W+z\[mm\])", opening(data)))


def parse(data: bytes) -> RawEma:
    table = TextTable(decode(data))
    keys = [plain(name) for name in table.header[: table.width]]
    sensors: list[str] = []
    columns = [0]  # the time, then x, y and z of each sensor
    states = {}  # sensor to column
    for at in range(len(keys)):
        if at >= 8 and keys[at : at + 3] == ["tx", "ty", "tz"] and keys[at - 5] == "state":
            # <name> Frame State Q0 Qx Qy Qz Tx Ty Tz
            states[len(sensors)] = at - 5
            sensors.append(table.header[at - 7])
        elif at >= 3 and keys[at : at + 3] == ["xmm", "ymm", "zmm"]:
            # "<name> Id" "<name> Status" X[mm] Y[mm] Z[mm]; the status doesn't tell what is missing
            sensors.append(re.sub(r"(?i) id$", "", table.header[at - 2]))
        else:
            continue
        columns += [at, at + 1, at + 2]
    if not sensors or "time" not in keys[0]:
        raise Unreadable("has an NDI Wave header without its time or sensors. Export it again.")
    numbers = table.numbers(columns)
    values = numbers[:, 1:].reshape(len(numbers), -1, 3)
    values[values < _MISSING_BELOW] = np.nan
    if states:  # any state but OK may come with numbers that look right and aren't
        for frame, cells in zip(values, table.rows(), strict=True):
            frame[[sensor for sensor, at in states.items() if cells[at].upper() != "OK"]] = np.nan
    names = column_names(sensors, "xyz")
    return RawEma("NDI Wave", names, values.reshape(len(values), -1), numbers[:, 0], units="mm")
