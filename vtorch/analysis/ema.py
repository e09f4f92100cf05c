"""Sensor positions on the frame grid."""

from pathlib import Path

import numpy as np

from vtorch.analysis.grid import Grid
from vtorch.files.ema import EmaLayout, fill_dropouts, read_ema

# MOCHA's EMA can end 13% before its audio; 200 Hz read as 250 Hz ends 20% early.
_SHORTEST, _LONGEST = 0.83, 1.1
_SLACK_SECONDS = 0.4


def read_on_grid(path: Path, layout: EmaLayout, grid: Grid) -> dict[str, np.ndarray]:
    """`sensors`: (S,) names. `positions`: (T, S, 2) mm at the times of the audio's frames."""
    track = fill_dropouts(read_ema(path, layout), path)
    times = np.arange(int(track.times[-1] / grid.frame_seconds + 1e-3) + 1) * grid.frame_seconds
    channels = track.positions.reshape(len(track.times), -1).T
    positions = np.stack([np.interp(times, track.times, channel) for channel in channels], 1)
    return {
        "sensors": np.array(track.sensors),
        "positions": positions.reshape(len(times), -1, 2).astype(np.float32),
    }


def plausible_ratio(ratio: float) -> bool:
    """Whether a speaker's EMA may usually last `ratio` times as long as the audio."""
    return _SHORTEST <= ratio <= _LONGEST


def duration_problem(ema_frames: int, audio_frames: int, grid: Grid) -> str | None:
    """Why this EMA can't belong to this audio, if it can't."""
    ema, audio = ema_frames * grid.frame_seconds, audio_frames * grid.frame_seconds
    if plausible_ratio(ema / audio) or abs(ema - audio) < min(_SLACK_SECONDS, audio / 2):
        return None
    return f"the EMA lasts {ema:.2f} s but the audio {audio:.2f} s"
