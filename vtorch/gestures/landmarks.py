"""A gesture's landmarks, from velocity thresholds as in MVIEW's `lp_findgest` (Mark Tiede).

Minima of the speed cut a signal into movements. A gesture is a movement towards a constriction,
and the next one away from it.
"""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from vtorch.gestures.signals import RATE, Signal, Stretch
from vtorch.settings.config import require_within

# MVIEW's names for the first seven fields of a Gesture.
LANDMARKS = ("GONS", "PVEL", "NONS", "MAXC", "NOFFS", "PVEL2", "GOFFS")
# A movement that goes on in the same direction ends only if its speed falls this far. On the
# training sentences of STEM-E2VA, agreement with lp_findgest is the same from 0.5 to 0.9.
_DIP = 0.5
_SLOW = 0.2  # of the fastest movement that way: a slower one is part of the plateau, as in MVIEW
_AT_REST = 0.05  # of the peak velocity


@dataclass(frozen=True)
class GestureSettings:
    threshold: float = 0.2  # of the way from a minimum of the speed to its peak
    min_mm: float = 1.0  # the least closing and opening movement
    lowpass_hz: float | None = 25.0
    tolerance_ms: float = 30.0  # by which a plateau may miss its token

    def __post_init__(self) -> None:
        require_within("threshold", self.threshold, 0.01, 0.9)
        require_within("min_mm", self.min_mm, 0.1, 100)
        require_within("tolerance_ms", self.tolerance_ms, 0, 1000)
        require_within("lowpass_hz", self.lowpass_hz, 2, 200)


class Gesture(NamedTuple):
    """Each name ends in its unit. Displacements and paths start or end at maximum constriction."""

    onset_s: float
    closing_peak_s: float
    target_s: float
    max_constriction_s: float
    release_s: float
    opening_peak_s: float
    offset_s: float
    closing_peak_velocity_mm_s: float
    opening_peak_velocity_mm_s: float
    closing_displacement_mm: float
    opening_displacement_mm: float
    closing_path_mm: float
    opening_path_mm: float
    closing_stiffness_per_s: float  # peak velocity over path
    opening_stiffness_per_s: float
    closing_duration_ms: float
    plateau_duration_ms: float
    opening_duration_ms: float
    total_duration_ms: float
    constriction_mm: float  # the signal at maximum constriction; for a sensor, its height

    @property
    def phases(self) -> list[tuple[float, float, str]]:
        return [
            (self.onset_s, self.target_s, "closing"),
            (self.target_s, self.release_s, "plateau"),
            (self.release_s, self.offset_s, "opening"),
        ]


class _Movement(NamedTuple):
    """Samples of a stretch."""

    start: int
    peak: int
    end: int
    closes: bool


def find_gestures(signal: Signal, settings: GestureSettings) -> list[Gesture]:
    """Those that were tracked from the rest before their onset to the rest after their offset."""
    gestures = []
    for stretch in signal.stretches(settings.lowpass_hz):
        closure = signal.closing * stretch.values[:, -1]
        movements = _movements(stretch.speed, closure, settings.min_mm)
        runs = [list(run) for _, run in groupby(movements, lambda each: each.closes)]
        for before, after in pairwise(runs):
            if before[0].closes:
                closing, opening = _fast(before, stretch)[-1], _fast(after, stretch)[0]
                gestures.append(_gesture(stretch, closure, closing, opening, settings))
    return [gesture for gesture in gestures if gesture]


def _movements(speed: np.ndarray, closure: np.ndarray, min_mm: float) -> Iterator[_Movement]:
    """Those that change the (N,) `closure` by `min_mm` or more.

    A sensor may swing through a vowel without slowing. That one movement opens, and closes too.
    """
    from scipy.signal import find_peaks

    with warnings.catch_warnings(action="ignore"):  # of minima with no depth, in a still track
        minima, depths = find_peaks(-np.log(speed + 1e-6), prominence=0, wlen=RATE)

    def fall_and_rise(ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        lowest = np.minimum(np.minimum.reduceat(closure, ends[:-1]), closure[ends[1:]])
        return closure[ends[:-1]] - lowest, closure[ends[1:]] - lowest

    ends = np.array([0, *minima, len(speed) - 1])
    fall, rise = fall_and_rise(ends)
    turns = (np.diff(np.sign(rise - fall)) != 0) | (np.minimum(rise[:-1], fall[1:]) >= min_mm)
    ends = ends[np.r_[True, turns | (depths["prominences"] > -np.log(_DIP)), True]]
    for at, closes in np.argwhere(np.transpose(fall_and_rise(ends)) >= min_mm):
        start, end = ends[at : at + 2]
        yield _Movement(start, start + speed[start : end + 1].argmax(), end, bool(closes))


def _fast(run: list[_Movement], stretch: Stretch) -> list[_Movement]:
    fastest = max(stretch.speed[each.peak] for each in run)
    return [each for each in run if stretch.speed[each.peak] >= _SLOW * fastest]


def _gesture(
    stretch: Stretch,
    closure: np.ndarray,
    closing: _Movement,
    opening: _Movement,
    settings: GestureSettings,
) -> Gesture | None:
    """None if it is too small, or cut off by an end of the stretch."""
    times, values, speed = stretch

    def crossing(minimum: int, peak: int) -> int:
        """Going from a minimum to a peak, the sample at which the speed passes the threshold."""
        way = np.arange(minimum, peak, 1 if peak > minimum else -1)
        limit = speed[minimum] + settings.threshold * (speed[peak] - speed[minimum])
        return next(iter(way[speed[way] > limit]), peak)

    # One coordinate stands still at every turn, so its speed can't tell which is the farthest.
    between = slice(closing.peak, opening.peak + 1)
    nearest = speed[between].argmin() if values.shape[1] > 1 else closure[between].argmax()
    middle = closing.peak + int(nearest)
    onset, target = crossing(closing.start, closing.peak), crossing(middle, closing.peak)
    release, offset = crossing(middle, opening.peak), crossing(opening.end, opening.peak)

    # Near an end, the filter has too little to go on, and the speed may not yet be at its minimum.
    margin = RATE / (settings.lowpass_hz or 100) / 2
    ends = (closing.start, onset, closing.peak), (opening.end, offset, opening.peak)
    for rest, edge, peak in ends:
        checked = rest if speed[rest] > _AT_REST * speed[peak] else edge
        if not margin < checked < len(speed) - 1 - margin:
            return None
    halves = values[onset : middle + 1], values[middle : offset + 1]
    displacements = np.linalg.norm([half[-1] - half[0] for half in halves], axis=1)
    if displacements.min() < settings.min_mm:
        return None
    peaks = speed[[closing.peak, opening.peak]]
    paths = [np.linalg.norm(np.diff(half, axis=0), axis=1).sum() for half in halves]
    durations = np.array([target - onset, release - target, offset - release, offset - onset])
    measures = [
        times[[onset, closing.peak, target, middle, release, opening.peak, offset]],
        *(peaks, displacements, paths, peaks / paths, durations * 1000 / RATE, values[middle, -1:]),
    ]
    return Gesture(*np.concatenate(measures).round(3).tolist())
