"""Conversion by a joint Gaussian mixture (paper, section 3.2)."""

from dataclasses import dataclass
from typing import Self

from torch import Tensor

from vtorch.batch import Batch
from vtorch.model.frames import AlignedFrames, Prediction
from vtorch.model.gmm import DiagonalGMM, FullGMM, fit_gmm
from vtorch.model.gmm.em import GMM
from vtorch.model.mappers import Mapper
from vtorch.runtime import chunks
from vtorch.settings import Settings


@dataclass(frozen=True)
class GMMMapper(Mapper):
    gmm: DiagonalGMM | FullGMM
    temperature: float

    @classmethod
    def fit(cls, frames: AlignedFrames, settings: Settings, aligner: GMM | None) -> Self:
        return cls(fit_gmm(frames, settings.gmm, settings.seed, aligner), settings.gmm.temperature)

    def predict(self, source: Batch, known: Tensor | None = None) -> Prediction:
        gmm, values = self.gmm, source.values
        if known is not None:
            gmm, values = gmm.marginal(known), values[:, known]
        width = len(gmm.target_centre)
        means, variances = values.new_empty(2, len(values), width)
        for rows in chunks(len(values), max(3 * width, len(gmm.weights)), values.device):
            means[rows], variances[rows] = gmm.regress(values[rows], self.temperature)
        return Prediction(source.like(means), source.like(variances))
