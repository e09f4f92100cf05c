"""Mel-cepstra and each sensor's place along its own best-fit line (paper, table 9)."""

import torch
from torch import Tensor

from vtorch.analysis.streams import Streams
from vtorch.features.feature import Feature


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


class Projection(Feature):
    uses_ema = True
    centres: Tensor  # (S, 2) mm
    directions: Tensor  # (S, 2)

    def columns(self) -> list[str]:
        return [f"{sensor}_projection" for sensor in self.sensors]

    def fit(self, streams: Streams) -> None:
        self.centres, self.directions = streams["ema"].mean(0), fit_lines(streams["ema"])

    def forward(self, streams: Streams) -> Tensor:
        return ((streams["ema"] - self.centres) * self.directions).sum(2)

    def positions(self, values: Tensor) -> Tensor:
        return self.centres + values[:, :, None] * self.directions
