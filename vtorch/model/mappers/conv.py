"""An ensemble of small convolutional networks, which predict each output and its error.

Each sees 80 ms to either side, and a second's mean. Articulators move slowly, so a layer reads
frames that are whole steps apart, and training needs only one frame of each step.
"""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor, nn

from vtorch.analysis.grid import FRAME_SECONDS
from vtorch.batch import Batch, spans
from vtorch.features.columns import Columns
from vtorch.model.frames import AlignedFrames, Prediction
from vtorch.model.learning import Noise, optimise
from vtorch.model.mappers.neural import NeuralMapper
from vtorch.model.network import Network
from vtorch.runtime import chunk_bytes
from vtorch.settings import ConvSettings

# Tuned by cross-validation on STEM-E2VA's training sentences.
_DILATIONS = 4, 4, 8  # frames; a longer receptive field overfits the texts
_CROPS, _CROP_FRAMES = 8, 256
_LEARNING_RATE, _WEIGHT_DECAY, _DROPOUT = 6e-3, 0.1, 0.2
_FINE_TUNING_STEPS, _FINE_TUNING_RATE = 0.5, 0.7  # times those from scratch
_EMA_NOISE = 0.1
_OTHER_OUTPUTS = 0.1  # weight in the loss of all that is not the spectrum,
_LIKELIHOOD = 0.01  # and of the errors' Laplace negative log likelihood


class Recipe(NamedTuple):
    pooled_frames: int = 128  # their mean tells the articulatory setting of a speaking style
    steps: float = 3  # times the square root of the number of frames
    # Standard deviations added in training, to each frame and to a whole crop:
    noise: tuple[float, float] = 0.3, 0.1
    encoder_noise: tuple[float, float] = 0.5, 0.0
    squared: bool = False  # whether the loss is of squared errors, or of absolute ones


class Conv(NeuralMapper):
    recipe = Recipe()
    encoder_dimensions = 384
    settings: ConvSettings

    def __init__(self, settings: ConvSettings, inputs: Columns, outputs: Columns) -> None:
        super().__init__(settings, inputs, outputs)
        self.step = round(settings.step_ms / 1000 / FRAME_SECONDS)
        # An encoder has seen the context already, so its deltas would only double the work.
        self.input_width = len(inputs.statics) if "encoder" in inputs.streams else len(inputs)
        self.output_width = len(outputs.statics)
        dilations = [self.step * max(1, round(frames / self.step)) for frames in _DILATIONS]
        sizes = self.input_width, 2 * self.output_width, settings.units, dilations
        # Inputs and outputs are averaged over a step, which must then end at the present.
        self._smoothing = (self.step // 2,) * 2 if self.lookahead is None else (self.step - 1, 0)
        pooling = self.recipe.pooled_frames
        self.members = nn.ModuleList(
            Network(*sizes, lookahead=self.lookahead, pooling=pooling, normalised=True)
            for _ in range(settings.members)
        )

    def fit_weights(self, frames: AlignedFrames, draws: torch.Generator) -> None:
        inputs = torch.cat([each.values for each in self._inputs(frames.source)])
        for member in self.members:
            self._train(member, inputs, frames, draws)

    def forward(self, source: Batch, known: Tensor | None = None) -> Prediction:
        parts = []
        for inputs in self._inputs(source):
            if known is not None:
                inputs.values.mul_(known[: self.input_width])
            parts.append(inputs.like(self._outputs(inputs)).moving_average(*self._smoothing))
        scores, log_errors = torch.cat(parts).chunk(2, 1)
        means = source.like(self.output_mean + scores * self.output_scale).with_deltas()
        variances = torch.pi / 2 * (log_errors.clamp(-5, 3).exp() * self.output_scale).square()
        return Prediction(means, source.like(variances.repeat(1, 2)))

    def _outputs(self, inputs: Batch) -> Tensor:
        """(N, 2 * output_width) z-scores, and the logs of their expected errors."""
        return torch.stack([member(inputs) for member in self.members]).mean(0)

    def _inputs(self, source: Batch) -> Iterator[Batch]:
        """(N, input_width) z-scored means over a step, some sentences at a time."""
        widest = max(self.input_width, 3 * self.settings.units)
        for span in spans(source.lengths, chunk_bytes(source.values.device) // widest):
            some = source.part(span)
            means = some.like(some.values[:, : self.input_width]).moving_average(*self._smoothing)
            yield some.like(means.sub_(self.input_mean).div_(self.input_scale))

    def _train(
        self, member: nn.Module, inputs: Tensor, frames: AlignedFrames, draws: torch.Generator
    ) -> None:
        device, length = frames.weight.device, _CROP_FRAMES // self.step
        recipe = self.recipe
        share, rate = (_FINE_TUNING_STEPS, _FINE_TUNING_RATE) if self.fine_tuning else (1, 1)
        steps = self.settings.steps or round(share * recipe.steps * len(frames) ** 0.5)
        source, targets = frames.source, frames.target.values[:, : self.output_width]
        partners = frames.source_rows.new_full((len(inputs),), -1)
        partners.scatter_reduce_(0, frames.source_rows, frames.target_rows, "amax")
        places = torch.randint(len(frames), (steps, _CROPS), generator=draws, device="cpu")
        centres = frames.source_rows[places.to(device)]
        offsets = range(-length // 2 * self.step, length // 2 * self.step, self.step)[:length]

        encoder, ema = self.input_mask("encoder"), self.input_mask("ema")
        strength, offset = map(torch.where, [encoder] * 2, recipe.encoder_noise, recipe.noise)
        strength.masked_fill_(ema, _EMA_NOISE)
        # One crop lacks its EMA, so that it can be missing.
        seen = ~(ema & ~ema.all() & (torch.arange(_CROPS, device=device) == 0)[:, None, None])
        spectrum = self.outputs.mask("mcep", device=device)
        others = _OTHER_OUTPUTS * ~spectrum / (~spectrum).sum().clamp_min(1)
        noise = Noise((_CROPS, length + 1, self.input_width), draws, device)
        dropout = Noise((len(_DILATIONS), _CROPS * length, self.settings.units), draws, device)
        dropout.store = (torch.special.ndtr(dropout.store) > _DROPOUT) / (1 - _DROPOUT)

        def loss(middles: Tensor, draw: Tensor, kept: Tensor) -> Tensor:
            rows = source.neighbours(offsets, middles).flatten()
            crops = inputs.index_select(0, rows).view(_CROPS, length, -1)
            constant, varying = draw.tensor_split([1], 1)
            crops.addcmul_(varying, strength).addcmul_(constant, offset).mul_(seen)
            batch = Batch(crops.flatten(0, 1), (length,) * _CROPS)
            scores, log_errors = member(batch, self.step, kept).chunk(2, 1)
            error = scores - (targets[partners[rows]] - self.output_mean) / self.output_scale
            each = (error * (spectrum * self.output_scale)).norm(dim=1)
            errors = error.square() if recipe.squared else error.abs()
            nll = (error.detach().abs() + 0.01) * (-log_errors).exp() + log_errors
            if frames.imputed is not None:
                known = frames.known(partners[rows])
                errors, nll = errors * known, nll * known
            # A crop that runs off its sentence repeats the end frame, which counts once.
            counts = (partners[rows] >= 0) & (rows != rows.roll(1))
            return ((each + errors @ others + _LIKELIHOOD * nll.mean(1)) * counts).mean()

        def minibatch(step: int) -> tuple[Tensor, ...]:
            return centres[step], noise.draw(), dropout.draw()

        optimise(member, loss, steps, rate * _LEARNING_RATE, _WEIGHT_DECAY, minibatch=minibatch)
