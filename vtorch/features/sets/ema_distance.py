"""Mel-cepstra and how far each sensor moves from frame to frame (paper, table 8)."""

import torch
from torch import Tensor

from vtorch.features.sets import FeatureSet


class Movement(FeatureSet):
    def names(self, sensors: tuple[str, ...]) -> list[str]:
        return [f"{sensor}_movement" for sensor in sensors]

    def extract(self, positions: Tensor) -> Tensor:
        return torch.diff(positions, dim=0, prepend=positions[:1]).norm(dim=2)
