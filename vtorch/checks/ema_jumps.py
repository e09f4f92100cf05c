"""Frames that no articulator could reach and leave again: mistyped cells, or rows out of order."""

import numpy as np

from vtorch.files.ema import Articulation
from vtorch.files.ema.raw import frame_step

_FASTEST_MM_S = 400  # about the tongue tip's peak speed, which it never has while it turns
_LEAST_MM, _MISTYPED_MM = 2.0, 5.0
_WINDOW, _SCRAMBLED = 50, 12  # frames; so many jumps within a window are no single slip


def find_jumps(ema: Articulation) -> tuple[np.ndarray, str]:
    """The times of such frames, and a clause that says where they are; empty if there are none."""
    steps = np.diff(ema.positions, axis=0)
    there, back = steps[:-1], steps[1:]
    sizes = np.where(there * back < 0, np.minimum(np.abs(there), np.abs(back)), 0)
    sizes[sizes < max(_LEAST_MM, _FASTEST_MM_S * frame_step(ema.times))] = 0
    sizes = np.pad(sizes, [(1, 1), (0, 0), (0, 0)])
    largest = sizes.max((1, 2))
    nearby = np.convolve(largest > 0, np.ones(_WINDOW))[_WINDOW // 2 :][: len(largest)]
    if len(times := ema.times[nearby >= _SCRAMBLED]):
        first, last = times[[0, -1]] - ema.offset
        return times, (
            f"it is not a movement: from {first:.2f} to {last:.2f} s the positions jump to and "
            "fro between frames, as when rows are out of order"
        )
    if not len(times := ema.times[largest > _MISTYPED_MM]):
        return times, ""
    frame, sensor, axis = map(int, np.unravel_index(sizes.argmax(), sizes.shape))
    way = [["back", "forwards"], ["down", "up"]][axis][int(steps[frame - 1, sensor, axis] > 0)]
    return times, (
        f"{ema.sensors[sensor]} jumps {sizes.max():.0f} mm {way} for one frame, "
        f"{ema.describe_frame(frame)}, as when a cell is mistyped"
    )
