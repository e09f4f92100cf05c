"""A speaker's pitch, and contours measured against it."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from vtorch.analysis.acoustics import Utterance
from vtorch.analysis.f0 import bridged

_LEAST_LOG_F0_DEVIATION = 0.01


@dataclass(frozen=True)
class Pitch:
    """A speaker's log F0 over voiced frames."""

    mean: float
    deviation: float

    @classmethod
    def fit(cls, utterances: list[Utterance]) -> "Pitch":
        f0 = torch.cat([utterance.f0 for utterance in utterances])
        deviation, mean = torch.std_mean(f0[f0 > 0].log(), correction=0)
        return cls(mean.item(), max(deviation.item(), _LEAST_LOG_F0_DEVIATION))

    def contour(self, f0: Tensor) -> Tensor:
        """(T,) z-scored log F0, drawn straight across unvoiced frames."""
        return (bridged(f0, math.exp(self.mean)).log() - self.mean) / self.deviation

    def hertz(self, contour: Tensor) -> Tensor:
        return (self.mean + self.deviation * contour).exp()
