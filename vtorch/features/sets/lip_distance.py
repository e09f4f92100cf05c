"""Mel-cepstra and the distance between the lips (paper, table 7)."""

from torch import Tensor

from vtorch.analysis.streams import Streams
from vtorch.errors import SettingsError
from vtorch.features.feature import Feature


class LipDistance(Feature):
    uses_ema = True

    def columns(self) -> list[str]:
        return ["lip_distance"]

    def forward(self, streams: Streams) -> Tensor:
        if self.lips is None:
            raise SettingsError(
                "feature=lip_distance needs to know the lips' sensors. "
                f"Set ema.lips=[UPPER,LOWER] to two of: {', '.join(self.sensors)}."
            )
        upper, lower = (streams["ema"][:, self.sensors.index(lip)] for lip in self.lips)
        return (upper - lower).norm(dim=1, keepdim=True)
