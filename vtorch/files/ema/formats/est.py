"""Edinburgh Speech Tools tracks (MOCHA, mngu0): a text header, then text or float32 frames."""

import re

import numpy as np

from vtorch.files.ema.raw import RawEma
from vtorch.files.ema.text import TextTable, opening
from vtorch.files.reading import Unreadable, check_shape
from vtorch.files.tables import decode, skim


def matches(data: bytes) -> bool:
    return opening(data).startswith("EST_File")


def parse(data: bytes) -> RawEma:
    end = re.search(rb"EST_Header_End\r?\n", data[:1_000_000])
    if not end:
        raise Unreadable("has an EST header that never ends. Copy it again.")
    text = skim(data[: end.start()])
    header = {key: value.strip() for key, value in re.findall(r"(?m)^(\S+)(.*)", text)}
    frames, channels = _count(header, "NumFrames"), _count(header, "NumChannels")
    first = 2 if "BreaksPresent" in header else 1  # the key adds a column, whatever its value
    width = first + channels
    check_shape(frames, width)
    body = data[end.end() :]
    if header.get("DataType") == "binary":
        dtype = ">f4" if header.get("ByteOrder") == "10" else "<f4"
        rows = np.frombuffer(body, dtype, len(body) // (4 * width) * width).reshape(-1, width)
    else:
        # Blank lines stand in for the header, so that messages count lines as an editor does.
        spaced = "\n" * (text.count("\n") + 1) + decode(body).replace("\t", " ")
        rows = TextTable(spaced).numbers()
    if len(rows) < frames or rows.shape[1] < width:
        raise Unreadable(
            f"header promises {frames:,} frames of {width} columns, but {len(rows):,} of "
            f"{rows.shape[1]} are present. Copy the file again."
        )
    rows = rows[:frames]
    values = rows[:, first:width]
    if first == 2:
        values = np.where(rows[:, [1]] == 0, np.nan, values)
    names = tuple(header.get(f"Channel_{at}", "") for at in range(channels))
    return RawEma("EST Track", names if any(names) else (), values, times=rows[:, 0])


def _count(header: dict[str, str], key: str) -> int:
    if not re.fullmatch("[0-9]{1,18}", header.get(key, "")):
        raise Unreadable(f"has an EST header with no valid {key}. Copy it again.")
    return int(header[key])
