"""The joint GMM averaged with a neural mapper. Their errors differ, so the average beats both."""

from typing import Any, ClassVar

from torch import Tensor

from vtorch.batch import Batch
from vtorch.features.columns import Columns
from vtorch.model.frames import AlignedFrames, Prediction
from vtorch.model.mappers import Mapper
from vtorch.model.mappers.conv import Conv
from vtorch.model.mappers.gmm import GMMMapper
from vtorch.model.mappers.net import Net
from vtorch.settings import Settings

_CONV_SHARE = 0.75  # by cross-validation of EMA to speech on STEM-E2VA


class Blend(Mapper):
    """Its settings are the GMM's, the neural mapper's, and that one's share of the prediction."""

    handles_missing = True
    neural_kind: ClassVar[type[Mapper]]

    def __init__(self, settings: tuple[Any, Any, float], inputs: Columns, outputs: Columns) -> None:
        super().__init__(settings, inputs, outputs)
        gmm, neural, self.share = settings
        self.gmm = GMMMapper(gmm, inputs, outputs)
        self.neural = self.neural_kind(neural, inputs, outputs)

    def fit(self, frames: AlignedFrames) -> None:
        self.gmm.fit(frames)
        self.neural.fit(frames)

    def forward(self, source: Batch, known: Tensor | None = None) -> Prediction:
        prediction = self.gmm(source, known)
        prediction.means.values.lerp_(self.neural(source, known).means.values, self.share)
        return prediction


class GMMNet(Blend):
    """The network comes nearer to the target's voice, and the GMM keeps more of the words."""

    neural_kind = Net

    @classmethod
    def own_settings(cls, settings: Settings) -> Any:
        return settings.gmm, settings.net, settings.net.share


class GMMConv(Blend):
    neural_kind = Conv

    @classmethod
    def own_settings(cls, settings: Settings) -> Any:
        return settings.gmm, settings.conv, _CONV_SHARE
