"""Carstens AG500 positions: no header, 12 sensors of seven float32 values, 200 Hz."""

import numpy as np

from vtorch.files.ema.raw import RawEma, column_names
from vtorch.files.reading import check_shape

AXES = ("x", "y", "z", "phi", "theta", "rms", "extra")
_SENSORS, _RATE = 12, 200.0


def matches(data: bytes) -> bool:
    width = len(AXES) * _SENSORS
    frames, rest = divmod(len(data), 4 * width)
    start = np.frombuffer(data, "<f4", min(frames, 48) * width).reshape(-1, width)
    if not frames or np.mean(np.abs(start) > 1e6) >= 0.05:  # other bytes make huge floats
        return False
    # Where the size doesn't confirm the width, each frame must resemble the one before.
    return not rest or (
        frames > 1 and np.nansum(np.abs(np.diff(start, axis=0))) < 0.05 * np.nansum(np.abs(start))
    )


def parse(data: bytes) -> RawEma:
    return parse_frames("Carstens AG500", data, _SENSORS, _RATE)


def parse_frames(format: str, data: bytes, sensors: int, rate: float) -> RawEma:
    """Post-processing turns the axes without a trace in the file, so none are assumed."""
    width = sensors * len(AXES)
    frames = len(data) // max(4 * width, 1)  # a sweep that was stopped may end within a frame
    check_shape(frames, width)
    stored = np.frombuffer(data, "<f4", frames * width).reshape(-1, sensors, len(AXES))
    unused = (stored[..., :3] == 0).all(axis=2, keepdims=True)
    values = np.where(unused, np.nan, stored).reshape(-1, width)
    names = column_names((f"Ch{number + 1}" for number in range(sensors)), AXES)
    return RawEma(format, names, values, rate=rate, units="mm")
