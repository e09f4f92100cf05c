"""Maximum-likelihood parameter generation (paper, section 3.2)."""

from torch.nn.functional import pad

from vtorch.batch import Batch
from vtorch.generate.tridiagonal import solve_tridiagonal


def mlpg(means: Batch, variances: Batch) -> Batch:
    """(N, D) the likeliest trajectories, given (N, 2D) means and variances: statics, then deltas.

    For each coefficient this solves (P + S'QS) y = P m + S'Q d, where m and d are the static and
    delta means, P and Q their precisions, and S the delta window [-0.5, 0, 0.5]. Q is zero at the
    ends of each sequence, where the window would reach outside it. That also parts the sequences,
    so a whole batch is one banded system.
    """
    static, delta = means.values.chunk(2, 1)
    precision, link = variances.values.reciprocal().chunk(2, 1)
    link = link / 4  # what ties frame t - 1 to frame t + 1
    link[means.starts] = link[means.starts + means.sizes - 1] = 0
    frames, width = static.shape
    to_even = (0, 0, 0, frames % 2)

    diagonal = pad(precision, to_even, value=1)
    diagonal[: frames - 1] += link[1:]
    diagonal[1:frames] += link[:-1]
    right, pull = pad(precision * static, to_even), link * delta
    right[1:frames].add_(pull[:-1], alpha=2)
    right[: frames - 1].sub_(pull[1:], alpha=2)

    # Even and odd frames don't touch, so side by side they are tridiagonal systems.
    parts = diagonal, -link[1 : len(diagonal) - 1], right
    solution = solve_tridiagonal(*(part.reshape(-1, 2 * width) for part in parts))
    return means.like(solution.reshape(-1, width)[:frames])


def smooth(trajectory: Batch, stride: int = 1) -> Batch:
    """The [1, 2, 1] / 4 filter, which joins MLPG's even and odd frames. `stride` dilates it."""
    before, after = trajectory.neighbours([-stride, stride]).unbind(1)
    values = trajectory.values
    sides = values.index_select(0, before).add_(values.index_select(0, after))
    return trajectory.like(sides.add_(values, alpha=2).mul_(0.25))
