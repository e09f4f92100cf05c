"""Drawing that reports and `vtorch inspect` share. Nothing here opens a window."""

from typing import TYPE_CHECKING

import numpy as np

from vtorch.files.audio import Audio

if TYPE_CHECKING:
    from matplotlib.axes import Axes

WINDOW_S = 0.02
HOP_S = 0.004
MOST_COLUMNS = 2000  # more than a picture has pixels; a long recording takes longer hops
RANGE_DB = 70.0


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
