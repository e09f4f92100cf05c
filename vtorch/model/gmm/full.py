"""A mixture with full covariances, in which every source feature predicts every target feature."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from vtorch.model.frames import AlignedFrames
from vtorch.model.gmm.mixture import LOG_2PI, TINY_VARIANCE, VARIANCE_FLOOR, Moments, mixing

_NEGLIGIBLE_RESPONSIBILITY = 1e-4


@dataclass(frozen=True)
class FullGMM:
    """(x, y) ~ N(means, covariances), with x and y measured from their centres."""

    source_centre: Tensor  # (Dx,)
    target_centre: Tensor  # (Dy,)
    weights: Tensor  # (M,)
    means: Tensor  # (M, Dx + Dy)
    covariances: Tensor  # (M, Dx + Dy, Dx + Dy)

    @staticmethod
    def statistics(joint: Tensor, frames: AlignedFrames) -> Tensor:
        """(N, 1 + D) a one before each centred vector, so that products carry the means too."""
        return _with_ones(joint)

    @staticmethod
    def sums(statistics: Tensor, responsibilities: Tensor) -> Tensor:
        """(M, 1 + D, 1 + D) A frame has few components, so each sums only its own frames."""
        sums = []
        for rows, responsibility in _members(responsibilities):
            members = statistics.index_select(0, rows)
            sums.append((members.T * responsibility) @ members)
        return torch.stack(sums)

    @classmethod
    def from_sums(
        cls, sums: Tensor, frames: AlignedFrames, shrinkage: float, rescue: bool = True
    ) -> "FullGMM":
        """The M step. Each covariance also gets `shrinkage` frames' worth of their average."""
        counts = sums[:, 0, 0].clamp_min(1e-10)
        means = sums[:, 0, 1:] / counts[:, None]
        scatter = sums[:, 1:, 1:] - sums[:, 1:, :1] * means[:, None, :]
        pooled = scatter.sum(0) / counts.sum()
        covariances = (scatter + shrinkage * pooled) / (counts + shrinkage)[:, None, None]
        total = sums.sum(0) / counts.sum()
        overall = total.diagonal()[1:] - total[0, 1:].square()
        covariances += torch.diag((VARIANCE_FLOOR * overall).clamp_min(TINY_VARIANCE))
        moments = Moments(counts, means, covariances)
        if rescue:
            moments = moments.rescued(covariances.diagonal(dim1=1, dim2=2).sqrt())
        source_centre, target_centre = frames.mean.tensor_split([frames.source_width])
        weights = moments.counts / moments.counts.sum()
        return cls(source_centre, target_centre, weights, moments.means, moments.covariances)

    def log_scores(self, statistics: Tensor) -> Tensor:
        """(M, N) log(weight * density) of joint vectors, or of their leading columns alone.

        The whitening matrices are triangular, so their leading rows whiten the leading columns.
        """
        width = statistics.shape[1] - 1
        whitening = self._whitening[:, :width, : width + 1].to(statistics.dtype)
        distances = statistics.new_empty(len(self.weights), len(statistics))
        for matrix, distance in zip(whitening, distances, strict=True):
            torch.linalg.vector_norm(statistics @ matrix.T, dim=1, out=distance)
        log_scales = self._factors.diagonal(dim1=1, dim2=2)[:, :width].log().sum(1)
        constant = self.weights.log() - log_scales - 0.5 * width * LOG_2PI
        return distances.square_().mul_(-0.5).add_(constant[:, None].to(distances.dtype))

    def regress(self, source: Tensor, temperature: float) -> tuple[Tensor, Tensor]:
        """The mean and the variance (N, Dy) of the target, given the source (N, Dx)."""
        x = _with_ones(source - self.source_centre)
        weights = mixing(self.log_scores(x), temperature)
        regressions, noise = (part.to(x.dtype) for part in self._conditionals)
        means = self.target_centre.repeat(len(x), 1)
        for (rows, weight), regression in zip(_members(weights), regressions, strict=True):
            means.index_add_(0, rows, (x.index_select(0, rows) @ regression).mul_(weight[:, None]))
        return means, weights.T @ noise

    def marginal(self, known: Tensor) -> "FullGMM":
        """The mixture for a source that has only the columns where `known` (Dx,) is true."""
        keep = torch.cat([known, known.new_ones(len(self.target_centre))])
        return FullGMM(
            self.source_centre[known],
            self.target_centre,
            self.weights,
            self.means[:, keep],
            self.covariances[:, keep][:, :, keep],
        )

    @cached_property
    def _factors(self) -> Tensor:
        return torch.linalg.cholesky(self.covariances)

    @cached_property
    def _whitening(self) -> Tensor:
        """(M, D, 1 + D) takes (1, z) to independent unit normals."""
        identity = torch.diag_embed(torch.ones_like(self.means))
        shifted = torch.cat([-self.means[:, :, None], identity], 2)
        return torch.linalg.solve_triangular(self._factors, shifted, upper=False)

    @cached_property
    def _conditionals(self) -> tuple[Tensor, Tensor]:
        """(M, 1 + Dx, Dy) takes (1, x) to the mean of y; (M, Dy) the variance left."""
        split = len(self.source_centre)
        regressions = self._factors[:, split:, :split] @ self._whitening[:, :split, : split + 1]
        regressions[:, :, 0] += self.means[:, split:]
        return regressions.mT.contiguous(), self._factors[:, split:, split:].square().sum(2)


def _with_ones(vectors: Tensor) -> Tensor:
    return torch.nn.functional.pad(vectors, (1, 0), value=1)


def _members(responsibilities: Tensor) -> list[tuple[Tensor, Tensor]]:
    """For each component, the frames where its responsibility matters, and that responsibility."""
    matters = responsibilities > _NEGLIGIBLE_RESPONSIBILITY
    sizes = matters.count_nonzero(1).tolist()
    components, rows = matters.nonzero_static(size=sum(sizes)).unbind(1)
    return list(
        zip(rows.split(sizes), responsibilities[components, rows].split(sizes), strict=True)
    )
