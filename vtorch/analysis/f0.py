"""Fundamental frequency, and the range to look for it in. `f0`: (T,) Hz, 0 if unvoiced."""

from collections.abc import Sequence
from threading import Lock

import numpy as np

from vtorch.analysis import native
from vtorch.analysis.grid import Grid
from vtorch.errors import DataError
from vtorch.files.audio import Audio
from vtorch.settings import F0_LIMITS_HZ, F0Range, Tracker

RANGE_RECORDINGS = 16  # enough to find a speaker's range
_RANGE_SECONDS = 30  # of each
_WIDE_RANGE = (50.0, 800.0)
_TRACKING_RATE = 4000  # DIO finds its candidates at about this rate; StoneMask refines them
_LEAST_VOICED_FRAMES = 10
_RAPT_IN_USE = Lock()  # it keeps its state in static variables


def track_f0(wave: np.ndarray, grid: Grid, limits: F0Range, tracker: Tracker) -> np.ndarray:
    """(T,) for a wave at the grid's rate."""
    frames = grid.frames(len(wave))
    if not wave.any():
        return np.zeros(frames, np.float32)
    # A fixed level makes voicing independent of gain, and the trackers fail on very short input.
    wave = np.pad(wave / np.abs(wave).max(), (0, grid.rate // 10)).astype(np.float64)
    world, period_ms = native.load("pyworld"), 1000 * grid.frame_seconds
    if tracker == "harvest":
        f0, _ = world.harvest(wave, grid.rate, *limits, frame_period=period_ms)
    elif tracker == "rapt":
        with _RAPT_IN_USE:
            loud = (wave * 20000).astype(np.float32)
            f0 = native.load("pysptk").rapt(loud, grid.rate, grid.hop, *limits)
    else:
        f0, times = _dio(wave, grid.rate, limits, period_ms)
        f0 = world.stonemask(wave, f0, times, grid.rate)
    return np.nan_to_num(f0[:frames]).astype(np.float32)


def _dio(wave: np.ndarray, rate: int, limits: F0Range, period_ms: float) -> tuple[np.ndarray, ...]:
    speed = min(12, max(1, rate // _TRACKING_RATE))
    return native.load("pyworld").dio(wave, rate, *limits, frame_period=period_ms, speed=speed)


def survey_f0(audio: Audio) -> np.ndarray:
    """The F0 of the voiced frames, by a quick search over the range of all voices."""
    if not audio.samples.any():
        return np.zeros(0)
    loudest = int(audio.samples.argmax())
    start = max(0, loudest - _RANGE_SECONDS * audio.rate // 2)
    wave = audio.samples[start : start + _RANGE_SECONDS * audio.rate].astype(np.float64)
    f0, _ = _dio(np.pad(wave - wave.mean(), (0, audio.rate // 10)), audio.rate, _WIDE_RANGE, 5)
    return f0[f0 > 0]


def range_of(voiced: np.ndarray) -> F0Range | None:
    """A range around the quartiles, which octave errors hardly move. None if too few are voiced.

    It is rounded to quarter octaves, so that most splits of a corpus share cached features.
    """
    if len(voiced) < _LEAST_VOICED_FRAMES:
        return None
    octaves = np.log2(np.percentile(voiced, [25, 75]) * [0.6, 1.8])
    low, high = np.clip(2 ** (np.round(4 * octaves) / 4), *F0_LIMITS_HZ).round()
    return float(low), float(high)


def estimate_range(recordings: Sequence[Audio]) -> F0Range:
    """(low, high) in Hz for one speaker."""
    found = range_of(np.concatenate(native.on_all_cores(survey_f0, recordings)))
    if found is None:
        raise DataError("No voiced speech was found, so there is no F0 range.")
    return found
