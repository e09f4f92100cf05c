"""A speaker's pitch, and contours measured against it."""

from dataclasses import dataclass

import torch
from torch import Tensor

from vtorch.analysis.acoustics import Utterance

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
        frame, voiced = torch.arange(len(f0), device=f0.device), f0 > 0
        score = torch.where(voiced, (f0.log() - self.mean) / self.deviation, 0)
        before = torch.where(voiced, frame, -1).cummax(0).values
        after = torch.where(voiced, frame, len(f0)).flip(0).cummin(0).values.flip(0)
        before, after = before.where(before >= 0, after), after.where(after < len(f0), before)
        along = (frame - before) / (after - before).clamp_min(1)
        return torch.lerp(score[before % len(f0)], score[after % len(f0)], along)

    def hertz(self, contour: Tensor) -> Tensor:
        return (self.mean + self.deviation * contour).exp()
