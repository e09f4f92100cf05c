"""Carstens AG500 positions: no header, 12 sensors of seven float32 values, 200 Hz."""

import numpy as np

from vtorch.files.ema.raw import RawEma, column_names
from vtorch.files.reading import Unreadable, check_shape

AXES = ("x", "y", "z", "phi", "theta", "rms", "extra")
_SENSORS, _RATE = 12, 200.0


def matches(data: bytes) -> bool:
    if len(data) % (4 * len(AXES) * _SENSORS):
        return False
    start = np.frombuffer(data, "<f4")[:4096]
    return bool(np.mean(np.abs(start) > 1e6) < 0.05)  # other bytes make huge floats


def parse(data: bytes) -> RawEma:
    return parse_frames("Carstens AG500", data, _SENSORS, _RATE)


def parse_frames(format: str, data: bytes, sensors: int, rate: float) -> RawEma:
    """Post-processing turns the axes without a trace in the file, so none are assumed."""
    width = sensors * len(AXES)
    check_shape(len(data) // max(4 * width, 1), width)
    if len(data) % (4 * width):
        raise Unreadable(f"ends within a frame of its {sensors} sensors. Copy it again.")
    stored = np.frombuffer(data, "<f4").reshape(-1, sensors, len(AXES))
    unused = (stored[..., :3] == 0).all(axis=2, keepdims=True)
    values = np.where(unused, np.nan, stored).reshape(-1, width)
    names = column_names((f"Ch{number + 1}" for number in range(sensors)), AXES)
    return RawEma(format, names, values, rate=rate, units="mm")
