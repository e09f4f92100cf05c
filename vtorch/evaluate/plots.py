"""Drawing that reports, `vtorch inspect` and the library share. Nothing here opens a window."""

import io
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from vtorch.files.audio import Audio
from vtorch.files.ema import Articulation

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

WINDOW_S = 0.02
HOP_S = 0.004
MOST_COLUMNS = 2000  # more than a picture has pixels; a long recording takes longer hops
RANGE_DB = 70.0


def notebook_figure(width_in: float, height_in: float) -> "Figure":
    """A figure that shows in Jupyter though pyplot has never been loaded."""
    from matplotlib.figure import Figure

    figure = Figure((width_in, height_in), layout="constrained")

    def as_png() -> bytes:
        figure.savefig(content := io.BytesIO(), format="png")
        return content.getvalue()

    figure._repr_png_ = as_png  # type: ignore[attr-defined]
    return figure


def draw_tracks(both: Sequence["Axes"], ema: Articulation) -> None:
    """Each sensor's movement forwards in the first axes, and up in the second."""
    labels = [sensor.replace("$", r"\$") for sensor in ema.sensors]
    for at, (axes, direction) in enumerate(zip(both, ("Forwards", "Up"), strict=True)):
        axes.plot(ema.times, ema.positions[:, :, at], linewidth=1, label=labels)
        axes.set_ylabel(f"{direction} (mm)")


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
