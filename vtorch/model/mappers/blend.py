"""The joint GMM averaged with a network. Their errors differ, so the average beats both."""

from torch import Tensor

from vtorch.batch import Batch
from vtorch.model.frames import AlignedFrames, Prediction
from vtorch.model.mappers import Mapper
from vtorch.model.mappers.gmm import GMMMapper


class Blend(Mapper):
    handles_missing = True
    gmm: GMMMapper

    def network(self) -> tuple[Mapper, float]:
        """The other mapper, and its share of the prediction."""
        raise NotImplementedError

    def fit(self, frames: AlignedFrames) -> None:
        self.gmm.fit(frames)
        self.network()[0].fit(frames)

    def forward(self, source: Batch, known: Tensor | None = None) -> Prediction:
        prediction, (network, share) = self.gmm(source, known), self.network()
        prediction.means.values.lerp_(network(source, known).means.values, share)
        return prediction
