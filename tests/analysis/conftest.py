import numpy as np
import pytest
import soundfile
from scipy import signal

from vtorch.analysis.analyser import Analyser
from vtorch.analysis.grid import Grid
from vtorch.runtime import full_precision


@pytest.fixture(autouse=True)
def no_tf32():
    """As in training and conversion. A GPU would otherwise resample in TF32."""
    with full_precision():
        yield


@pytest.fixture
def analyse(tape):
    """The streams of each of some waves, analysed together."""

    def run(*waves, analysis="baseline"):
        grid = Grid(analysis, 16000)
        streams = Analyser(grid).analyse(tape(*waves, grid=grid))
        return [streams.part(slice(index, index + 1)) for index in range(len(waves))]

    return run


@pytest.fixture(scope="session")
def vowel():
    """Makes harmonics of `f0` Hz under three formants, with a little breath."""

    def make(f0, seconds=0.5, rate=16000):
        samples = round(seconds * rate)
        phase = 2 * np.pi * np.cumsum(np.broadcast_to(f0, samples)) / rate
        wave = sum(np.sin(k * phase) / k for k in range(1, int(rate / 2 / np.max(f0))))
        wave += np.random.default_rng(0).normal(0, 0.01, samples)
        for formant in (600, 1400, 2600):
            wave = wave + 3 * signal.lfilter(*signal.iirpeak(formant, 6, rate), wave)
        return 0.5 * wave / np.abs(wave).max()

    return make


@pytest.fixture(params=["synthetic", "real"])
def speech(request, vowel, rng):
    """A 16 kHz wave with voiced sound, unvoiced sound and a pause."""
    if request.param == "real":
        folder = request.getfixturevalue("real_data") / "data/arctic/test"
        return soundfile.read(folder / "slt/arctic_b0001.wav")[0]
    hiss = np.diff(rng.normal(0, 0.05, 2001))
    return np.r_[vowel(110, 0.2), hiss, rng.normal(0, 1e-3, 2030), vowel(230, 0.2)]


@pytest.fixture(scope="session")
def numpy_highpass():
    def run(wave):
        n, cutoff = np.arange(-800, 801), 70 / 8000
        taps = (n == 0) - cutoff * np.sinc(cutoff * n) * np.hamming(1601)
        return signal.convolve(wave, taps, "same")

    return run


@pytest.fixture(scope="session")
def numpy_frames():
    def run(wave):
        padded, window = np.pad(wave, (200, 400)), np.blackman(400)
        frames = np.array([padded[80 * t : 80 * t + 400] for t in range(int(len(wave) / 80 + 0.5))])
        return (frames - frames.mean(1, keepdims=True)) * window / np.linalg.norm(window)

    return run
