from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from vtorch.errors import DataError
from vtorch.evaluate.phones import by_phone
from vtorch.evaluate.score import Score
from vtorch.evaluate.statistics import compare_folds
from vtorch.study import compare

EQUAL = np.full(12, 500)
UNEQUAL = np.array([100, 120, 150, 200, 250, 300, 400, 500, 700, 1000, 1500, 2500])


@pytest.fixture
def simulate(make_score):
    def difference(random, steps, seeds=1, folds=1, luck=0.0, effect=0.0):
        """An experiment with heavy-tailed group effects, and `luck` dB for each trained model."""
        difficulty = random.normal(6, 0.5, len(steps))
        by_group = effect + 0.08 * random.standard_t(6, len(steps))
        parts = np.array_split(np.arange(len(steps)), folds)

        def side(means):
            def score(part):
                chance = random.normal(0, luck) + random.normal(0, 0.02, len(part))
                return make_score(means[part] + chance, steps[part], first=part[0])

            return [[score(part) for part in parts] for _ in range(seeds)]

        return compare_folds(side(difficulty), side(difficulty + by_group))

    return difference


def test_equal_groups_and_one_seed_give_the_paired_t_interval(make_score):
    first, second = np.random.default_rng(0).normal(6, 0.3, (2, 14))
    difference = compare(make_score(first), make_score(second))
    oracle = stats.ttest_rel(second, first)
    assert difference.interval() == pytest.approx(tuple(oracle.confidence_interval()))
    assert difference.interval(10) == pytest.approx(tuple(oracle.confidence_interval(0.995)))


def test_seeds_alone_give_the_t_interval_over_seeds(make_score):
    shifts = [0.1, 0.25, 0.2]
    difference = compare([make_score([6] * 12)] * 3, [make_score([6 + s] * 12) for s in shifts])
    oracle = stats.ttest_1samp(shifts, 0).confidence_interval()
    assert difference.interval() == pytest.approx(tuple(oracle))


@given(st.integers(0, 2**32), st.integers(12, 30))
def test_the_difference_is_the_tables_and_changes_sign_with_the_order(make_score, seed, groups):
    random = np.random.default_rng(seed)
    steps = random.integers(50, 900, groups)
    first, second = (make_score(random.normal(6, 1, groups), steps) for _ in range(2))
    low, high = compare(first, second).interval()
    assert compare(first, second).db == pytest.approx(second.mcd - first.mcd)
    assert compare(second, first).interval() == pytest.approx((-high, -low))


def test_repeating_sentences_within_their_groups_adds_no_confidence(make_score):
    scores = [make_score(mcds) for mcds in np.random.default_rng(1).normal(6, 0.3, (2, 12))]
    repeated = [
        Score(tuple(replace(s, name=s.name + e) for s in score.sentences for e in "abc"), "")
        for score in scores
    ]
    assert compare(*repeated).interval() == pytest.approx(compare(*scores).interval())


def test_eleven_groups_get_no_interval(make_score):
    difference = compare(make_score([6] * 11), make_score([5] * 11))
    assert difference.db == pytest.approx(-1)
    assert difference.interval() is None
    assert "cross-validate" in str(difference)


@pytest.mark.parametrize(
    ("steps", "design"),
    [
        (EQUAL, {}),
        (UNEQUAL, {}),
        (UNEQUAL, {"seeds": 2, "luck": 0.1}),
        (EQUAL, {"seeds": 3, "luck": 0.03}),
        (UNEQUAL, {"seeds": 2, "folds": 4, "luck": 0.2}),
    ],
)
def test_intervals_cover_the_truth_with_twelve_groups(simulate, steps, design):
    random = np.random.default_rng(2)
    intervals = [simulate(random, steps, effect=0.3, **design).interval() for _ in range(600)]
    assert np.mean([low <= 0.3 <= high for low, high in intervals]) >= 0.93


@pytest.mark.parametrize("design", [{}, {"seeds": 2, "luck": 0.1}])
def test_the_best_of_twenty_cells_is_rarely_a_finding(simulate, design):
    random = np.random.default_rng(3)
    studies = [[simulate(random, UNEQUAL, **design) for _ in range(20)] for _ in range(100)]

    def false_findings(comparisons):
        return np.mean([any(np.prod(d.interval(comparisons)) > 0 for d in s) for s in studies])

    assert false_findings(1) > 0.25
    assert false_findings(20) <= 0.07


def test_a_real_gain_survives_the_correction(simulate):
    random = np.random.default_rng(4)
    design = {"seeds": 3, "folds": 4, "luck": 0.02, "effect": -0.2}
    assert np.mean([simulate(random, EQUAL, **design).interval(8)[1] < 0 for _ in range(100)]) > 0.9


def test_unpaired_scores_are_refused(make_score):
    score = make_score([6] * 12)
    with pytest.raises(DataError, match=r"same sentences.*s12"):
        compare(score, make_score([6] * 13))
    with pytest.raises(DataError, match="each seed"):
        compare([score, score], score)
    truncated = Score((replace(score.sentences[0], mcd_unconverted=8.1), *score.sentences[1:]), "")
    with pytest.raises(DataError, match="same frames of s0"):
        compare(score, truncated)


def test_a_phones_mcd_and_difference_have_t_intervals_over_its_own_sentences(make_score):
    first, second = np.random.default_rng(5).normal(6, 0.3, (2, 14))
    plain, other = (make_score([9] * 20, phones={"p": mcds}) for mcds in (first, second))
    [phone] = by_phone(other, plain)
    assert (phone.name, phone.count, phone.mcd.groups) == ("p", 28, 14)
    for found, values in (phone.mcd, second), (phone.difference, second - first):
        oracle = stats.ttest_1samp(values, 0).confidence_interval()
        assert found.interval() == pytest.approx(tuple(oracle))
    assert by_phone(other)[0].difference is None
    assert by_phone(make_score([9])) == []
