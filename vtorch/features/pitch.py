"""A speaker's pitch, and contours measured against it."""

import logging
import math
from dataclasses import dataclass

import torch
from torch import Tensor

from vtorch.analysis.acoustics import Utterance
from vtorch.analysis.f0 import bridged
from vtorch.settings import F0Range

logger = logging.getLogger(__name__)

_LEAST_LOG_F0_DEVIATION = 0.01
_MOST_AT_LIMITS = 0.05


@dataclass(frozen=True)
class Pitch:
    """A speaker's log F0 over voiced frames."""

    mean: float
    deviation: float

    @classmethod
    def fit(cls, speaker: str, utterances: list[Utterance], limits: F0Range) -> "Pitch":
        f0 = torch.cat([utterance.f0 for utterance in utterances])
        f0 = f0[f0 > 0]
        crowded = ((f0 < 1.06 * limits[0]) | (f0 > limits[1] / 1.06)).float().mean().item()
        if crowded > _MOST_AT_LIMITS:
            logger.warning(
                "%s: %.0f%% of F0 values lie at the limits of %g to %g Hz. "
                "Widen f0.source_range or f0.target_range.",
                *(speaker, 100 * crowded, *limits),
            )
        deviation, mean = torch.std_mean(f0.log(), correction=0)
        return cls(mean.item(), max(deviation.item(), _LEAST_LOG_F0_DEVIATION))

    def contour(self, f0: Tensor) -> Tensor:
        """(T,) z-scored log F0, drawn straight across unvoiced frames."""
        return (bridged(f0, math.exp(self.mean)).log() - self.mean) / self.deviation

    def hertz(self, contour: Tensor) -> Tensor:
        return (self.mean + self.deviation * contour).exp()
