"""Maximum-likelihood parameter generation (paper, section 3.2)."""

from dataclasses import dataclass

from torch import Tensor
from torch.nn.functional import pad

from vtorch.batch import Batch
from vtorch.generate.tridiagonal import solve_tridiagonal


@dataclass(frozen=True)
class BandedSystem:
    """R = P + S'QS for each of D coefficients, with S the delta window [-0.5, 0, 0.5].

    P and Q are the static and delta precisions. Q is zero at the ends of each sequence, where
    the window would reach outside it. That also parts the sequences, so a batch is one system.
    """

    static: Tensor  # (N, D) P
    link: Tensor  # (N, D) Q / 4, which ties frame t - 1 to frame t + 1

    @classmethod
    def of(cls, variances: Batch) -> "BandedSystem":
        static, delta = variances.values.chunk(2, 1)
        link = delta.reciprocal().mul_(0.25)
        link[variances.starts] = 0
        link[variances.starts + variances.sizes - 1] = 0
        return cls(static.reciprocal(), link)

    def solve(self, right: Tensor) -> Tensor:
        """(N, D) y such that R y = `right`. Even and odd frames are two tridiagonal systems."""
        frames, width = right.shape
        diagonal = pad(self.static, (0, 0, 0, frames % 2), value=1)
        diagonal[: frames - 1] += self.link[1:]
        diagonal[1:frames] += self.link[:-1]
        coupling = -self.link[1 : len(diagonal) - 1]
        right = pad(right, (0, 0, 0, frames % 2))
        side_by_side = (part.reshape(-1, 2 * width) for part in (diagonal, coupling, right))
        return solve_tridiagonal(*side_by_side).reshape(-1, width)[:frames]

    def stiffness(self, change: Tensor) -> Tensor:
        """(N, D) each frame's share of change' R change."""
        rise = pad(change[2:] - change[:-2], (0, 0, 1, 1))[: len(change)]
        return self.static * change.square() + self.link * rise.square()


def mlpg(means: Batch, variances: Batch) -> Batch:
    """(N, D) the likeliest trajectories, given (N, 2D) means and variances: statics, deltas."""
    system = BandedSystem.of(variances)
    static, delta = means.values.chunk(2, 1)
    right, pull = system.static * static, system.link * delta
    right[1:].add_(pull[:-1], alpha=2)
    right[:-1].sub_(pull[1:], alpha=2)
    return means.like(system.solve(right))


def smooth(trajectory: Batch) -> Batch:
    """The [1, 2, 1] / 4 filter, which joins MLPG's even and odd frames."""
    before, after = trajectory.neighbours([-1, 1]).unbind(1)
    values = trajectory.values
    sides = values.index_select(0, before).add_(values.index_select(0, after))
    return trajectory.like(sides.add_(values, alpha=2).mul_(0.25))
