"""The paper's mixture, whose covariances are diagonal in each quarter.

A component is then a set of independent pairs: one feature of the source and the same feature
of the target. Its log density is linear in (1, x, y, x^2, y^2, xy), so the E step and the M step
are each one matrix product with those statistics.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor

from vtorch.model.frames import AlignedFrames
from vtorch.model.gmm.mixture import LOG_2PI, TINY_VARIANCE, VARIANCE_FLOOR, Moments, mixing

_LARGEST_CORRELATION = 0.999


@dataclass(frozen=True)
class DiagonalGMM:
    """x ~ N(source_means, source_variances); y ~ N(intercepts + slopes x[partner], noise).

    x and y are measured from their centres.
    """

    source_centre: Tensor  # (Dx,)
    target_centre: Tensor  # (Dy,)
    partner: Tensor  # (Dy,) a column of x; a feature that the source lacks has slope 0
    weights: Tensor  # (M,)
    source_means: Tensor  # (M, Dx)
    source_variances: Tensor  # (M, Dx)
    intercepts: Tensor  # (M, Dy)
    slopes: Tensor  # (M, Dy)
    noise: Tensor  # (M, Dy) the variance of y given x

    @staticmethod
    def statistics(joint: Tensor, frames: AlignedFrames) -> Tensor:
        """(N, 1 + 2 Dx + 3 Dy) from centred joint vectors."""
        x, y = joint.tensor_split([frames.source_width], 1)
        products = _partners(x, frames.partner.clamp_min(0)) * y
        return torch.cat([torch.ones_like(x[:, :1]), joint, joint.square(), products], 1)

    @staticmethod
    def sums(statistics: Tensor, responsibilities: Tensor) -> Tensor:
        return (statistics.T @ responsibilities.T).T  # faster this way round, as in log_scores

    @classmethod
    def from_sums(
        cls, sums: Tensor, frames: AlignedFrames, shrinkage: float, rescue: bool = True
    ) -> "DiagonalGMM":
        """The M step. These few parameters need floors only, and no shrinkage."""
        split, width, partner = frames.source_width, len(frames.mean), frames.partner.clamp_min(0)
        sums = torch.cat([sums, sums.sum(0, keepdim=True)])  # a last row for all frames together
        counts = sums[:, 0].clamp_min(1e-10)
        means, covariances = (sums[:, 1:] / counts[:, None]).tensor_split([width], 1)
        covariances[:, :width].addcmul_(means, means, value=-1)
        covariances[:, width:].addcmul_(means[:, partner], means[:, split:], value=-1)
        floor = (VARIANCE_FLOOR * covariances[-1, :width]).clamp_min(TINY_VARIANCE)
        covariances[:, :width].clamp_min_(floor)
        moments = Moments(counts[:-1], means[:-1], covariances[:-1])
        if rescue:
            moments = moments.rescued(moments.covariances[:, :width].sqrt())
        x_variances, y_variances, cross = moments.covariances.tensor_split([split, width], 1)
        x_means, y_means = moments.means.tensor_split([split], 1)
        partner_variances = x_variances[:, partner]
        bound = _LARGEST_CORRELATION * (partner_variances * y_variances).sqrt()
        cross = cross.clamp(-bound, bound) * (frames.partner >= 0)
        slopes = cross / partner_variances
        return cls(
            frames.mean[:split],
            frames.mean[split:],
            partner,
            moments.counts / moments.counts.sum(),
            x_means,
            x_variances,
            y_means.addcmul(slopes, x_means[:, partner], value=-1),
            slopes,
            y_variances.addcmul(slopes, cross, value=-1),
        )

    def log_scores(self, statistics: Tensor) -> Tensor:
        """(M, N) log(weight * density) of joint vectors, from their statistics."""
        return (statistics @ self._joint_coefficients.to(statistics.dtype).T).T

    def regress(self, source: Tensor, temperature: float) -> tuple[Tensor, Tensor]:
        """The mean and the variance (N, Dy) of the target, given the source (N, Dx)."""
        x = source - self.source_centre
        constant, linear, square = (part.to(x.dtype) for part in self._source_coefficients)
        scores = torch.addmm(constant[:, None], linear, x.T).addmm_(square, x.square().T)
        table = torch.cat([self.intercepts + self.target_centre, self.slopes, self.noise], 1)
        intercepts, slopes, noise = (mixing(scores, temperature).T @ table.to(x.dtype)).chunk(3, 1)
        return torch.addcmul(intercepts, slopes, _partners(x, self.partner)), noise

    def marginal(self, known: Tensor) -> "DiagonalGMM":
        """The mixture for a source that has only the columns where `known` (Dx,) is true."""
        kept_slopes = self.slopes * known[self.partner]
        lost_slopes = self.slopes - kept_slopes
        return replace(
            self,
            source_centre=self.source_centre[known],
            partner=(known.cumsum(0) - 1).clamp_min(0)[self.partner],
            source_means=self.source_means[:, known],
            source_variances=self.source_variances[:, known],
            intercepts=self.intercepts + lost_slopes * self.source_means[:, self.partner],
            slopes=kept_slopes,
            noise=self.noise + lost_slopes.square() * self.source_variances[:, self.partner],
        )

    @cached_property
    def _source_coefficients(self) -> tuple[Tensor, Tensor, Tensor]:
        """Of 1, x and x^2 in log(weight * density of x)."""
        linear = self.source_means / self.source_variances
        terms = LOG_2PI + self.source_variances.log().addcmul(linear, self.source_means)
        return self.weights.log() - 0.5 * terms.sum(1), linear, -0.5 / self.source_variances

    @cached_property
    def _joint_coefficients(self) -> Tensor:
        """Those of x, and the expansion of -(y - slope x - intercept)^2 / (2 noise)."""
        constant, linear, square = self._source_coefficients
        offset, tilt = self.intercepts / self.noise, self.slopes / self.noise
        terms = LOG_2PI + self.noise.log().addcmul(offset, self.intercepts)
        parts = [
            (constant - 0.5 * terms.sum(1))[:, None],
            linear.index_add(1, self.partner, offset * self.slopes, alpha=-1),
            offset,
            square.index_add(1, self.partner, tilt * self.slopes, alpha=-0.5),
            -0.5 / self.noise,
            tilt,
        ]
        return torch.cat(parts, 1)


def _partners(x: Tensor, partner: Tensor) -> Tensor:
    return x.gather(1, partner.expand(len(x), -1))
