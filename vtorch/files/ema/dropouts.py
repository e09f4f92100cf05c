"""Stretches in which a sensor wasn't tracked: missing values, or holes in the time column."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from vtorch.errors import DataError
from vtorch.files.ema.articulation import Articulation
from vtorch.files.ema.raw import frame_step

LONGEST_DROPOUT_S = 0.1  # about one phone; a straight line across more would invent a gesture


class LongDropout(DataError):
    """A dropout too long to fill."""


@dataclass(frozen=True)
class Dropout:
    sensor: str
    start_s: float
    seconds: float


def find_dropouts(articulation: Articulation) -> list[Dropout]:
    """Every dropout, sensor by sensor."""
    times = articulation.times
    step = frame_step(times)
    tracked = ~np.isnan(articulation.positions).any(axis=2)
    dropouts = []
    for sensor, seen in zip(articulation.sensors, tracked.T, strict=True):
        edges = np.concatenate([[times[0] - step], times[seen], [times[-1] + step]])
        lost = np.diff(edges) - step
        for at in np.flatnonzero(lost > step / 2):
            dropouts.append(Dropout(sensor, float(edges[at] + step), float(lost[at])))
    return dropouts


def long_dropouts(
    articulation: Articulation, longest_s: float = LONGEST_DROPOUT_S
) -> list[Dropout]:
    """Those that are too long to fill."""
    return [each for each in find_dropouts(articulation) if each.seconds > longest_s + 1e-6]


def fill_dropouts(
    articulation: Articulation, path: Path, longest_s: float = LONGEST_DROPOUT_S
) -> Articulation:
    """Bridge each channel's gaps with straight lines; at either end, hold the nearest value.

    Short holes in `times` stay, for resampling by time to bridge.
    """
    times, positions = articulation.times, articulation.positions.copy()
    missing = np.isnan(positions)
    remedy = "Leave out this recording, or the sensor (ema.sensors)."
    for sensor, _ in np.argwhere(missing.all(axis=0)):
        raise LongDropout(f"{path}: {articulation.sensors[sensor]} is missing throughout. {remedy}")
    if long := long_dropouts(articulation, longest_s):
        worst = max(long, key=lambda dropout: dropout.seconds)
        raise LongDropout(
            f"{path}: {worst.sensor} is missing for {worst.seconds * 1000:.0f} ms from "
            f"{worst.start_s:.2f} s; up to {longest_s * 1000:.0f} ms is filled. {remedy}"
        )
    for sensor, axis in np.argwhere(missing.any(axis=0)):
        track, lost = positions[:, sensor, axis], missing[:, sensor, axis]
        track[lost] = np.interp(times[lost], times[~lost], track[~lost])
    return replace(articulation, positions=positions)
