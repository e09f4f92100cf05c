import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from vtorch.corpus import Pair, Recording
from vtorch.errors import DataError
from vtorch.evaluate.ema_files import evaluate_ema
from vtorch.evaluate.ema_score import EmaScore, SentenceErrors
from vtorch.files.ema import Articulation, write_ema_csv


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


@pytest.fixture
def pair(tmp_path):
    """Files of circling sensors. The prediction is at 200 Hz and the measurement at 250."""

    def write(path, rate, seconds=2.0, sensors=("tt", "ll"), shift=0.0, lost=slice(0)):
        times = np.arange(round(seconds * rate)) / rate
        circle = np.stack([np.sin(5 * times), np.cos(5 * times)], 1)
        positions = np.stack([circle * (3 if s == "tt" else 2) + shift for s in sensors], 1)
        positions[lost] = np.nan
        write_ema_csv(path, Articulation(sensors, positions, times))
        return Recording(path.name, path, path)

    def make(name, measured=None, **predicted):
        ours = write(tmp_path / f"{name}.ema.csv", 200, **predicted)
        return Pair(name, name, ours, write(Path(tmp_path, f"{name}.csv"), 250, **measured or {}))

    return make


def test_files_meet_by_time_and_by_sensor_name(pair):
    gap = {"lost": slice(100, 200), "sensors": ("tt", "ll", "jaw")}
    score = evaluate_ema([pair("a", gap, sensors=("LL", "tt"), shift=0.5)])
    assert (score.r, score.rmse, score.spread) == pytest.approx((1, 0.5, 1), abs=0.002)
    assert score.sentences[0].frames == 400
    assert score.notes == ("Not scored, having no prediction: jaw.",)
    assert np.isnan(score.coverage)


def test_another_utterance_is_left_out_and_mostly_others_are_refused(pair):
    pairs = [pair("a"), pair("b", seconds=3), pair("c", sensors=("tt",)), pair("d")]
    left_out = evaluate_ema(pairs).left_out
    assert "lasts 3.00 s" in left_out["b"]
    assert "lacks ll" in left_out["c"]
    with pytest.raises(DataError, match="2 of the 3 pairs"):
        evaluate_ema(pairs[:3])


def test_positions_in_another_mouth_are_remarked_on(pair):
    assert "only r" in evaluate_ema([pair("a", shift=20)]).notes[0]
    with pytest.raises(DataError, match="Name them alike"):
        evaluate_ema([pair("b", sensors=("t1", "t2"))])
