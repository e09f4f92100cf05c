"""The values of `generation=`."""

from vtorch.batch import Batch
from vtorch.generate.mlpg import mlpg, smooth
from vtorch.generate.variance import GlobalVariance


def generate(means: Batch, variances: Batch, use_mlpg: bool, gv: GlobalVariance | None) -> Batch:
    """(N, D) statics from (N, 2D) means and variances."""
    if not use_mlpg:
        return means.like(means.values.chunk(2, 1)[0])
    trajectory = mlpg(means, variances)
    return smooth(gv.restore(trajectory, variances) if gv else trajectory)
