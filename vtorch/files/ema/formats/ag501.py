"""Carstens AG501 positions: the AG500's frames after a text header."""

import re

from vtorch.files.ema.formats.ag500 import parse_frames
from vtorch.files.ema.raw import RawEma
from vtorch.files.reading import Unreadable


def matches(data: bytes) -> bool:
    return data.startswith(b"AG50xDATA_V")


def parse(data: bytes) -> RawEma:
    offset = re.match(rb"AG50xDATA_V\d{3}\r?\n(\d{8})\r?\n", data)
    header = data[: int(offset[1])] if offset else b""
    sensors = re.search(rb"\nNumberOfChannels=(\d{1,9})\s", header)
    rate = re.search(rb"\nSamplingFrequencyHz=(\d{1,9}(\.\d{1,20})?)\s", header)
    if not (sensors and rate):
        raise Unreadable("has an AG501 header without its size, channels or rate. Copy it again.")
    return parse_frames("Carstens AG501", data[len(header) :], int(sensors[1]), float(rate[1]))
