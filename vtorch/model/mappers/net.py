"""A small network that sees some way to either side of each frame.

A few dozen sentences are little data, so its inputs are heavily disturbed in training: by noise,
and by offsets that are constant over the context, as another microphone would add.
"""

from functools import cache
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu

from vtorch.analysis.grid import FRAME_SECONDS
from vtorch.batch import Batch
from vtorch.features.columns import Columns
from vtorch.model.frames import AlignedFrames, Prediction
from vtorch.model.gmm.mixture import TINY_VARIANCE
from vtorch.model.learning import optimise
from vtorch.model.mappers import Mapper
from vtorch.runtime import chunks, generator
from vtorch.settings import NetSettings

_WINDOW_ENDS = (0, 1 / 6, 1 / 2, 1)  # of the context; the input is each window's mean
_BATCH = 256
_STEPS_PER_ROOT_FRAME = 9  # more data needs fewer passes over it
_WEIGHT_DECAY = 0.2
_SCALING_FRAMES = 50_000
_NOISE = 0.5  # in the inputs' own units
_OFFSET = 0.35
_WITHOUT_EMA = 0.15  # share of the examples whose EMA is hidden, so that it can be done without
_OTHER_OUTPUTS = 0.3  # weight in the loss of all that is not the spectrum


class Net(Mapper):
    handles_missing = True
    input_mean: Tensor  # (Dx / 2,) of the statics
    input_scale: Tensor
    output_mean: Tensor  # (Dy,)
    output_scale: Tensor
    variances: Tensor  # (Dy,) of the errors in training

    def __init__(self, settings: NetSettings, inputs: Columns, outputs: Columns) -> None:
        super().__init__(settings, inputs, outputs)
        ends = {round(end * settings.context_ms / 1000 / FRAME_SECONDS) for end in _WINDOW_ENDS}
        self._edges = tuple(sorted({-end for end in ends} | {end + 1 for end in ends}))
        widths = [(len(self._edges) - 1) * len(inputs.statics), *[settings.units] * settings.layers]
        self.hidden = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(widths))
        self.output = nn.Linear(settings.units, len(outputs))
        self.shortcut = nn.Linear(widths[0], len(outputs), bias=False)
        for name, parameter in self.named_parameters():
            if not (name.startswith("hidden") and name.endswith("weight")):
                nn.init.zeros_(parameter)

    def fit(self, frames: AlignedFrames) -> None:
        draws, device = generator(torch.initial_seed(), "net"), frames.weight.device
        self._fit_scales(frames)
        steps = self.settings.steps or round(_STEPS_PER_ROOT_FRAME * len(frames) ** 0.5)
        places = torch.rand(steps, _BATCH, generator=draws, dtype=torch.float64, device="cpu")
        ends = frames.weight.cumsum(0, dtype=torch.float64)
        batches = torch.searchsorted(ends, places.to(device) * ends[-1])
        # Slices of one store of noise cost nothing, where drawing afresh would cost half a step.
        store = 4 * _BATCH * self.shortcut.in_features
        noise = torch.randn(2 * store, generator=draws, device="cpu").to(device)
        starts = torch.randint(store, (steps, 2), generator=draws, device="cpu").tolist()
        ema = self.inputs.mask("ema", device=device)
        examples = torch.arange(_BATCH, device=device)[:, None, None]
        hidden = ema & ~ema.all() & (examples < _WITHOUT_EMA * _BATCH)
        spectrum = self.outputs.mask("mcep", device=device).float()
        others = _OTHER_OUTPUTS * (1 - spectrum) / (1 - spectrum).sum().clamp_min(1)
        others = others / self.output_scale.view(2, -1)

        def loss(step: int) -> Tensor:
            matches, (first, second) = batches[step], starts[step]
            inputs = self._context(frames.source, frames.source_rows[matches])
            inputs.add_(_slice(noise, first, inputs), alpha=_NOISE)
            inputs.add_(_slice(noise, second, inputs[:, :1]), alpha=_OFFSET)
            predicted = self._predict(inputs.masked_fill_(hidden, 0))
            error = predicted - frames.target.values[frames.target_rows[matches]]
            error = error.unflatten(1, (2, -1))  # statics and deltas
            return 2 * (error * spectrum).norm(dim=2).mean() + (error.abs() * others).sum(2).mean()

        optimise(self, loss, steps, self.settings.learning_rate, _WEIGHT_DECAY)
        sample = batches[:16].flatten()
        predicted = self._predict(self._context(frames.source, frames.source_rows[sample]))
        errors = predicted - frames.target.values[frames.target_rows[sample]]
        self.variances = errors.square().mean(0).clamp_min(TINY_VARIANCE)

    def forward(self, source: Batch, known: Tensor | None = None) -> Prediction:
        frames, width = source.values.shape
        means = source.values.new_empty(frames, len(self.outputs))
        for rows in chunks(frames, (self._edges[-1] - self._edges[0]) * width // 2, means.device):
            inputs = self._context(source, rows)
            means[rows] = self._predict(inputs if known is None else inputs * known.chunk(2)[0])
        return Prediction(source.like(means), source.like(self.variances.expand_as(means)))

    def _fit_scales(self, frames: AlignedFrames) -> None:
        source, target = frames.thinned(_SCALING_FRAMES).pairs()
        deviation, self.input_mean = torch.std_mean(source.chunk(2, 1)[0], 0)
        acoustic = self.inputs.mask("mcep", "prosody", device=source.device)
        # Halfway to z-scores: the small high coefficients are mostly noise.
        halfway = (deviation * deviation[acoustic].mean()).sqrt()
        self.input_scale = halfway.where(acoustic, deviation).clamp_min(1e-6)
        spread, self.output_mean = torch.std_mean(target, 0)
        self.output_scale = spread.clamp_min(1e-6)

    def _context(self, source: Batch, rows: Tensor | slice) -> Tensor:
        """(rows, windows, Dx / 2)"""
        around = source.neighbours(range(self._edges[0], self._edges[-1]), rows)
        frames = source.values.index_select(0, around.flatten()).unflatten(0, around.shape)
        statics = _averaging(self._edges, frames.device) @ frames[..., : len(self.input_mean)]
        return statics.sub_(self.input_mean).div_(self.input_scale)

    def _predict(self, context: Tensor) -> Tensor:
        """(rows, Dy)"""
        hidden = inputs = context.flatten(1)
        for layer in self.hidden:
            hidden = gelu(layer(hidden))
        scores = self.output(hidden) + self.shortcut(inputs)
        return torch.addcmul(self.output_mean, scores, self.output_scale)


@cache
def _averaging(edges: tuple[int, ...], device: torch.device) -> Tensor:
    """(windows, frames)"""
    sizes = [stop - start for start, stop in pairwise(edges)]
    return torch.block_diag(*(torch.full((1, size), 1 / size, device=device) for size in sizes))


def _slice(noise: Tensor, start: int, like: Tensor) -> Tensor:
    return noise[start : start + like.numel()].view(like.shape)
