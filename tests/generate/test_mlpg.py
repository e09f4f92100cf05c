import numpy as np
import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import linalg, ndimage

from vtorch.batch import Batch
from vtorch.generate import mlpg
from vtorch.generate.mlpg import smooth
from vtorch.generate.tridiagonal import solve_tridiagonal

lengths = st.lists(st.integers(1, 20), min_size=1, max_size=4)


def dense_mlpg(means, variances):
    """Weighted least squares for one sequence. The end frames have no delta."""
    frames, width = len(means), means.shape[1] // 2
    delta = (np.eye(frames, k=1) - np.eye(frames, k=-1)) / 2
    delta[[0, -1]] = 0
    window, result = np.vstack([np.eye(frames), delta]), np.empty((frames, width))
    for d in range(width):
        mean, variance = (np.r_[each[:, d], each[:, width + d]] for each in (means, variances))
        result[:, d] = np.linalg.solve(window.T / variance @ window, window.T @ (mean / variance))
    return result


@given(lengths)
@example([1])
@example([2])
@example([1, 2, 3, 1])
def test_a_batch_matches_a_dense_solve_of_each_sequence(tensor, lengths):
    rng = np.random.default_rng(lengths)
    means = [rng.normal(size=(length, 6)) for length in lengths]
    variances = [rng.lognormal(0, 2, (length, 6)) for length in lengths]
    found = mlpg(*(Batch.of([tensor(x, torch.float64) for x in xs]) for xs in (means, variances)))
    assert found.lengths == tuple(lengths)
    assert_allclose(found.values.cpu(), np.vstack([*map(dense_mlpg, means, variances)]), atol=1e-9)


def test_single_precision_is_enough_when_deltas_are_far_surer_than_statics(tensor, rng):
    means = rng.normal([2, -1, 0, 0], [1, 1, 0.05, 0.05], (400, 4))
    variances = rng.lognormal(0, 1, (400, 4)) * [1, 1, 1e-2, 1e-3]
    found = mlpg(Batch.of([tensor(means)]), Batch.of([tensor(variances)]))
    assert_allclose(found.values.cpu(), dense_mlpg(means, variances), atol=2e-3)


def test_a_trajectory_that_agrees_with_its_deltas_comes_back_unchanged(tensor, rng):
    trajectory = Batch(tensor(rng.normal(5, 1, (30, 3))), (11, 19))
    means, variances = trajectory.with_deltas(), tensor(rng.uniform(0.1, 1, (30, 6)))
    before = means.values.clone(), variances.clone()
    found = mlpg(means, means.like(variances))
    assert_allclose(found.values.cpu(), trajectory.values.cpu(), atol=1e-4)
    assert means.values.equal(before[0]) and variances.equal(before[1])


@pytest.mark.parametrize("rows", [2, 3, 4, 5, 6, 7, 31, 32, 33, 1000])
def test_tridiagonal_systems_match_scipy(tensor, rng, rows):
    diagonal, right = rng.uniform(2, 3, (rows, 3)), rng.normal(size=(rows, 3))
    coupling = rng.uniform(-1, 1, (rows - 1, 3))
    found = solve_tridiagonal(*(tensor(x, torch.float64) for x in (diagonal, coupling, right)))
    for d in range(3):
        expected = linalg.solveh_banded([np.r_[0, coupling[:, d]], diagonal[:, d]], right[:, d])
        assert_allclose(found[:, d].cpu(), expected, atol=1e-12)


@given(lengths)
def test_the_smoother_holds_the_ends_of_each_sequence(tensor, lengths):
    items = [np.random.default_rng(length).normal(3, 1, (length, 2)) for length in lengths]
    expected = [ndimage.convolve1d(x, [0.25, 0.5, 0.25], axis=0, mode="nearest") for x in items]
    found = smooth(Batch.of([tensor(x) for x in items]))
    assert_allclose(found.values.cpu(), np.vstack(expected), atol=1e-5)
