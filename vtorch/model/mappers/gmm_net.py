"""The joint GMM, refined by the network.

The network comes nearer to the target's voice and the GMM keeps more of the words. Their errors
differ, so their average does well at both.
"""

from vtorch.features.columns import Columns
from vtorch.model.mappers import Mapper
from vtorch.model.mappers.blend import Blend
from vtorch.model.mappers.gmm import GMMMapper
from vtorch.model.mappers.net import Net
from vtorch.settings import GMMSettings, NetSettings, Settings


class RefinedGMM(Blend):
    def __init__(
        self, settings: tuple[GMMSettings, NetSettings], inputs: Columns, outputs: Columns
    ) -> None:
        super().__init__(settings, inputs, outputs)
        self.gmm = GMMMapper(settings[0], inputs, outputs)
        self.net = Net(settings[1], inputs, outputs)

    @classmethod
    def own_settings(cls, settings: Settings) -> tuple[GMMSettings, NetSettings]:
        return settings.gmm, settings.net

    def network(self) -> tuple[Mapper, float]:
        return self.net, self.net.settings.share
