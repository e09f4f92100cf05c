"""Speaker-independent inversion: the mapper for a voice that is unlike the training speakers'.

How the articulators move with the sounds is common to speakers. Their posture, which changes slowly
with the speaking style, is personal. So this mapper learns from high-passed tracks, under heavy
input noise. With an encoder it reads nothing else, and is averaged with a ridge regression.
"""

from collections.abc import Iterator
from dataclasses import replace

import torch
from torch import Tensor

from vtorch.batch import Batch
from vtorch.features.columns import Columns
from vtorch.model.frames import AlignedFrames
from vtorch.model.mappers.conv import Conv, Recipe
from vtorch.settings import ConvSettings

# Tuned on the training sentences of three STEM-E2VA speakers, from each to the others.
_POSTURE_FRAMES = 200  # to either side
_RIDGE_FRAMES = 10_000  # the weight of the prior: zero or, in fine-tuning, the earlier weights
_RIDGE_SMOOTHING = 8  # frames to either side
_MOST_RIDGE_FRAMES = 100_000
_HALF_SHARE_FRAMES = 4_000  # 20 s of a speaker's own, with which both mappers count the same


def posture(tracks: Batch) -> Tensor:
    """(N, K) the slow part: the mean of the two seconds around each frame."""
    return tracks.moving_average(_POSTURE_FRAMES, _POSTURE_FRAMES)


class SpeakerIndependent(Conv):
    recipe = Recipe(0, steps=1.5, noise=(0.8, 0.5), encoder_noise=(1.5, 0.5), squared=True)
    ridge: Tensor  # (K, input_width)
    share: Tensor  # () of a training speaker's movements: 0 unless it was fine-tuned

    def __init__(self, settings: ConvSettings, inputs: Columns, outputs: Columns) -> None:
        super().__init__(replace(settings, members=1), inputs, outputs)

    def fit(self, frames: AlignedFrames) -> None:
        share = _HALF_SHARE_FRAMES / (_HALF_SHARE_FRAMES + len(frames.target.values))
        self.share = frames.weight.new_tensor(share * hasattr(self, "input_mean"))
        movements = frames.target.like(frames.target.values - posture(frames.target))
        super().fit(replace(frames, target=movements))

    def fit_statistics(self, frames: AlignedFrames) -> None:
        super().fit_statistics(frames)
        if "encoder" in self.inputs.streams:  # half whitened, with a mean variance of 1
            encoder = self.input_mask("encoder")
            source = frames.thinned(_MOST_RIDGE_FRAMES).pairs()[0][:, : self.input_width]
            deviation = source.std(0).clamp_min(1e-3)
            self.input_scale = (deviation * deviation[encoder].mean()).sqrt()

    def fit_weights(self, frames: AlignedFrames, draws: torch.Generator) -> None:
        super().fit_weights(frames, draws)
        if "encoder" not in self.inputs.streams:  # no linear map of mel-cepstra comes near
            return
        some = frames.thinned(min(_MOST_RIDGE_FRAMES, -(-len(frames) // self.step)))
        x = torch.cat([self._smoothed(each) for each in self._inputs(frames.source)])
        x, y = x[some.source_rows], some.target.values[some.target_rows, : self.output_width]
        prior = getattr(self, "ridge", x.new_zeros(y.shape[1], x.shape[1]))
        residual = (y - self.output_mean) / self.output_scale - x @ prior.T
        known = some.known(some.target_rows)
        moments = x.T @ (residual * known) / known.sum(0).clamp_min(1)
        penalty = _RIDGE_FRAMES / len(frames.target.values) / self.input_scale.square()
        self.ridge = prior + torch.linalg.solve(x.T @ x / len(x) + penalty.diag(), moments).T

    def _outputs(self, inputs: Batch) -> Tensor:
        outputs = super()._outputs(inputs)
        if hasattr(self, "ridge"):
            linear = self._smoothed(inputs.like(inputs.values @ self.ridge.T))
            outputs[:, : self.output_width].lerp_(linear, 0.5)
        return outputs

    def _inputs(self, source: Batch) -> Iterator[Batch]:
        read = self.input_mask("encoder")
        if "encoder" not in self.inputs.streams:
            read = read.new_tensor([not name.endswith(".pitch") for name in self.inputs.names])
        return (each.like(each.values.mul_(read)) for each in super()._inputs(source))

    @staticmethod
    def _smoothed(values: Batch) -> Tensor:
        return values.moving_average(_RIDGE_SMOOTHING, _RIDGE_SMOOTHING)
