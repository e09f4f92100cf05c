"""What the two kinds of covariance share."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

LOG_2PI = math.log(2 * math.pi)
VARIANCE_FLOOR = 1e-3  # of each dimension's variance over all frames
TINY_VARIANCE = 1e-10  # for a dimension that never varies
_LEAST_LOG_RESPONSIBILITY = -30.0  # smaller ones would become denormal numbers, which are slow
_LEAST_FRAMES = 4.0
_SPLIT_DEVIATIONS = 0.2


def responsibilities(log_scores: Tensor) -> Tensor:
    """(M, N) each component's posterior probability in each frame."""
    scaled = (log_scores - log_scores.amax(0)).clamp_min_(_LEAST_LOG_RESPONSIBILITY).exp_()
    return scaled.div_(scaled.sum(0))


def mixing(log_scores: Tensor, temperature: float) -> Tensor:
    """(M, N) the weights of conversion; at temperature 0 the likeliest component takes all."""
    if temperature == 0:
        return torch.zeros_like(log_scores).scatter_(0, log_scores.max(0, keepdim=True).indices, 1)
    return responsibilities(log_scores / temperature)


@dataclass(frozen=True)
class Moments:
    """The frames of each component, in float64."""

    counts: Tensor  # (M,)
    means: Tensor  # (M, D)
    covariances: Tensor  # (M, ...) in the form that the kind of mixture keeps

    def rescued(self, deviations: Tensor) -> "Moments":
        """Each empty component takes half of a heavy one. `deviations`: (M, D) standard."""
        empty = self.counts < _LEAST_FRAMES
        heaviest = self.counts.argsort(descending=True, stable=True)
        turn, donor_count = empty.cumsum(0) - 1, (~empty).sum().clamp_min(1)
        donors = heaviest[turn % donor_count]
        origin = torch.where(empty, donors, torch.arange(len(empty), device=empty.device))
        heirs = torch.zeros_like(origin).scatter_add_(0, origin, torch.ones_like(origin))
        distance = _SPLIT_DEVIATIONS * empty * (1 + turn // donor_count)  # heirs must differ
        shift = distance[:, None] * deviations[origin]
        counts = self.counts[origin] / heirs[origin]
        return Moments(counts, self.means[origin] + shift, self.covariances[origin])
