import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import ndimage

from vtorch.analysis.streams import Streams
from vtorch.batch import Batch
from vtorch.generate.variance import DetailVariance, SentenceVariance, SpeechVariance

FLATTENING = np.array([0.8, 0.6, 0.5])
CENTRE = np.array([1.5, -0.5, 0.0])


def audible(batch):
    return batch.values[:, 0].isfinite()


class Fitted:
    def __init__(self, kind, frames, *others):
        self.part = kind()
        self.part.fit(frames, *(others or [audible(frames)]))

    def restore(self, trajectory):
        return self.part(trajectory, audible(trajectory))


@pytest.fixture
def sentences(rng):
    """Slow trajectories of one variance about zero, which smoothing hardly changes."""
    slow = [ndimage.gaussian_filter1d(rng.normal(size=(n, 3)), 8, axis=0) for n in (500, 800, 650)]
    return [(each - each.mean(0)) / each.std(0) * [1, 0.5, 0.1] for each in slow]


@pytest.fixture
def target(tensor, sentences):
    return Batch.of([tensor(CENTRE + each) for each in sentences])


@pytest.fixture
def muffled(tensor, sentences):
    return Batch.of([tensor(CENTRE + FLATTENING * each) for each in sentences])


@pytest.fixture
def speech_variance(muffled, target):
    return Fitted(SpeechVariance, muffled, audible(muffled), target, audible(target), None)


@pytest.fixture(params=["sentence", "speech"])
def either(request, target, speech_variance):
    return Fitted(SentenceVariance, target) if request.param == "sentence" else speech_variance


def test_each_sentence_gets_the_targets_variance_about_its_own_mean(tensor, sentences, target):
    flat = [CENTRE + k + each / (1.5 + k / 2) for k, each in enumerate(sentences)]
    restored = Fitted(SentenceVariance, target).restore(Batch.of([tensor(each) for each in flat]))
    for found, before, goal in zip(restored.split(), flat, sentences, strict=True):
        assert_allclose(found.var(0).cpu(), goal.var(0), rtol=0.02)
        assert_allclose(found.mean(0).cpu(), before.mean(0), atol=1e-3)


def test_one_training_sentence_is_enough(target, muffled):
    restored = Fitted(SentenceVariance, target.part(slice(0, 1))).restore(muffled)
    assert_allclose(restored.variance().cpu(), target.variance().cpu(), rtol=0.02)


def test_a_lively_sentence_is_not_flattened(target, muffled):
    restored = Fitted(SentenceVariance, muffled).restore(target)
    assert_allclose(restored.variance().cpu(), target.variance().cpu(), rtol=0.02)


def test_speech_gets_back_most_of_its_variance_and_keeps_its_mean(speech_variance, muffled, target):
    restored = speech_variance.restore(muffled).values
    assert_allclose(restored.var(0).cpu(), target.values.var(0).cpu(), rtol=0.25)
    assert_allclose(restored.mean(0).cpu(), CENTRE, atol=0.01)


def test_pauses_and_length_do_not_change_the_speech(tensor, speech_variance, muffled):
    sentence = muffled.split()[0].cpu().numpy()
    with_pause = np.vstack([sentence, np.full((2000, 3), -3.0)])
    versions = Batch.of([tensor(each) for each in (sentence, with_pause, sentence[:150])])
    plain, paused, short = (each[:100].cpu() for each in speech_variance.restore(versions).split())
    assert_allclose(paused, plain, atol=1e-5)
    assert_allclose(short, plain, atol=1e-5)


def test_pauses_in_training_do_not_change_the_stretch(tensor, speech_variance, muffled, target):
    with_pause = Batch.of([*muffled.split(), tensor(np.full((900, 3), -3.0))])
    speech = tensor([True] * len(muffled.values) + [False] * 900)
    found = Fitted(SpeechVariance, with_pause, speech, target, audible(target), None)
    found = found.restore(muffled)
    assert_allclose(found.values.cpu(), speech_variance.restore(muffled).values.cpu(), atol=1e-4)


def test_coefficients_that_never_vary_stay_finite(tensor, muffled, target):
    speech = tensor([True] * len(muffled.values))
    converted = muffled.like(muffled.values * tensor([0.0, 1, 0]))
    goal = target.like(target.values * tensor([1.0, 0, 0]))
    restored = Fitted(SpeechVariance, converted, speech, goal, speech, None).restore(muffled)
    assert restored.values.abs().max() < 100


def test_a_batch_equals_its_sentences_restored_singly(either, muffled):
    for sentence, together in zip(muffled.split(), either.restore(muffled).split(), strict=True):
        assert_allclose(together.cpu(), either.restore(Batch.of([sentence])).values.cpu(), 0, 1e-5)


@pytest.mark.parametrize("frames", [1, 200])
def test_a_steady_sound_is_not_blown_up(tensor, rng, either, frames):
    steady = rng.normal(CENTRE, 1e-4, (frames, 3))
    assert_allclose(either.restore(Batch.of([tensor(steady)])).values.cpu(), steady, atol=0.01)


def test_detail_that_the_mapper_lost_comes_back_from_the_source(tensor, rng, sentences, target):
    blurred = [ndimage.gaussian_filter1d(each, 25, axis=0) for each in sentences]
    mixing = rng.normal(size=(3, 3))
    converted = Batch.of([tensor(CENTRE + each) for each in blurred])
    source = Batch.of([tensor(each / [1, 0.5, 0.1] @ mixing) for each in sentences])
    clean = Streams({"mcep": source.values, "degradation": 0 * source.values[:, 0]}, source.lengths)
    errors = []
    for given in None, clean:
        part = DetailVariance()
        part.fit(converted, audible(converted), target, audible(target), given)
        restored = part(converted, audible(converted), given).values.cpu().numpy()
        assert_allclose(restored.mean(0), CENTRE + np.concatenate(blurred).mean(0), atol=1e-3)
        assert_allclose(restored.std(0), [1, 0.5, 0.1], rtol=0.1)
        errors.append(((restored - target.values.cpu().numpy()) / [1, 0.5, 0.1]).std())
    assert errors[1] < 0.85 * errors[0]
