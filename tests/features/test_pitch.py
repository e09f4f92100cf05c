import numpy as np
import pytest
from numpy.testing import assert_allclose

from vtorch.features.pitch import Pitch


def test_statistics_pool_the_voiced_frames_of_all_utterances(utterance):
    pitch = Pitch.fit([utterance([0, 100, 120, 0]), utterance([200, 0])])
    logs = np.log([100, 120, 200])
    assert (pitch.mean, pitch.deviation) == pytest.approx((logs.mean(), logs.std()), rel=1e-5)


def test_a_contour_maps_from_one_speaker_to_another(tensor):
    source, target = Pitch(np.log(100), 0.1), Pitch(np.log(200), 0.2)
    mapped = target.hertz(source.contour(tensor([100.0, 110, 90])))
    assert_allclose(mapped.cpu(), [200, 200 * 1.1**2, 200 * 0.9**2], rtol=1e-5)


def test_a_contour_runs_on_through_unvoiced_frames(tensor):
    pitch = Pitch(np.log(100), 0.1)
    contour = pitch.contour(tensor([0.0, 100, 0, 120, 0]))
    assert_allclose(pitch.hertz(contour).cpu(), [100, 100, 110, 120, 120], rtol=2e-2)
    assert_allclose(pitch.contour(tensor([0.0, 0])).cpu(), 0, atol=1e-4)


def test_a_monotone_speaker_has_a_finite_contour(tensor, utterance):
    pitch = Pitch.fit([utterance([100] * 8)])
    assert pitch.contour(tensor([100.0, 105])).abs().max() < 100
