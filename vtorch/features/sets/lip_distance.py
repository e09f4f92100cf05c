"""Mel-cepstra and the distance between the lips (paper, table 7)."""

from dataclasses import dataclass
from typing import Self

from torch import Tensor

from vtorch.errors import SettingsError
from vtorch.features.sets import FeatureSet


@dataclass(frozen=True)
class LipDistance(FeatureSet):
    upper: int
    lower: int

    @classmethod
    def fit(cls, positions: Tensor, sensors: tuple[str, ...], lips: tuple[str, str] | None) -> Self:
        names = [sensor.casefold() for sensor in sensors]
        if lips is None or any(lip.casefold() not in names for lip in lips):
            raise SettingsError(
                "feature=lip_distance needs to know the lips' sensors. "
                f"Set ema.lips=[UPPER,LOWER] to two of: {', '.join(sensors)}."
            )
        return cls(*(names.index(lip.casefold()) for lip in lips))

    def names(self, sensors: tuple[str, ...]) -> list[str]:
        return ["lip_distance"]

    def extract(self, positions: Tensor) -> Tensor:
        return (positions[:, self.upper] - positions[:, self.lower]).norm(dim=1, keepdim=True)
