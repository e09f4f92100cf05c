"""What is taken from the input's own spectrum, and what is not."""

import numpy as np
import pysptk
import pytest
from scipy.ndimage import gaussian_filter1d

from vtorch.analysis.streams import Streams
from vtorch.rendering.detail import residual_detail

FRAMES, PAUSE = 3000, 600


@pytest.fixture
def speech(rng):
    """Makes slowly moving mel-cepstra, (FRAMES, 25)."""
    return lambda: 3 * gaussian_filter1d(rng.normal(size=(FRAMES, 25)), 4, 0) / np.arange(1, 26)


@pytest.fixture
def detail(tensor):
    def of(*recordings, noise=1e-6, brevity=0):
        power = np.tile(np.where(np.arange(FRAMES) < PAUSE, noise, 1), len(recordings))
        heard, predicted = (np.concatenate(side) for side in zip(*recordings, strict=True))
        streams = {"mcep": tensor(heard), "power": tensor(power), "level": tensor(power * 0 + 1)}
        measured = Streams(streams, (FRAMES,) * len(recordings))
        brevity = tensor(np.full(len(recordings), brevity))
        return residual_detail(measured, tensor(predicted[:, 1:]), brevity).cpu().numpy()

    return of


def warped(mcep, alpha):
    return np.array([pysptk.freqt(frame, 24, alpha) for frame in mcep])


def test_another_vocal_tract_and_microphone_are_not_detail(speech, detail, rng):
    said = speech()
    recordings = [(1.2 * warped(said, a) + rng.normal(size=25), said) for a in (-0.1, 0.06)]
    assert detail(*recordings)[:, :12].std() < 0.05 * said[:, 1:13].std()


def test_what_the_prediction_missed_is(speech, detail):
    said, missed = speech(), 0.3 * speech()
    found = detail((warped(said + missed, 0.1), said))
    assert np.corrcoef(found[PAUSE:, :12].ravel(), missed[PAUSE:, 1:13].ravel())[0, 1] > 0.95
    assert not found[: PAUSE - 1].any()


def test_nothing_is_taken_from_speech_that_is_lost_in_noise(speech, detail):
    assert not detail((speech(), speech()), noise=0.6).any()


def test_the_quietest_frames_of_a_single_word_are_not_taken_for_noise(speech, detail):
    said, missed = speech(), 0.3 * speech()
    found = detail((said + missed, said), noise=0.6, brevity=1)
    assert np.corrcoef(found[:, :12].ravel(), missed[:, 1:13].ravel())[0, 1] > 0.9
