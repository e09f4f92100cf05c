"""Writing EMA as a table or as an EST Track."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from vtorch.files.atomic import write_atomically
from vtorch.files.ema.articulation import Articulation
from vtorch.files.ema.raw import column_names
from vtorch.files.tables import write_csv


def write_ema_csv(path: Path, articulation: Articulation) -> None:
    """Columns: time in s, then `<sensor>_x` (forwards) and `<sensor>_y` (up) in mm."""
    times = articulation.times
    rows = np.column_stack([times, articulation.positions.reshape(len(times), -1)]).round(6)
    header = ["time", *column_names(articulation.sensors, "xy")]
    write_csv(path, header, (row.tolist() for row in rows))


def write_est(
    path: Path, channel_names: Sequence[str], times: np.ndarray, values: np.ndarray
) -> None:
    """A little-endian binary EST Track. times: (T,) s; values: (T, C)."""
    header = [
        "EST_File Track",
        "DataType binary",
        "ByteOrder 01",
        f"NumFrames {len(times)}",
        f"NumChannels {len(channel_names)}",
        "BreaksPresent true",
        *(f"Channel_{at} {name}" for at, name in enumerate(channel_names)),
        "EST_Header_End\n",
    ]
    frames = np.column_stack([times, np.ones(len(times)), values]).astype("<f4")
    write_atomically(Path(path), "\n".join(header).encode() + frames.tobytes())
