import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from vtorch.batch import Batch
from vtorch.evaluate import Score, SentenceScore
from vtorch.evaluate.distortion import distortion


def test_a_unit_difference_is_6_14_decibels(tensor):
    steps, _ = distortion(Batch.of([tensor([[0.6, 0.8]])]), Batch.of([tensor([[0.0, 0.0]])]))
    assert steps.values.item() == pytest.approx(6.14185, abs=1e-5)


def test_timing_alone_costs_nothing(tensor, rng):
    mcep = rng.normal(size=(30, 24))
    slower = np.repeat(mcep, rng.integers(1, 4, 30), axis=0)
    steps, _ = distortion(Batch.of([tensor(mcep)]), Batch.of([tensor(slower)]))
    assert steps.lengths == (len(slower),) and not steps.values.any()


def test_each_step_follows_the_formula(tensor, rng):
    ours, theirs = rng.normal(size=(20, 24)), rng.normal(size=(25, 24))
    steps, paths = distortion(Batch(tensor(ours), (8, 12)), Batch(tensor(theirs), (15, 10)))
    difference = ours[paths.source.tolist()] - theirs[paths.target.tolist()]
    expected = 10 / np.log(10) * np.sqrt(2 * (difference**2).sum(1))
    assert steps.lengths == paths.lengths
    assert_allclose(steps.values[:, 0].cpu(), expected, rtol=1e-5)


sentence = st.lists(st.floats(0, 20), min_size=1, max_size=10).map(np.array)


@given(st.lists(st.tuples(sentence, sentence), min_size=1, max_size=4))
def test_a_score_pools_all_steps_and_not_the_sentences_means(sentences):
    score = Score(
        tuple(
            SentenceScore("name", "group", len(a), a.mean(), a.std(), b.mean(), b.std(), len(b))
            for a, b in sentences
        ),
        recipe="",
    )
    converted, unconverted = map(np.concatenate, zip(*sentences, strict=True))
    assert (score.mcd, score.mcd_std) == pytest.approx((converted.mean(), converted.std()))
    assert score.mcd_unconverted == pytest.approx(unconverted.mean())
    assert score.mcd_unconverted_std == pytest.approx(unconverted.std())
