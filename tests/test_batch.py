import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from vtorch.batch import Batch, spans

lengths = st.lists(st.integers(1, 9), min_size=1, max_size=5)


def sequences(lengths):
    rng = np.random.default_rng(lengths)
    return [rng.normal(size=(length, 3)) for length in lengths]


def test_a_batch_knows_where_its_sequences_lie(tensor):
    batch = Batch.of([tensor([[1], [2]]), tensor([[3]]), tensor([[4], [5], [6]])])
    assert batch.lengths == (2, 1, 3)
    assert batch.starts.tolist() == [0, 2, 3]
    assert batch.owner.tolist() == [0, 0, 1, 2, 2, 2]
    assert [each.flatten().tolist() for each in batch.split()] == [[1, 2], [3], [4, 5, 6]]


@given(lengths, st.builds(slice, st.integers(0, 2), st.integers(1, 5)))
def test_a_part_holds_the_sequences_of_its_slice(tensor, lengths, where):
    items = [tensor(each) for each in sequences(lengths)]
    part = Batch.of(items).part(where)
    assert part.lengths == tuple(lengths[where])
    assert part.values.tolist() == [row for each in items[where] for row in each.tolist()]


@given(lengths)
def test_means_and_variances_are_each_sequences_own(tensor, lengths):
    items = sequences(lengths)
    batch = Batch.of([tensor(each) for each in items])
    assert_allclose(batch.mean().cpu(), [each.mean(0) for each in items], atol=1e-5)
    assert_allclose(batch.variance().cpu(), [each.var(0) for each in items], atol=1e-5)
    centred = np.concatenate([each - each.mean(0) for each in items])
    assert_allclose(batch.centred().values.cpu(), centred, atol=1e-5)


def test_variance_survives_a_large_offset(tensor):
    assert Batch.of([tensor([[9999.0], [10001.0]])]).variance().item() == 1


@given(lengths)
def test_deltas_are_numpys_gradient_within_each_sequence(tensor, lengths):
    items = sequences(lengths)
    slopes = [np.gradient(each, axis=0) if len(each) > 1 else 0 * each for each in items]
    found = Batch.of([tensor(each, torch.float64) for each in items]).with_deltas()
    assert found.lengths == tuple(lengths)
    assert_allclose(found.values.cpu(), np.hstack([np.vstack(items), np.vstack(slopes)]))


def test_neighbours_stop_at_the_ends_of_their_sequence(tensor):
    batch = Batch(tensor(np.zeros((5, 1))), (3, 2))
    expected = [[0, 0, 1], [0, 1, 2], [0, 2, 2], [3, 3, 4], [3, 4, 4]]
    assert batch.neighbours([-2, 0, 1]).tolist() == expected
    assert batch.neighbours([-2, 0, 1], slice(2, 4)).tolist() == expected[2:4]
    assert batch.neighbours([-2, 0, 1], tensor([4, 0])).tolist() == [expected[4], expected[0]]


@given(st.lists(st.booleans(), min_size=1, max_size=12).filter(any))
def test_usable_neighbours_match_a_search(tensor, usable):
    places, frames = np.flatnonzero(usable).tolist(), range(len(usable))
    batch = Batch.of([tensor([True]), tensor(usable), tensor([True])])
    before, after = (rows[1:-1] - 1 for rows in batch.true_on_either_side())
    assert before.tolist() == [max([p for p in places if p <= t] or places[:1]) for t in frames]
    assert after.tolist() == [min([p for p in places if p >= t] or places[-1:]) for t in frames]


def test_without_usable_frames_neighbours_are_still_valid_rows(tensor):
    for rows in Batch(tensor([True, False, False]), (1, 2)).true_on_either_side():
        assert rows.tolist() == [0, 1, 2]


@given(lengths, st.integers(0, 4))
def test_weighted_and_moving_means_match_numpy(tensor, lengths, reach):
    rng = np.random.default_rng(sum(lengths))
    values, weights = ([rng.uniform(0.1, 1, length) for length in lengths] for _ in range(2))
    batch, weight = Batch.of(list(map(tensor, values))), tensor(np.concatenate(weights))
    pairs = list(zip(values, weights, strict=True))
    assert_allclose(batch.mean(weight).cpu(), [np.average(x, weights=w) for x, w in pairs], 1e-5)
    moving = [
        np.average(x, weights=w * (abs(np.arange(len(x)) - t) <= reach))
        for x, w in pairs
        for t in range(len(x))
    ]
    assert_allclose(batch.mean_within(reach, weight).cpu(), moving, 1e-5)


def test_an_item_over_the_limit_runs_alone():
    assert spans([2, 3, 9, 1, 1], limit=5) == [slice(0, 2), slice(2, 3), slice(3, 5)]
    assert spans([], limit=5) == []


@given(st.lists(st.integers(1, 20)), st.integers(1, 30))
def test_spans_cover_all_items_and_are_as_long_as_the_limit_allows(sizes, limit):
    found = spans(sizes, limit)
    assert [size for run in found for size in sizes[run]] == sizes
    assert all(sum(sizes[run]) <= limit or len(sizes[run]) == 1 for run in found)
    assert all(sum(sizes[run.start : run.stop + 1]) > limit for run in found[:-1])


def test_a_part_may_leave_out_its_start(tensor):
    assert Batch(tensor([[1], [2], [3]]), (2, 1)).part(slice(1)).values.tolist() == [[1], [2]]
