"""Mel-cepstra and how far each sensor moves from frame to frame (paper, table 8)."""

from torch import Tensor

from vtorch.analysis.streams import Streams
from vtorch.features.feature import Feature


class Movement(Feature):
    uses_ema = True

    def columns(self) -> list[str]:
        return [f"{sensor}_movement" for sensor in self.sensors]

    def forward(self, streams: Streams) -> Tensor:
        before = streams.batch("ema").neighbours([-1])[:, 0]
        return (streams["ema"] - streams["ema"][before]).norm(dim=2)
