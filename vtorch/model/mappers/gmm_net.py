"""The joint GMM, refined by the network.

The network comes nearer to the target's voice and the GMM keeps more of the words. Their errors
differ, so their average does well at both.
"""

from dataclasses import dataclass
from typing import Self

from torch import Tensor

from vtorch.batch import Batch
from vtorch.model.frames import AlignedFrames, Prediction
from vtorch.model.gmm.em import GMM
from vtorch.model.mappers import Mapper
from vtorch.model.mappers.gmm import GMMMapper
from vtorch.model.mappers.net import Net
from vtorch.settings import Settings


@dataclass(frozen=True)
class RefinedGMM(Mapper):
    gmm: GMMMapper
    net: Net
    net_share: float

    @classmethod
    def fit(cls, frames: AlignedFrames, settings: Settings, aligner: GMM | None) -> Self:
        gmm, net = GMMMapper.fit(frames, settings, aligner), Net.fit(frames, settings, aligner)
        return cls(gmm, net, settings.net.share)

    def predict(self, source: Batch, known: Tensor | None = None) -> Prediction:
        prediction = self.gmm.predict(source, known)
        prediction.means.values.lerp_(self.net.predict(source, known).means.values, self.net_share)
        return prediction
