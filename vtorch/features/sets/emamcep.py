"""Mel-cepstra and each sensor's two coordinates (paper, section 5.1)."""

from torch import Tensor

from vtorch.analysis.streams import Streams
from vtorch.features.feature import Feature


class Coordinates(Feature):
    uses_ema = True

    def columns(self) -> list[str]:
        return [f"{sensor}_{axis}" for sensor in self.sensors for axis in "xy"]

    def forward(self, streams: Streams) -> Tensor:
        return streams["ema"].flatten(1)

    def positions(self, values: Tensor) -> Tensor:
        return values.unflatten(1, (-1, 2))
