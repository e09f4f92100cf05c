"""Fundamental frequency, and the range to look for it in. `f0`: (T,) Hz, 0 if unvoiced."""

import logging
from collections.abc import Sequence
from threading import Lock

import numpy as np
import torch
from torch import Tensor

from vtorch.analysis import native
from vtorch.analysis.grid import Grid
from vtorch.analysis.waveform import resample
from vtorch.batch import neighbours_where
from vtorch.errors import DataError
from vtorch.files.audio import Audio
from vtorch.settings import F0_LIMITS_HZ, F0Range, Tracker

logger = logging.getLogger(__name__)

RANGE_RECORDINGS = 12  # enough to find a speaker's range
_RANGE_SECONDS = 30  # of each
_WIDE_RANGE = (50.0, 800.0)
_LEAST_VOICED_STEPS = 5
_MOST_AT_LIMITS = 0.15

# F0 changes slowly and lies low in the spectrum, so it is tracked at this rate and step.
_RATE, _STEP = 8000, 80
_RAPT_DELAY = 52  # samples from where RAPT says that it measured to where it did
_RAPT_PEAK = 32000  # it adds noise of a fixed level, which then masks faint hum
_CLICK_STEPS, _LOUDEST_CLICK = 10, 3
_RAPT_IN_USE = Lock()  # it keeps its state in static variables


def track_f0(
    waves: Sequence[Tensor], grid: Grid, limits: F0Range, tracker: Tracker
) -> list[Tensor]:
    """(T,) for each wave at the grid's rate."""
    narrow = [_narrow_band(wave, grid.rate) for wave in waves]
    if tracker == "harvest":
        tracks = native.on_all_cores(lambda wave: _harvest(wave, limits), narrow)
    else:
        tracks = [_rapt(wave, limits) for wave in narrow]
    return [
        torch.as_tensor(_on_grid(track, grid, len(wave)), device=wave.device)
        for track, wave in zip(tracks, waves, strict=True)
    ]


def _narrow_band(wave: Tensor, rate: int) -> np.ndarray:
    """At a peak of 1, and padded, because the trackers fail on very short input."""
    narrow = resample(wave, rate, _RATE, width=6).cpu().numpy()
    # A click is cut down first, or the speech beside it would be too faint to track.
    peaks = np.sort(np.maximum.reduceat(np.abs(narrow), np.arange(0, len(narrow), _STEP)))
    peak = min(peaks[-1], _LOUDEST_CLICK * peaks[-min(_CLICK_STEPS, len(peaks))]) + 1e-20
    return np.pad(narrow.clip(-peak, peak) / peak, (0, _RATE // 10))


def _rapt(wave: np.ndarray, limits: F0Range) -> np.ndarray:
    # RAPT draws its noise in pairs. After an odd number, the next call would get other noise.
    wave = np.pad(_RAPT_PEAK * wave, (_RAPT_DELAY, len(wave) % 2))
    with _RAPT_IN_USE:
        return native.load("pysptk").rapt(wave, _RATE, _STEP, *limits)


def _harvest(wave: np.ndarray, limits: F0Range) -> np.ndarray:
    harvest = native.load("pyworld").harvest
    return harvest(wave.astype(np.float64), _RATE, *limits, frame_period=1000 * _STEP / _RATE)[0]


def _on_grid(track: np.ndarray, grid: Grid, samples: int) -> np.ndarray:
    """A frame beside a voiced step is voiced."""
    steps = np.arange(grid.frames(samples)) * (grid.hop * _RATE / (grid.rate * _STEP))
    f0, voiced = (np.interp(steps, np.arange(len(track)), each) for each in (track, track > 0))
    return np.where(voiced >= 0.5, f0 / np.maximum(voiced, 0.5), 0).astype(np.float32)


def survey_f0(audio: Audio) -> np.ndarray:
    """The voiced F0 values around a recording's loudest moment, sought over all voices' range."""
    start = max(0, int(audio.samples.argmax()) - _RANGE_SECONDS * audio.rate // 2)
    wave = torch.from_numpy(audio.samples[start : start + _RANGE_SECONDS * audio.rate])
    f0 = _rapt(_narrow_band(wave - wave.mean(), audio.rate), _WIDE_RANGE)
    return f0[f0 > 0]


def range_of(voiced: np.ndarray) -> F0Range | None:
    """A range around the quartiles, which octave errors hardly move. None if too few are voiced.

    It is rounded to quarter octaves, so that most splits of a corpus share cached features.
    """
    if len(voiced) < _LEAST_VOICED_STEPS:
        return None
    octaves = np.log2(np.percentile(voiced, [25, 75]) * [0.55, 1.8])
    low, high = np.clip(2 ** (np.round(4 * octaves) / 4), *F0_LIMITS_HZ).round()
    return float(low), float(high)


def warn_if_crowded(speaker: str, surveyed: np.ndarray, limits: F0Range) -> None:
    """Tracked within too narrow a range, F0 jumps an octave, so only the survey can tell."""
    crowded = (surveyed < 1.06 * limits[0]) | (surveyed > limits[1] / 1.06)
    if crowded.sum() > _MOST_AT_LIMITS * len(surveyed):
        logger.warning(
            "%s: %.0f%% of F0 values lie at or past the limits of %g to %g Hz. "
            "Widen f0.source_range or f0.target_range.",
            *(speaker, 100 * crowded.mean(), *limits),
        )


def estimate_range(recordings: Sequence[Audio]) -> F0Range:
    """(low, high) in Hz for one speaker."""
    found = range_of(np.concatenate([survey_f0(audio) for audio in recordings]))
    if found is None:
        raise DataError("No voiced speech was found, so there is no F0 range.")
    return found


def bridged(f0: Tensor, otherwise: float) -> Tensor:
    """(T,) Hz, drawn straight across unvoiced frames; `otherwise` if none is voiced."""
    before, after = neighbours_where(f0 > 0)
    along = (torch.arange(len(f0), device=f0.device) - before) / (after - before).clamp_min(1)
    line = torch.lerp(f0[before], f0[after], along)
    return line.where(line > 0, otherwise)


def periodicity(wave: Tensor, f0: Tensor, grid: Grid) -> Tensor:
    """(T,) from 0 to 1: how like itself the wave is one period of `f0` (T,) later."""
    length, lag = 3 * grid.hop, (grid.rate / f0).round().long()
    margin = length + round(grid.rate / F0_LIMITS_HZ[0])
    windows = torch.nn.functional.pad(wave, (margin, margin)).unfold(0, length, 1)
    first = torch.arange(len(f0), device=f0.device) * grid.hop + margin - (length + lag) // 2
    early, late = windows.index_select(0, first), windows.index_select(0, first + lag)
    scale = early.norm(dim=1) * late.norm(dim=1)
    return (torch.linalg.vecdot(early, late) / (scale + 1e-20)).clamp_min(0)
