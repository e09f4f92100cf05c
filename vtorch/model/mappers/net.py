"""A multilayer perceptron over averages of the frames around each one, with a linear shortcut.

A few dozen sentences are little data, so it is regularised by input noise, and by offsets that are
constant over the context, as another microphone would add.
"""

from functools import cache
from itertools import pairwise

import torch
from torch import Tensor, nn

from vtorch.analysis.grid import FRAME_SECONDS
from vtorch.batch import Batch
from vtorch.features.columns import Columns
from vtorch.model.frames import AlignedFrames, Prediction
from vtorch.model.gmm.mixture import TINY_VARIANCE
from vtorch.model.learning import Noise, optimise
from vtorch.model.mappers.neural import NeuralMapper
from vtorch.model.network import Network
from vtorch.runtime import chunks
from vtorch.settings import NetSettings

# Tuned on held-out training sentences of ARCTIC and VCC 2016.
_WINDOW_ENDS = (0, 1 / 6, 1 / 2, 1)  # of the context; the input is each window's mean
_BATCH = 256
_STEPS_PER_ROOT_FRAME = 9  # more data needs fewer epochs
_WEIGHT_DECAY = 0.2
_NOISE, _OFFSET = 0.5, 0.35  # in the inputs' own units
_EMA_DROPOUT = 0.15  # share of the examples whose EMA is hidden, so that it can be missing
_OTHER_OUTPUTS = 0.3  # weight in the loss of all that is not the spectrum


class Net(NeuralMapper):
    variances: Tensor  # (Dy,) of the errors in training

    def __init__(self, settings: NetSettings, inputs: Columns, outputs: Columns) -> None:
        super().__init__(settings, inputs, outputs)
        self.input_width, self.output_width = len(inputs.statics), len(outputs)
        ends = {round(end * settings.context_ms / 1000 / FRAME_SECONDS) for end in _WINDOW_ENDS}
        ahead = ends if self.lookahead is None else {min(end, self.lookahead) for end in ends}
        self._edges = tuple(sorted({-end for end in ends} | {end + 1 for end in ahead}))
        widths = (len(self._edges) - 1) * self.input_width, self.output_width
        self.network = Network(*widths, settings.units, [0] * (settings.layers - 1), residual=False)
        self.shortcut = nn.Linear(*widths, bias=False)
        for name, parameter in self.named_parameters():
            if name.startswith("shortcut") or name.endswith("bias"):
                nn.init.zeros_(parameter)

    def fit_statistics(self, frames: AlignedFrames) -> None:
        super().fit_statistics(frames)
        acoustic, scale = self.input_mask("mcep", "prosody"), self.input_scale
        # Halfway to z-scores: the small high coefficients are mostly noise.
        self.input_scale = (scale * scale[acoustic].mean()).sqrt().where(acoustic, scale)

    def fit_weights(self, frames: AlignedFrames, draws: torch.Generator) -> None:
        device = frames.weight.device
        steps = self.settings.steps or round(_STEPS_PER_ROOT_FRAME * len(frames) ** 0.5)
        places = torch.rand(steps, _BATCH, generator=draws, dtype=torch.float64, device="cpu")
        ends = frames.weight.cumsum(0, dtype=torch.float64)
        batches = torch.searchsorted(ends, places.to(device) * ends[-1])
        noise = Noise((_BATCH, len(self._edges), self.input_width), draws, device)
        ema, examples = self.input_mask("ema"), torch.arange(_BATCH, device=device)[:, None, None]
        hidden = ema & ~ema.all() & (examples < _EMA_DROPOUT * _BATCH)
        spectrum = self.outputs.mask("mcep", device=device).float()
        others = _OTHER_OUTPUTS * (1 - spectrum) / (1 - spectrum).sum().clamp_min(1)
        others = others / self.output_scale.view(2, -1)

        def loss(batch: Tensor, draw: Tensor) -> Tensor:
            inputs = self._context(frames.source, frames.source_rows[batch])
            constant, varying = draw.tensor_split([1], 1)
            inputs.add_(varying, alpha=_NOISE).add_(constant, alpha=_OFFSET)
            predicted = self._predict(inputs.masked_fill_(hidden, 0))
            error = predicted - frames.target.values[frames.target_rows[batch]]
            error = error.unflatten(1, (2, -1))  # statics and deltas
            return 2 * (error * spectrum).norm(dim=2).mean() + (error.abs() * others).sum(2).mean()

        def minibatch(step: int) -> tuple[Tensor, ...]:
            return batches[step], noise.draw()

        optimise(self, loss, steps, self.settings.learning_rate, _WEIGHT_DECAY, minibatch=minibatch)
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

    def _context(self, source: Batch, rows: Tensor | slice) -> Tensor:
        """(rows, windows, Dx / 2)"""
        around = source.neighbours(range(self._edges[0], self._edges[-1]), rows)
        frames = source.values.index_select(0, around.flatten()).unflatten(0, around.shape)
        statics = _averaging(self._edges, frames.device) @ frames[..., : self.input_width]
        return statics.sub_(self.input_mean).div_(self.input_scale)

    def _predict(self, context: Tensor) -> Tensor:
        """(rows, Dy)"""
        inputs = context.flatten(1)
        scores = self.network(Batch(inputs, (len(inputs),))) + self.shortcut(inputs)
        return torch.addcmul(self.output_mean, scores, self.output_scale)


@cache
def _averaging(edges: tuple[int, ...], device: torch.device) -> Tensor:
    """(windows, frames)"""
    sizes = [stop - start for start, stop in pairwise(edges)]
    return torch.block_diag(*(torch.full((1, size), 1 / size, device=device) for size in sizes))
