"""Drawing that reports, `vtorch inspect` and the library share. Nothing here opens a window."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from vtorch.evaluate.ema_score import INTERVAL
from vtorch.files.audio import Audio
from vtorch.files.ema import Articulation

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

WINDOW_S = 0.02
HOP_S = 0.004
MOST_COLUMNS = 2000  # more than a picture has pixels; a long recording takes longer hops
RANGE_DB = 70.0


def draw_tracks(both: Sequence["Axes"], ema: Articulation) -> None:
    """Each sensor's movement forwards in the first axes, and up in the second."""
    labels = [sensor.replace("$", r"\$") for sensor in ema.sensors]
    for at, (axes, direction) in enumerate(zip(both, ("Forwards", "Up"), strict=True)):
        axes.plot(ema.times, ema.positions[:, :, at], linewidth=1, label=labels)
        axes.set_ylabel(f"{direction} (mm)")


def draw_prediction(
    figure: "Figure",
    audio: Audio,
    predicted: Articulation,
    measured: Articulation,
    deviation: np.ndarray | None = None,
) -> None:
    """Under the spectrogram, each sensor's two tracks. `deviation` (T, S, 2) mm adds intervals."""
    rows = len(predicted.sensors) + 1
    panels = figure.subplots(rows, 2, sharex=True, height_ratios=[1.5] + [1] * (rows - 1))
    for at, (column, direction) in enumerate(zip(panels.T, ("Forwards", "Up"), strict=True)):
        draw_spectrogram(column[0], audio)
        column[0].set(xlabel="", ylabel="" if at else "kHz", title=f"{direction} (mm)")
        for index, axes in enumerate(column[1:]):
            ours = predicted.positions[:, index, at]
            axes.plot(measured.times, measured.positions[:, index, at], "0.2", label="measured")
            axes.plot(predicted.times, ours, "C1", label="predicted")
            if deviation is not None:
                half = INTERVAL * deviation[:, index, at]
                band = predicted.times, ours - half, ours + half
                axes.fill_between(*band, color="C1", alpha=0.2, linewidth=0, label="90% interval")
            axes.set_ylabel("" if at else predicted.sensors[index], parse_math=False)
        column[-1].set(xlabel="Time (s)", xlim=(0, audio.seconds))
    legend = panels[1, 0].get_legend_handles_labels()
    figure.legend(*legend, loc="outside lower center", ncols=3, frameon=False)


def draw_spectrogram(axes: "Axes", audio: Audio) -> None:
    """Draw `audio` with seconds across and kHz up, shading the 70 dB below its own peak."""
    width = round(WINDOW_S * audio.rate)
    hop = max(round(HOP_S * audio.rate), len(audio.samples) // MOST_COLUMNS)
    padded = np.pad(audio.samples, (width // 2, width - width // 2))
    frames = np.lib.stride_tricks.sliding_window_view(padded, width)[::hop]
    level = 20 * np.log10(np.abs(np.fft.rfft(frames * np.hanning(width), 2 * width)) + 1e-7)
    peak = max(level.max(), -RANGE_DB)  # so that digital silence is drawn dark
    axes.imshow(
        level.T,
        origin="lower",
        aspect="auto",
        extent=(0, len(frames) * hop / audio.rate, 0, audio.rate / 2000),
        cmap="magma",
        vmin=peak - RANGE_DB,
        vmax=peak,
    )
    axes.set(xlabel="Time (s)", ylabel="Frequency (kHz)")
