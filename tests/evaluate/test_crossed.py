"""Intervals over crossed factors, against textbook formulas and simulations of known truth."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from vtorch.evaluate import crossed

RUNS = 4000
# Standard deviations of a listener's strictness, a sentence's difficulty, a listener's taste for
# a system, a system's luck with a sentence, and the rest.
POPULATIONS = {
    "typical": (0.5, 0.25, 0.2, 0.25, 0.7),
    "no interactions": (0.5, 0.25, 0, 0, 0.7),
    "noise alone": (0, 0, 0, 0, 0.8),
    "strictness": (1, 0.2, 0.1, 0.1, 0.4),
    "sentences": (0.3, 0.6, 0.1, 0.5, 0.5),
    "taste": (0.4, 0.2, 0.5, 0.1, 0.5),
}
# Listeners, sentences, systems, and trials for each listener.
SIZES = [(8, 12, 3, 30), (13, 40, 6, 30), (20, 20, 3, 18), (30, 40, 4, 28), (60, 100, 10, 30)]


def covered(estimate, truth):
    return np.mean((estimate.low <= truth) & (truth <= estimate.high))


def coverages(size, population, runs=RUNS):
    """Two of the systems in a Latin square, rated from 1 to 5 by rounding a normal opinion."""
    listeners, sentences, systems, trials = size
    cells = [
        (listener, (listener // systems * trials + trial) % sentences, system)
        for listener in range(listeners)
        for trial in range(trials)
        if (system := (listener + trial + trial // sentences) % systems) < 2
    ]
    who, what, system = np.array(cells).T
    rng, quality = np.random.default_rng(0), np.array([3.2, 4.3])
    levels = who, what, 2 * who + system, 2 * what + system, np.arange(len(who))
    chance = sum(
        spread * rng.standard_normal((level.max() + 1, runs), np.float32)[level]
        for spread, level in zip(population, levels, strict=True)
    )
    ratings = np.rint(quality[system, None] + chance).clip(1, 5)
    opinion = stats.norm(0, np.linalg.norm(population))
    truth = 1 + opinion.sf(np.arange(1.5, 5) - quality[:, None]).sum(1)
    found = {"difference": covered(crossed.difference(ratings, system, who, what), np.diff(truth))}
    for at, name in enumerate(["middling mean", "high mean"]):
        own = system == at
        estimate = crossed.proportion((ratings[own] - 1) / 4, who[own], what[own])
        found[name] = covered(estimate, (truth[at] - 1) / 4)
    found["unbounded mean"] = covered(crossed.mean(chance[own], who[own], what[own]), 0)
    choices = chance[own] < opinion.ppf(0.65)
    found["preference"] = covered(crossed.proportion(choices, who[own], what[own]), 0.65)
    return found


@pytest.mark.parametrize("population", POPULATIONS)
@pytest.mark.parametrize("size", SIZES)
def test_intervals_cover_93_to_97_percent(size, population):
    found = coverages(size, POPULATIONS[population])
    assert all(0.93 <= share <= 0.97 for share in found.values()), found


def test_a_full_table_gives_the_quasi_f_test(rng):
    table = rng.normal(size=(7, 1)) + rng.normal(size=(1, 9)) + rng.normal(0.5, 0.6, (7, 9))
    rows, columns = table.mean(1, keepdims=True), table.mean(0, keepdims=True)
    residual = ((table - rows - columns + table.mean()) ** 2).sum() / (6 * 8)
    squares = np.array([9 * rows.var(ddof=1), 7 * columns.var(ddof=1), -residual])
    law = stats.t(squares.sum() ** 2 / (squares**2 / [6, 8, 48]).sum())
    error = np.sqrt(squares.sum() / table.size)
    expected = (*(table.mean() + error * law.ppf([0.5, 0.025, 0.975])),)
    found = crossed.mean(table.ravel(), *np.indices(table.shape).reshape(2, -1))
    assert found == pytest.approx((*expected, 2 * law.sf(abs(table.mean()) / error)))


def test_weights_and_empty_cells(rng):
    """As word errors are pooled over sentences of many lengths and a few pairs of speakers."""
    pair, sentence = np.nonzero(rng.random((6, 30)) < 0.8)
    words = rng.integers(4, 16, 30)[sentence]
    values = rng.normal(size=(6, RUNS))[pair] / 2 + rng.normal(size=(30, RUNS))[sentence]
    values += rng.normal(size=values.shape)
    found = crossed.mean(values, pair, sentence, words)
    assert found.value == pytest.approx(words @ values / words.sum())
    assert 0.93 <= covered(found, 0) <= 0.97


@given(st.integers(0, 1000))
def test_strictness_order_and_labels_change_no_difference(seed):
    rng = np.random.default_rng(seed)
    who, what, second = np.repeat(np.arange(6), 8), rng.integers(0, 10, 48), np.arange(48) % 2
    values, order = rng.normal(size=48), rng.permutation(48)
    others = values + 9 * rng.normal(size=6)[who], second, who.astype(str), -what
    found = crossed.difference(*(each[order] for each in others))
    assert found == pytest.approx(crossed.difference(values, second, who, what))


def test_what_cannot_be_estimated_is_not_made_up():
    rows, columns = np.indices((5, 6)).reshape(2, -1)
    few = crossed.mean(np.arange(18), rows[:18], columns[:18])
    for found in few, crossed.difference(0.1 * (columns % 2), columns % 2, rows, columns):
        assert np.isfinite(found.value)
        assert np.isnan(found[1:]).all()
    unanimous = crossed.proportion(np.ones(30), rows, columns)
    assert (unanimous.low < 0.7, unanimous.high) == (True, pytest.approx(1))
    with pytest.raises(ValueError, match="both sides"):
        crossed.difference(columns, rows % 2, rows, columns)


def test_holm():
    found = crossed.holm([0.04, np.nan, 0.01, 0.03, 0.9])
    assert found == pytest.approx([0.09, np.nan, 0.04, 0.09, 0.9], nan_ok=True)
