"""Global variance: undoing the averaging that muffles converted speech (paper, section 3.2)."""

from dataclasses import dataclass

import torch
from torch import Tensor

from vtorch.batch import Batch
from vtorch.generate.mlpg import BandedSystem

_LEAST_SPREAD = 0.1  # of the mean; one training sentence would give none
_LARGEST_STRETCH = 4.0
_NEWTON_STEPS = 12


@dataclass(frozen=True)
class GlobalVariance:
    """How each feature's variance over a sentence is distributed, across the target's sentences."""

    mean: Tensor  # (D,)
    variance: Tensor  # (D,)

    @classmethod
    def fit(cls, statics: Batch) -> "GlobalVariance":
        variance, mean = torch.var_mean(statics.variance(), 0, correction=0)
        return cls(mean, variance.maximum((_LEAST_SPREAD * mean).square()).clamp_min(1e-20))

    def restore(self, trajectory: Batch, variances: Batch) -> Batch:
        """Stretch MLPG's trajectory (N, D) about its mean, as far as the paper's objective gains.

        For a stretch s of the deviation d, whose variance is v, that objective loses

            (s - 1)^2 d'Rd / 4T + (s^2 v - mean)^2 / (2 variance)

        FestVox takes up to 1000 fixed gradient steps, of which the first is along d.
        """
        width = len(self.mean)
        deviation = trajectory.centred()
        present = deviation.like(deviation.values.square()).mean()[:, :width].double()
        stiffness = deviation.like(BandedSystem.of(variances).stiffness(deviation.values))
        cost = 0.5 * stiffness.mean()[:, :width].double()
        stretch = (self.mean / present.clamp_min(1e-20)).sqrt().clamp(1, _LARGEST_STRETCH)
        for _ in range(_NEWTON_STEPS):
            excess = (stretch.square() * present - self.mean) / self.variance
            slope = cost * (stretch - 1) + 2 * present * stretch * excess
            bend = cost + 4 * (present * stretch).square() / self.variance
            stretch = (stretch - slope / bend.clamp_min(1e-20)).clamp(0, _LARGEST_STRETCH)
        gain = torch.nn.functional.pad(stretch - 1, (0, deviation.values.shape[1] - width))
        gain = gain.to(deviation.values.dtype)[trajectory.owner]
        return trajectory.like(torch.addcmul(trajectory.values, gain, deviation.values))
