"""Mel-cepstra and each sensor's two coordinates (paper, section 5.1)."""

from torch import Tensor

from vtorch.features.sets import FeatureSet


class Coordinates(FeatureSet):
    def names(self, sensors: tuple[str, ...]) -> list[str]:
        return [f"{sensor}_{axis}" for sensor in sensors for axis in "xy"]

    def extract(self, positions: Tensor) -> Tensor:
        return positions.flatten(1)

    def positions(self, features: Tensor) -> Tensor:
        return features.unflatten(1, (-1, 2))
