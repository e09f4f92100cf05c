from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.tree import DecisionTreeRegressor

from vtorch.batch import Batch
from vtorch.features import Columns
from vtorch.model.frames import AlignedFrames
from vtorch.model.mappers.tree import Tree
from vtorch.runtime import seeded
from vtorch.settings import TreeSettings


@pytest.fixture
def grow(tensor):
    def run(x, y, leaf, spectrum_width=None, **changes):
        frames = replace(AlignedFrames.matched(tensor(x), tensor(y)), **changes)
        names = [str(column) for column in range(y.shape[1] // 2)]
        columns = Columns(
            {"mcep": names[:spectrum_width], "ema": names[spectrum_width or len(names) :]}
        )
        with seeded(0, frames.weight.device):
            (tree := Tree(TreeSettings(leaf), columns, columns)).fit(frames)
        return tree

    return run


@pytest.fixture
def data(rng):
    x = rng.normal(size=(600, 4)).astype(np.float32)
    return x, np.sin(x @ rng.normal(size=(4, 4))) + rng.normal(0, 0.3, (600, 4))


def test_predictions_are_scikit_learns(grow, tensor, data, rng):
    (x, y), weight, new = data, rng.choice([1.0, 2.0], 600), rng.normal(size=(200, 4))
    found = grow(x, y, 20, weight=tensor(weight))(Batch.of([tensor(new)]))
    oracle = DecisionTreeRegressor(min_samples_leaf=20, random_state=0).fit(x, y[:, :2], weight)
    assert_allclose(found.means.values.cpu()[:, :2], oracle.predict(new), atol=1e-5)
    squares, leaves = (y[:, :2] - oracle.predict(x)) ** 2, oracle.apply(x)
    variances = [np.average(squares, 0, weight * (leaves == leaf)) for leaf in oracle.apply(new)]
    assert_allclose(found.variances.values.cpu()[:, :2], variances, atol=1e-5)


@pytest.mark.parametrize("leaf", [2, 50, 600])
def test_leaves_are_split_as_far_as_the_leaf_size_allows(grow, tensor, data, leaf):
    x, y = data
    found = grow(x, y, leaf)(Batch.of([tensor(x)]))
    _, sizes = np.unique(found.means.values.cpu(), axis=0, return_counts=True)
    assert leaf <= sizes.min() and sizes.max() < 2 * leaf
    assert found.variances.values.min() > 0


def test_only_the_spectrum_decides_the_splits(grow, tensor, data):
    x, y = data
    plain, loud = (
        grow(x, y * [1, scale, scale, scale], 50, spectrum_width=1)(Batch.of([tensor(x)]))
        for scale in (1, 1000)
    )
    assert_allclose(loud.means.values[:, 0].cpu(), plain.means.values[:, 0].cpu(), atol=1e-5)


def test_a_missing_column_goes_down_both_sides_as_the_training_frames_did(grow, tensor):
    x = np.repeat([[0.0, 0], [0, 1], [1, 0], [1, 1]], [30, 10, 20, 20], axis=0)
    tree = grow(x, np.tile(x * [10, 1], 2), 5)
    source = Batch.of([tensor([[0.0, 99], [1, -99]])])
    found = tree(source, tensor([True, False])).means.values[:, :2]
    assert_allclose(found.cpu(), [[0, 0.25], [10, 0.5]], atol=1e-5)


def test_with_every_column_missing_the_prediction_is_the_mean(grow, tensor, data):
    x, y = data
    found = grow(x, y, 20)(Batch.of([tensor(x[:1])]), tensor([False] * 4))
    assert_allclose(found.means.values[0].cpu(), y.mean(0), atol=1e-5)
