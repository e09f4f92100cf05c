"""The picture of `vtorch inspect plot=FILE.png`: a row for each speaker."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from vtorch.evaluate.plots import draw_spectrogram, draw_tracks
from vtorch.features.shipped import fit_lines
from vtorch.files.atomic import write_atomically
from vtorch.files.audio import Audio
from vtorch.files.ema import Articulation
from vtorch.files.figures import png_bytes

MOST_POINTS = 5000  # drawn for each sensor; the lines are fitted to all
Row = tuple[str, dict[str, Audio], dict[str, Articulation]]  # a title, and files by recording


def write_plot(path: Path, speakers: list[Row]) -> None:
    figure = Figure(figsize=(14, 6 * len(speakers)), layout="constrained")
    rows = figure.subfigures(len(speakers), squeeze=False)
    for row, speaker in zip(rows[:, 0], speakers, strict=True):
        _draw_speaker(row, *speaker)
    write_atomically(path, png_bytes(figure))


def _draw_speaker(
    figure: SubFigure, title: str, audio: dict[str, Audio], tracks: dict[str, Articulation]
) -> None:
    figure.suptitle(title, parse_math=False)
    both = [name for name in audio if name in tracks]
    name = next(iter(both or tracks or audio), "")
    panels = ["spectrogram"] * (name in audio) + ["forwards", "up"] * (name in tracks)
    if not panels:
        return
    mosaic: Any = [["clouds"] * bool(tracks) + [panel, panel] for panel in panels]
    axes = figure.subplot_mosaic(mosaic)
    axes[panels[0]].set_title(name, parse_math=False)
    for panel in panels[1:]:
        axes[panel].sharex(axes[panels[0]])
    if name in audio:
        draw_spectrogram(axes["spectrogram"], audio[name])
    if name in tracks:
        _draw_clouds(axes["clouds"], list(tracks.values()))
        draw_tracks([axes["forwards"], axes["up"]], tracks[name])
    for panel in panels:
        axes[panel].set_xlabel("Time (s)" * (panel == panels[-1]))


def _draw_clouds(axes: Axes, utterances: list[Articulation]) -> None:
    """Each sensor's positions, and the line that feature=ema_projection projects them on."""
    positions = np.concatenate([utterance.positions for utterance in utterances])
    for at, sensor in enumerate(utterances[0].sensors):
        # Any, since mypy takes minutes over NumPy's overloads here.
        points: Any = positions[np.isfinite(positions[:, at]).all(axis=1), at]
        if len(points) < 2:
            continue
        shown = points[:: len(points) // MOST_POINTS + 1]
        axes.scatter(shown[:, 0], shown[:, 1], s=3, alpha=0.25, color=f"C{at}", linewidths=0)
        direction = fit_lines(torch.from_numpy(points[:, None]))[0].numpy()
        centre = points.mean(axis=0)
        reach = np.percentile((points - centre) @ direction, [1, 99])
        ends = centre + np.outer(reach, direction)
        axes.plot(ends[:, 0], ends[:, 1], color="black", linewidth=1)
        axes.plot([], [], "o", color=f"C{at}", label=sensor.replace("$", r"\$"))
    axes.set(title="Mid-sagittal plane", xlabel="Forwards (mm)", ylabel="Up (mm)")
    axes.set_aspect("equal", adjustable="datalim")
    axes.legend(fontsize="small")
