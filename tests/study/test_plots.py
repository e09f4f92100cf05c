import numpy as np
import pytest
from matplotlib.figure import Figure

from vtorch.evaluate.plots import draw_spectrogram
from vtorch.files.audio import Audio


@pytest.mark.parametrize("rate", [8000, 44100])
def test_a_tone_is_drawn_at_its_time_and_frequency(rate):
    times = np.arange(rate) / rate
    tone = np.sin(2 * np.pi * 2000 * times) * np.exp(-(((times - 0.7) / 0.05) ** 2))
    draw_spectrogram(axes := Figure().subplots(), Audio(tone.astype(np.float32), rate))
    level, (_, seconds, _, top_khz) = axes.images[0].get_array(), axes.images[0].get_extent()
    row, column = np.unravel_index(level.argmax(), level.shape)
    assert seconds * column / level.shape[1] == pytest.approx(0.7, abs=0.01)
    assert top_khz * row / level.shape[0] == pytest.approx(2, abs=0.05)


def test_a_moment_of_silence_is_drawn_dark():
    draw_spectrogram(axes := Figure().subplots(), Audio(np.zeros(3, np.float32), 16000))
    assert axes.images[0].get_array().max() <= axes.images[0].get_clim()[0]
