"""Fundamental frequency by each value of `f0.tracker=`. `f0`: (N,) Hz, 0 if unvoiced."""

from collections.abc import Sequence
from threading import Lock

import numpy as np
import torch
from torch import Tensor

from vtorch.analysis import native
from vtorch.analysis.grid import Grid
from vtorch.analysis.tracker import track_f0
from vtorch.analysis.waveform import on_tape, resample
from vtorch.analysis.waves import Waves
from vtorch.batch import Batch
from vtorch.files.audio import Audio
from vtorch.runtime import chunks
from vtorch.settings import F0_LIMITS_HZ, F0Range, Tracker

_CPU = torch.device("cpu")
_LEAST_VOICED_FRAMES = 10
_MOST_OUTSIDE, _OUTSIDE_REACH = 0.3, 100  # a share of the voiced frames, within this many

# F0 changes slowly and lies low in the spectrum, so it is tracked at this rate and step.
_RATE, _STEP = 8000, 80
_RAPT_DELAY = 52  # samples from where RAPT says that it measured to where it did
_RAPT_PEAK = 32000  # it adds noise of a fixed level, which then masks faint hum
_CLICK_STEPS, _LOUDEST_CLICK = 10, 3
_RAPT_IN_USE = Lock()  # it keeps its state in static variables


def find_f0(waves: Waves, tracker: Tracker, limits: F0Range | None, strict: bool) -> Tensor:
    """Unless they are `strict`, the limits are lifted where F0 leaves them, as in song."""
    if tracker == "torch":
        return track_f0(waves, limits if strict else None)
    assert limits, "RAPT and Harvest need a range"
    f0 = _native_f0(waves, tracker, limits)
    if strict:
        return f0
    free = track_f0(waves)
    outside = waves.frames.like((free < limits[0]) | (free > limits[1]))
    return free.where(outside.mean_within(_OUTSIDE_REACH, free > 0) > _MOST_OUTSIDE, f0)


def _native_f0(waves: Waves, tracker: Tracker, limits: F0Range) -> Tensor:
    """These trackers run on the CPU, a recording at a time."""
    grid, on_cpu = waves.grid, Waves(waves.tape.cpu(), waves.lengths, waves.grid)
    narrow = [_narrow_band(wave, grid.rate) for wave in on_cpu.split()]
    if tracker == "harvest":
        tracks = native.on_all_cores(lambda wave: _harvest(wave, limits), narrow)
    else:
        tracks = [_rapt(wave, limits) for wave in narrow]
    frames = [_on_grid(track, grid, n) for track, n in zip(tracks, waves.lengths, strict=True)]
    return torch.as_tensor(np.concatenate(frames), device=waves.tape.device)


def _narrow_band(wave: Tensor, rate: int) -> np.ndarray:
    """At a peak of 1, and padded, because the trackers fail on very short input."""
    narrow = resample(wave, rate, _RATE, width=6).numpy()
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


def range_of(f0: np.ndarray) -> F0Range | None:
    """A range around the quartiles, which octave errors hardly move. None if too few are voiced.

    It is rounded to quarter octaves, so that most splits of a corpus share cached features.
    """
    if np.count_nonzero(f0) < _LEAST_VOICED_FRAMES:
        return None
    octaves = np.log2(np.percentile(f0[f0 > 0], [25, 75]) * [0.55, 1.8])
    low, high = np.clip(2 ** (np.round(4 * octaves) / 4), *F0_LIMITS_HZ).round()
    return float(low), float(high)


def estimate_range(recordings: Sequence[Audio]) -> F0Range | None:
    """`range_of` one speaker's F0."""
    return range_of(track_f0(on_tape(recordings, Grid("baseline", _RATE), _CPU)).numpy())


def bridged(f0: Batch, otherwise: float) -> Tensor:
    """(N,) Hz, interpolated across unvoiced frames; `otherwise` in a recording with none."""
    before, after = f0.like(f0.values > 0).true_on_either_side()
    rows = torch.arange(len(before), device=before.device)
    along = (rows - before) / (after - before).clamp_min(1)
    line = torch.lerp(f0.values[before], f0.values[after], along)
    return line.where(line > 0, otherwise)


def periodicity(waves: Waves, f0: Tensor) -> Tensor:
    """(N,) from 0 to 1: the normalised autocorrelation at a lag of one period of `f0` (N,)."""
    length, lag = 3 * waves.grid.hop, (waves.grid.rate / f0).round().long()
    windows = waves.tape.unfold(0, length, 1)
    first = waves.frames.values * waves.grid.hop - (length + lag) // 2
    parts = []
    for rows in chunks(len(f0), 2 * length, f0.device):
        early, late = (windows.index_select(0, at) for at in (first[rows], first[rows] + lag[rows]))
        scale = early.norm(dim=1) * late.norm(dim=1)
        parts.append(torch.linalg.vecdot(early, late) / (scale + 1e-20))
    return torch.cat(parts).clamp_min(0)
