"""A speaker's pitch, and contours measured against it."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from vtorch.analysis.f0 import bridged
from vtorch.batch import Batch

_LEAST_DEVIATION = 0.01
_REGISTER_FRAMES = 80  # to either side: longer than an accent
_USUAL, _UNUSUAL = 2.0, 3.5  # deviations
_SEMITONE = math.log(2) / 12


@dataclass(frozen=True)
class Pitch:
    """A speaker's log F0 over voiced frames."""

    mean: float
    deviation: float

    @classmethod
    def fit(cls, f0: Tensor) -> "Pitch":
        deviation, mean = torch.stack(torch.std_mean(f0[f0 > 0].log(), correction=0)).tolist()
        return cls(mean, max(deviation, _LEAST_DEVIATION))

    def contour(self, f0: Batch) -> Tensor:
        """(N,) z-scored log F0, interpolated across unvoiced frames."""
        return (bridged(f0, math.exp(self.mean)).log() - self.mean) / self.deviation

    def hertz(self, contour: Tensor) -> Tensor:
        return (self.mean + self.deviation * contour).exp()

    def register(self, f0: Batch) -> Tensor:
        """(N,) the contour's slow part, which is high in song or a shout."""
        return f0.like(self.contour(f0)).mean_within(_REGISTER_FRAMES, (f0.values > 0) + 0.01)

    def unusual(self, register: Tensor, semitones: float = math.inf) -> Tensor:
        """(N,) from 0 for the speaker's usual register, to 1 outside it or `semitones` off."""
        outside = min(_UNUSUAL, semitones * _SEMITONE / self.deviation)
        inside = outside * _USUAL / _UNUSUAL
        return ((register.abs() - inside) / (outside - inside)).clamp(0, 1)

    def as_usual(self, f0: Batch) -> Tensor:
        """(N,) Hz, with any unusual register brought back to the speaker's own."""
        register = self.register(f0)
        return f0.values / (self.deviation * register * self.unusual(register)).exp()
