"""Mel-cepstra and each sensor's place along its own best-fit line (paper, table 9)."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from vtorch.features.sets import FeatureSet


def fit_lines(positions: Tensor) -> Tensor:
    """(S, 2) the unit direction of each sensor's line through its mean, from (N, S, 2).

    The paper says "linear regression". We regress orthogonally, since y on x can't follow a
    sensor that moves straight up and down, as the jaw nearly does.
    """
    x, y = (positions - positions.mean(0)).double().unbind(2)
    angle = 0.5 * torch.atan2(2 * (x * y).mean(0), (x * x - y * y).mean(0))
    directions = torch.stack([angle.cos(), angle.sin()], 1).to(positions.dtype)
    # Point every line forwards-and-up, so that two speakers' features mostly share a sign.
    return directions * torch.where(directions.sum(1, keepdim=True) < 0, -1, 1)


@dataclass(frozen=True)
class Projection(FeatureSet):
    centres: Tensor  # (S, 2) mm
    directions: Tensor  # (S, 2)

    @classmethod
    def fit(cls, positions: Tensor, sensors: tuple[str, ...], lips: tuple[str, str] | None) -> Self:
        return cls(positions.mean(0), fit_lines(positions))

    def names(self, sensors: tuple[str, ...]) -> list[str]:
        return [f"{sensor}_projection" for sensor in sensors]

    def extract(self, positions: Tensor) -> Tensor:
        return ((positions - self.centres) * self.directions).sum(2)

    def positions(self, features: Tensor) -> Tensor:
        return self.centres + features[:, :, None] * self.directions
