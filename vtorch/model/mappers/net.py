"""A small network that sees 60 ms to either side of each frame.

A few dozen sentences are little data, so its inputs are heavily disturbed in training: by noise,
and by offsets that are constant over the context, as another microphone would add.
"""

from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import gelu, linear

from vtorch.batch import Batch
from vtorch.model.adam import minimise
from vtorch.model.frames import AlignedFrames, Prediction
from vtorch.model.gmm.em import GMM
from vtorch.model.gmm.mixture import TINY_VARIANCE
from vtorch.model.mappers import Mapper
from vtorch.runtime import chunks, generator
from vtorch.settings import Settings

_WINDOW_EDGES = (-12, -6, -2, 0, 1, 3, 7, 13)  # the input is the mean of the frames between each
_HIDDEN_LAYERS = 3
_BATCH = 256
_STEPS_PER_ROOT_FRAME = 9  # more data needs fewer passes over it
_SCALING_FRAMES = 50_000
_NOISE = 0.5  # in the inputs' own units
_OFFSET = 0.35
_WITHOUT_EMA = 0.15  # share of the examples whose EMA is hidden, so that it can be done without
_OTHER_OUTPUTS = 0.3  # weight in the loss of all that is not the spectrum


@dataclass(frozen=True)
class Net(Mapper):
    input_mean: Tensor  # (Dx / 2,) of the statics
    input_scale: Tensor
    output_mean: Tensor  # (Dy,)
    output_scale: Tensor
    variances: Tensor  # (Dy,) of the errors in training
    weights: tuple[Tensor, ...]  # the hidden layers, the output, then a shortcut from the input
    biases: tuple[Tensor, ...]

    @classmethod
    def fit(cls, frames: AlignedFrames, settings: Settings, aligner: GMM | None) -> Self:
        draws, device = generator(settings.seed, "net"), frames.weight.device
        net = cls._untrained(frames, settings.net.units, draws)
        steps = settings.net.steps or round(_STEPS_PER_ROOT_FRAME * len(frames) ** 0.5)
        places = torch.rand(steps, _BATCH, generator=draws, dtype=torch.float64, device="cpu")
        ends = frames.weight.cumsum(0, dtype=torch.float64)
        batches = torch.searchsorted(ends, places.to(device) * ends[-1])
        # Slices of one store of noise cost nothing, where drawing afresh would cost half a step.
        store = 4 * _BATCH * net.weights[0].shape[1]
        noise = torch.randn(2 * store, generator=draws, device="cpu").to(device)
        starts = torch.randint(store, (steps, 2), generator=draws, device="cpu").tolist()
        ema = frames.ema_columns.chunk(2)[0]
        hidden = (
            ema
            & ~ema.all()
            & (torch.arange(_BATCH, device=device) < _WITHOUT_EMA * _BATCH)[:, None]
        )

        def loss(step: int) -> Tensor:
            matches, (first, second) = batches[step], starts[step]
            inputs = net._context(frames.source, frames.source_rows[matches])
            inputs.add_(_slice(noise, first, inputs), alpha=_NOISE)
            inputs.add_(_slice(noise, second, inputs[:, :1]), alpha=_OFFSET)
            predicted = net._forward(inputs.masked_fill_(hidden[:, None], 0))
            error = (predicted - frames.target.values[frames.target_rows[matches]]).unflatten(
                1, (2, -1)
            )
            spectrum = error[..., : frames.spectrum_width].norm(dim=2).sum(1).mean()
            others = (error / net.output_scale.view(2, -1))[..., frames.spectrum_width :]
            return spectrum + _OTHER_OUTPUTS * others.abs().sum() / max(1, others.numel())

        minimise(loss, [*net.weights, *net.biases], steps)
        sample = batches[:16].flatten()
        predicted = net._forward(net._context(frames.source, frames.source_rows[sample]))
        errors = predicted - frames.target.values[frames.target_rows[sample]]
        return replace(net, variances=errors.square().mean(0).clamp_min(TINY_VARIANCE))

    def predict(self, source: Batch, known: Tensor | None = None) -> Prediction:
        frames, width = source.values.shape
        means = source.values.new_empty(frames, len(self.output_mean))
        for rows in chunks(
            frames, (_WINDOW_EDGES[-1] - _WINDOW_EDGES[0]) * width // 2, means.device
        ):
            inputs = self._context(source, rows)
            means[rows] = self._forward(inputs if known is None else inputs * known.chunk(2)[0])
        return Prediction(source.like(means), source.like(self.variances.expand_as(means)))

    @classmethod
    def _untrained(cls, frames: AlignedFrames, units: int, draws: torch.Generator) -> Self:
        some = frames.thinned(_SCALING_FRAMES).joint(slice(None))
        source, target = some.tensor_split([frames.source_width], 1)
        deviation, mean = torch.std_mean(source.chunk(2, 1)[0], 0)
        ema = frames.ema_columns.chunk(2)[0]
        # Halfway to z-scores: the small high coefficients are mostly noise.
        scale = torch.where(ema, deviation, (deviation * deviation[~ema].mean()).sqrt())
        inputs, outputs = (len(_WINDOW_EDGES) - 1) * len(mean), target.shape[1]
        weights = [
            (2 * torch.rand(after, before, generator=draws, device="cpu") - 1).to(mean)
            / before**0.5
            for before, after in pairwise([inputs] + [units] * _HIDDEN_LAYERS)
        ]
        weights += [mean.new_zeros(outputs, units), mean.new_zeros(outputs, inputs)]
        biases = [mean.new_zeros(len(weight)) for weight in weights[:-1]]
        spread, centre = torch.std_mean(target, 0)
        spread = spread.clamp_min(1e-6)
        return cls(
            mean, scale.clamp_min(1e-6), centre, spread, spread, tuple(weights), tuple(biases)
        )

    def _context(self, source: Batch, rows: Tensor | slice) -> Tensor:
        """(rows, windows, Dx / 2)"""
        offsets = range(_WINDOW_EDGES[0], _WINDOW_EDGES[-1])
        around = source.neighbours(offsets, rows)
        frames = source.values.index_select(0, around.flatten()).unflatten(0, around.shape)
        statics = _averaging(frames.device) @ frames[..., : len(self.input_mean)]
        return statics.sub_(self.input_mean).div_(self.input_scale)

    def _forward(self, context: Tensor) -> Tensor:
        """(rows, Dy)"""
        hidden = inputs = context.flatten(1)
        *layers, output, shortcut = self.weights
        for weight, bias in zip(layers, self.biases, strict=False):
            hidden = gelu(linear(hidden, weight, bias))
        scores = linear(hidden, output, self.biases[-1]) + linear(inputs, shortcut)
        return torch.addcmul(self.output_mean, scores, self.output_scale)


@cache
def _averaging(device: torch.device) -> Tensor:
    """(windows, frames)"""
    sizes = [stop - start for start, stop in pairwise(_WINDOW_EDGES)]
    return torch.block_diag(*(torch.full((1, size), 1 / size, device=device) for size in sizes))


def _slice(noise: Tensor, start: int, like: Tensor) -> Tensor:
    return noise[start : start + like.numel()].view(like.shape)
