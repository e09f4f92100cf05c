import numpy as np
import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from vtorch.align import dtw
from vtorch.batch import Batch

shapes = st.lists(st.tuples(st.integers(1, 25), st.integers(1, 25)), min_size=1, max_size=5)


def double_loop(x, y):
    """The least cost, and its path as (i, j, weight). Ties go to the first option."""
    d, best = cdist(x, y), {(-1, -1): (0, [])}
    for i in range(len(x)):
        for j in range(len(y)):
            options = [((i - 1, j - 1), 2), ((i, j - 1), 1), ((i - 1, j), 1)]
            cost, cell, weight = min(
                ((best[cell][0] + w * d[i, j], cell, w) for cell, w in options if cell in best),
                key=lambda option: option[0],
            )
            best[i, j] = cost, [*best[cell][1], (i, j, weight)]
    return best[len(x) - 1, len(y) - 1]


def random_pairs(shapes):
    rng = np.random.default_rng(np.ravel(shapes))
    return [(rng.normal(size=(m, 4)), rng.normal(size=(n, 4))) for m, n in shapes]


@pytest.fixture
def align(tensor):
    """Each pair's path as (i, j, weight), with frames counted within the pair."""

    def run(pairs, dtype=torch.float64):
        x, y = (Batch.of([tensor(pair[side], dtype) for pair in pairs]) for side in (0, 1))
        paths = dtw(x, y)
        assert paths.weight.dtype == dtype
        steps = torch.stack([paths.source, paths.target, paths.weight.long()], 1)
        return [
            [(i - x_start, j - y_start, weight) for i, j, weight in path.tolist()]
            for path, x_start, y_start in zip(
                steps.split(paths.lengths), x.starts.tolist(), y.starts.tolist(), strict=True
            )
        ]

    return run


def test_a_case_worked_by_hand(tensor):
    # d = 1 2 5 8    G = 2  4  9 17
    #     3 2 1 4        5  6  6 10
    #     9 8 5 2       14 14 11 10
    x, y = Batch.of([tensor([[0.0], [4], [10]])]), Batch.of([tensor([[1.0], [2], [5], [8]])])
    paths = dtw(x, y)
    assert paths.source.tolist() == [0, 0, 1, 2]
    assert paths.target.tolist() == [0, 1, 2, 3]
    assert paths.weight.tolist() == [2, 1, 2, 2]
    assert paths.distances(x.values, y.values).values.flatten().tolist() == [1, 2, 1, 2]


@given(shapes)
@example([(1, 1)])
@example([(1, 7), (7, 1), (1, 1)])
@example([(2, 150), (70, 3)])
def test_paths_match_a_double_loop(align, shapes):
    pairs = random_pairs(shapes)
    assert align(pairs) == [double_loop(x, y)[1] for x, y in pairs]


@given(shapes, st.sampled_from([0, 1000]))
def test_single_precision_finds_the_least_cost_at_any_offset(align, shapes, offset):
    pairs = [(x + offset, y + offset) for x, y in random_pairs(shapes)]
    for (x, y), path in zip(pairs, align(pairs, torch.float32), strict=True):
        cost = sum(weight * np.linalg.norm(x[i] - y[j]) for i, j, weight in path)
        assert cost == pytest.approx(double_loop(x, y)[0], rel=1e-4)
        assert sum(weight for _, _, weight in path) == len(x) + len(y)


levels = st.lists(st.tuples(st.integers(0, 2)), min_size=1, max_size=8)


@given(st.lists(st.tuples(levels, levels), min_size=1, max_size=3))
@example([([(0,)] * 3, [(0,)] * 5), ([(1,)] * 4, [(0,)] * 2)])
def test_ties_go_to_the_diagonal_and_then_along_the_target(align, pairs):
    assert align(pairs, torch.float32) == [double_loop(x, y)[1] for x, y in pairs]


@pytest.mark.parametrize("chunk_bytes", [1, 2000, 10**6])
def test_a_ragged_batch_equals_its_pairs_run_singly(align, shrink_chunks, chunk_bytes):
    pairs = random_pairs([(5, 30), (28, 31), (1, 1), (30, 4), (12, 12), (29, 27), (1, 9)])
    singly = [align([pair])[0] for pair in pairs]
    shrink_chunks(chunk_bytes)
    assert align(pairs) == singly


def least_cost(x, y):
    """The same recurrence, an anti-diagonal at a time, which is quick enough for long pairs."""
    older, old = np.full((2, len(x) + 1), np.inf)
    older[0] = 0
    for total in range(len(x) + len(y) - 1):
        i = np.arange(max(0, total - len(y) + 1), min(len(x), total + 1))
        d, new = np.linalg.norm(x[i] - y[total - i], axis=1), np.full_like(old, np.inf)
        new[i + 1] = d + np.minimum(older[i] + d, np.minimum(old[i], old[i + 1]))
        older, old = old, new
    return old[-1]


@pytest.mark.parametrize("shapes", [[(2000, 1500)], [(33000, 4), (2, 9)], [(9, 2), (3, 5000)]])
def test_single_precision_finds_the_least_cost_of_long_pairs(align, shapes):
    pairs = random_pairs(shapes)
    for (x, y), path in zip(pairs, align(pairs, torch.float32), strict=True):
        i, j, weight = np.transpose(path)
        cost = weight @ np.linalg.norm(x[i] - y[j], axis=1)
        assert cost == pytest.approx(least_cost(x, y), rel=1e-6)


@pytest.mark.parametrize("value", [np.nan, np.inf, -1e30])
@pytest.mark.parametrize(("side", "frame"), [(0, 0), (0, 3), (1, 3)])
def test_a_damaged_frame_leaves_whole_paths_and_spoils_no_other_pair(align, value, side, frame):
    pairs = random_pairs([(6, 9), (12, 11)])
    pairs[0][side][frame] = value
    damaged, sound = align(pairs, torch.float32)
    assert (damaged[0][:2], damaged[-1][:2]) == ((0, 0), (5, 8))
    assert sum(weight for _, _, weight in damaged) == 6 + 9
    assert sound == double_loop(*pairs[1])[1]


def test_the_callers_precision_does_not_change_the_paths(align):
    pairs = random_pairs([(90, 80), (70, 100)])
    expected = align(pairs, torch.float32)
    with torch.autocast("cpu"):
        assert align(pairs, torch.float32) == expected


def test_a_planted_warp_is_recovered(align, rng):
    x = rng.normal(size=(200, 24))
    origin = np.repeat(np.arange(200), rng.integers(1, 4, 200))
    (path,) = align([(x, x[origin])], torch.float32)
    assert [i for i, _, _ in path] == origin.tolist()


def test_a_path_measures_other_features_of_the_same_frames(tensor, rng):
    x, y = rng.normal(size=(9, 5)), rng.normal(size=(12, 5))
    paths = dtw(Batch(tensor(x[:, :2]), (4, 5)), Batch(tensor(y[:, :2]), (9, 3)))
    distances = paths.distances(tensor(x), tensor(y))
    assert distances.lengths == paths.lengths
    expected = cdist(x, y)[paths.source.tolist(), paths.target.tolist()]
    assert_allclose(distances.values[:, 0].cpu(), expected, rtol=1e-5)
