import numpy as np
import pytest
from numpy.testing import assert_allclose

from vtorch.batch import Batch
from vtorch.features.pitch import Pitch


def test_statistics_pool_the_voiced_frames_of_all_utterances(tensor):
    pitch = Pitch.fit(tensor([0.0, 100, 120, 0, 200, 0]))
    logs = np.log([100, 120, 200])
    assert (pitch.mean, pitch.deviation) == pytest.approx((logs.mean(), logs.std()), rel=1e-5)


def test_a_contour_maps_from_one_speaker_to_another(tensor):
    source, target = Pitch(np.log(100), 0.1), Pitch(np.log(200), 0.2)
    mapped = target.hertz(source.contour(Batch.of([tensor([100.0, 110, 90])])))
    assert_allclose(mapped.cpu(), [200, 200 * 1.1**2, 200 * 0.9**2], rtol=1e-5)


def test_a_contour_runs_on_through_unvoiced_frames(tensor):
    pitch = Pitch(np.log(100), 0.1)
    contour = pitch.contour(Batch.of([tensor([0.0, 100, 0, 120, 0])]))
    assert_allclose(pitch.hertz(contour).cpu(), [100, 100, 110, 120, 120], rtol=2e-2)
    assert_allclose(pitch.contour(Batch.of([tensor([0.0, 0])])).cpu(), 0, atol=1e-4)


def test_a_monotone_speaker_has_a_finite_contour(tensor):
    pitch = Pitch.fit(tensor([100.0] * 8))
    assert pitch.contour(Batch.of([tensor([100.0, 105])])).abs().max() < 100


@pytest.mark.parametrize(("hertz", "usual"), [(112, 112), (200, 100), (55, 100)])
def test_only_an_unusual_register_is_brought_back(tensor, hertz, usual):
    wobble = np.exp(0.05 * np.sin(np.arange(600) / 5))
    found = Pitch(np.log(100), 0.1).as_usual(Batch.of([tensor(hertz * wobble)]))
    assert_allclose(found.cpu(), usual * wobble, rtol=0.01)
