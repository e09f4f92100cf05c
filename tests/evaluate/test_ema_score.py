import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from vtorch.evaluate.ema_score import EmaScore, SentenceErrors


def score_of(predicted, measured, mean, deviation, lengths):
    parts = (np.split(each, np.cumsum(lengths)[:-1]) for each in (predicted, measured, deviation))
    sentences = [SentenceErrors.of("a", "a", p, m, mean, d) for p, m, d in zip(*parts, strict=True)]
    return EmaScore(tuple(sentences), ("tt", "ll"), "")


@given(st.lists(st.integers(3, 60), min_size=1, max_size=6), st.integers(0, 99))
def test_pooled_sentences_score_as_their_frames_do_together(lengths, seed):
    rng = np.random.default_rng(seed)
    measured = 80 + rng.normal(size=(sum(lengths), 2, 2)).cumsum(0)
    predicted = 0.7 * measured + 23 + rng.normal(size=measured.shape)
    mean, deviation = rng.normal(80, 1, (2, 2)), rng.uniform(0.5, 2, measured.shape)
    score = score_of(predicted, measured, mean, deviation, lengths)

    ours, theirs = predicted[:, 1, 0], measured[:, 1, 0]
    low, high = stats.norm.interval(0.9, ours, deviation[:, 1, 0])
    expected = {
        "r": stats.pearsonr(ours, theirs).statistic,
        "rmse": np.sqrt(np.mean((ours - theirs) ** 2)),
        "rmse_of_mean": np.sqrt(np.mean((mean[1, 0] - theirs) ** 2)),
        "spread": ours.std() / theirs.std(),
        "coverage": np.mean((low <= theirs) & (theirs <= high)),
    }
    assert score.coordinates["ll_x"] == pytest.approx(expected, abs=1e-6)
    assert score.rmse == pytest.approx(np.sqrt(((predicted - measured) ** 2).mean(0)).mean())


def test_a_coordinate_that_never_moves_has_no_correlation(rng):
    measured = rng.normal(size=(50, 2, 2))
    measured[:, 0, 1] = 7
    score = score_of(measured, measured, measured.mean(0), np.ones_like(measured), [20, 30])
    assert score.r == pytest.approx(1)
    assert (
        json.loads(json.dumps(score.values(), allow_nan=False))["coordinates"]["tt_y"]["r"] is None
    )
