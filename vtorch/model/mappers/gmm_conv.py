"""The convolutional networks, steadied by the joint GMM, whose errors differ from theirs."""

from torch import Tensor

from vtorch.batch import Batch
from vtorch.features.columns import Columns
from vtorch.model.frames import AlignedFrames, Prediction
from vtorch.model.mappers import Mapper
from vtorch.model.mappers.conv import Conv
from vtorch.model.mappers.gmm import GMMMapper
from vtorch.settings import ConvSettings, GMMSettings, Settings

_SHARE = 0.75  # of the networks


class SteadiedConv(Mapper):
    handles_missing = True

    def __init__(
        self, settings: tuple[GMMSettings, ConvSettings], inputs: Columns, outputs: Columns
    ) -> None:
        super().__init__(settings, inputs, outputs)
        self.gmm = GMMMapper(settings[0], inputs, outputs)
        self.conv = Conv(settings[1], inputs, outputs)

    @classmethod
    def own_settings(cls, settings: Settings) -> tuple[GMMSettings, ConvSettings]:
        return settings.gmm, settings.conv

    def fit(self, frames: AlignedFrames) -> None:
        self.gmm.fit(frames)
        self.conv.fit(frames)

    def forward(self, source: Batch, known: Tensor | None = None) -> Prediction:
        prediction = self.gmm(source, known)
        prediction.means.values.lerp_(self.conv(source, known).means.values, _SHARE)
        return prediction
