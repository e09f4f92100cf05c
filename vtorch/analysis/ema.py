"""Sensor positions on the frame grid."""

from pathlib import Path

import numpy as np

from vtorch.analysis.grid import Grid
from vtorch.files.ema import Articulation
from vtorch.files.ema.dropouts import LONGEST_DROPOUT_S, fill_dropouts

# MOCHA's EMA can end 13% before its audio; 200 Hz read as 250 Hz ends 20% early.
_SHORTEST, _LONGEST = 0.83, 1.1
_SLACK_SECONDS = 0.4


def on_grid(
    articulation: Articulation, path: Path, grid: Grid, longest_s: float = LONGEST_DROPOUT_S
) -> np.ndarray:
    """(T, S, 2) mm at the times of the audio's frames. `path` is for messages."""
    filled = fill_dropouts(articulation, path, longest_s)
    times = np.arange(int(filled.times[-1] / grid.frame_seconds + 1e-3) + 1) * grid.frame_seconds
    return interpolated(times, filled.times, filled.positions)


def interpolated(wanted: np.ndarray, times: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """(len(wanted), S, 2) along straight lines between `positions`, holding the first and last."""
    channels = [np.interp(wanted, times, each) for each in positions.reshape(len(times), -1).T]
    return np.stack(channels, 1).reshape(len(wanted), -1, 2).astype(np.float32)


def plausible_ratio(ratio: float) -> bool:
    """Whether a speaker's EMA may usually last `ratio` times as long as the audio."""
    return _SHORTEST <= ratio <= _LONGEST


def duration_problem(
    ema_frames: int, audio_frames: float, grid: Grid, offset: float | None = None
) -> str | None:
    """Why this EMA can't belong to this audio, either before or after `ema.offset` was added."""
    ema, audio = ema_frames * grid.frame_seconds, audio_frames * grid.frame_seconds
    for length in ema, ema - (offset or 0):
        if plausible_ratio(length / audio) or abs(length - audio) < min(_SLACK_SECONDS, audio / 2):
            return None
    return f"the EMA lasts {ema:.2f} s but the audio {audio:.2f} s"
