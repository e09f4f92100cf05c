"""Conversion by a joint Gaussian mixture (paper, section 3.2)."""

from dataclasses import fields

import torch
from torch import Tensor

from vtorch.batch import Batch
from vtorch.model.frames import AlignedFrames, Prediction
from vtorch.model.gmm import DiagonalGMM, FullGMM, fit_gmm
from vtorch.model.gmm.em import GMM
from vtorch.model.mappers import Mapper
from vtorch.runtime import chunks


class GMMMapper(Mapper):
    handles_missing = True

    @property
    def gmm(self) -> GMM:
        kind = FullGMM if self.settings.covariance == "full" else DiagonalGMM
        return kind(**self._buffers)  # type: ignore[arg-type]

    def fit(self, frames: AlignedFrames) -> None:
        """EM goes on from its own mixture if it has one, or else from the aligner's."""
        start = self.gmm if self._buffers else frames.mixture
        gmm = fit_gmm(frames, self.settings, torch.initial_seed(), start)
        for field in fields(gmm):
            self.register_buffer(field.name, getattr(gmm, field.name))

    def forward(self, source: Batch, known: Tensor | None = None) -> Prediction:
        gmm, values, width = self.gmm, source.values, len(self.outputs)
        if known is not None:
            gmm, values = gmm.marginal(known), values[:, known]
        means, variances = values.new_empty(2, len(values), width)
        for rows in chunks(len(values), max(3 * width, len(gmm.weights)), values.device):
            means[rows], variances[rows] = gmm.regress(values[rows], self.settings.temperature)
        return Prediction(source.like(means), source.like(variances))
