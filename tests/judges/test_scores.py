from itertools import product
from math import isnan

import numpy as np
import pytest
from scipy import stats

from vtorch.evaluate.score import Score, SentenceScore
from vtorch.evaluate.statistics import compare
from vtorch.judges.scores import TARGET, Observation, summarise
from vtorch.reports.judged import Judged


def observed(system, values, weights=1, figure="naturalness"):
    """From (pairs, seeds, sentences) values."""
    weights = np.broadcast_to(weights, np.shape(values))
    return [
        Observation(
            system, f"s{n}", f"s{n}", figure, "m", value, weights[p, s, n], pair=f"p{p}", seed=s
        )
        for (p, s, n), value in np.ndenumerate(values)
    ]


def test_words_are_pooled_within_a_pair_and_pairs_count_equally():
    first = observed("a", [[[50, 0]]], [2, 8], "words")
    second = [each._replace(pair="other") for each in observed("a", [[[30]]], 100, "words")]
    [mean] = summarise(first + second)
    assert mean.value == pytest.approx((10 + 30) / 2) and isnan(mean.low)


def test_few_pairs_get_the_paired_t_interval_over_sentences(rng):
    a, b = rng.normal(size=(2, 3, 1, 20)) + 5 * rng.normal(size=(2, 3, 1, 1))
    *_, found = summarise(observed("a", a) + observed("b", b))
    expected = stats.ttest_rel(b.mean((0, 1)), a.mean((0, 1))).confidence_interval()
    assert (found.system, found.baseline, found.pairs, found.sentences) == ("b", "a", 3, 20)
    assert (found.low, found.high) == pytest.approx(tuple(expected))


def test_one_pairs_mcd_has_the_interval_that_other_tables_give(rng):
    mcds, steps = rng.normal(5, 1, (2, 1, 3, 15)), rng.integers(50, 300, (2, 1, 3, 15))
    scores = [
        [
            Score(
                tuple(
                    SentenceScore(f"s{n}", f"s{n}", *each, 1, 8, 2, 9)
                    for n, each in enumerate(zip(*run, strict=True))
                ),
                "",
            )
            for run in zip(steps[side, 0], mcds[side, 0], strict=True)
        ]
        for side in (0, 1)
    ]
    *_, found = summarise(observed("a", mcds[0], steps[0]) + observed("b", mcds[1], steps[1]))
    assert (found.low, found.high) == pytest.approx(compare(*scores).interval())


def test_intervals_cover_when_systems_differ_by_pair_and_by_sentence(rng):
    def system(shared):
        own = rng.normal(size=(6, 1, 1)) + rng.normal(size=12) + rng.normal(size=(6, 1, 12))
        return shared + own

    covered = []
    for _ in range(300):
        shared, weights = 3 * rng.normal(size=(6, 1, 12)), rng.integers(4, 15, 12)
        a, b = (
            observed(name, system(shared) + shift, weights) for name, shift in [("a", 0), ("b", 1)]
        )
        *_, found = summarise(a + b)
        covered.append(found.low < 1 < found.high)
    assert 0.92 <= np.mean(covered) <= 0.98


def test_recordings_match_every_seed_and_other_test_sets_match_nothing(rng):
    values = rng.normal(size=(1, 2, 14))
    recordings = [each._replace(seed=None) for each in observed(TARGET, np.ones((1, 1, 14)))]
    means = summarise(observed("a", values) + observed("b", values[..., :13]) + recordings)
    [difference] = [each for each in means if each.baseline]
    assert (difference.system, difference.baseline) == ("a", TARGET)
    assert difference.value == pytest.approx(values.mean() - 1)


def test_a_pair_that_a_system_lacks_is_left_out_of_every_mean():
    values = np.ones((3, 1, 2)) * [[[1]], [[3]], [[50]]]
    judged = Judged(observed("a", values) + observed("b", values[:2]), [])
    assert [line[1] for line in judged.tables[0].lines[1:]] == ["2.00", "2.00"]
    assert "lacks them: p2" in judged.tables[0].caption


def test_a_figure_that_only_some_pairs_have_says_so():
    files = observed("a", np.ones((3, 1, 2))) + observed("a", np.ones((2, 1, 2)), figure="words")
    assert Judged(files, []).tables[0].lines[1] == ["a", "1.0 on 2 of the pairs", "1.00"]


@pytest.mark.parametrize(
    ("pairs", "said"), [(3, "taken as fixed"), (4, "both sentences and pairs")]
)
def test_the_caption_says_what_the_intervals_allow_for(rng, pairs, said):
    judged = Judged(observed("a", rng.normal(size=(pairs, 1, 12))), [])
    assert (
        said in judged.tables[0].caption and "a model's estimate, by m" in judged.tables[0].caption
    )


def test_figures_of_different_models_are_never_pooled():
    files = [
        each._replace(model=model, system=model)
        for model, each in product("xy", observed("", [[[1.0, 2.0]]]))
    ]
    [table] = Judged(files, []).tables
    assert table.lines[1:] == [["x", "1.50", ""], ["y", "", "1.50"]]
