"""The convolutional networks, steadied by the joint GMM, whose errors differ from theirs."""

from vtorch.features.columns import Columns
from vtorch.model.mappers import Mapper
from vtorch.model.mappers.blend import Blend
from vtorch.model.mappers.conv import Conv
from vtorch.model.mappers.gmm import GMMMapper
from vtorch.settings import ConvSettings, GMMSettings, Settings

_SHARE = 0.75  # of the networks


class SteadiedConv(Blend):
    def __init__(
        self, settings: tuple[GMMSettings, ConvSettings], inputs: Columns, outputs: Columns
    ) -> None:
        super().__init__(settings, inputs, outputs)
        self.gmm = GMMMapper(settings[0], inputs, outputs)
        self.conv = Conv(settings[1], inputs, outputs)

    @classmethod
    def own_settings(cls, settings: Settings) -> tuple[GMMSettings, ConvSettings]:
        return settings.gmm, settings.conv

    def network(self) -> tuple[Mapper, float]:
        return self.conv, _SHARE
