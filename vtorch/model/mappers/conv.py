"""Small convolutional networks, averaged, which see 80 ms to either side and a second's mean.

Articulators move slowly, so a layer reads frames that are whole steps apart. Training then needs
only every step's frame, though predicting gives them all.
"""

from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, layer_norm, pad

from vtorch.analysis.grid import FRAME_SECONDS
from vtorch.batch import Batch, spans
from vtorch.features.columns import Columns
from vtorch.model.frames import AlignedFrames, Prediction
from vtorch.model.learning import optimise
from vtorch.model.mappers import Mapper
from vtorch.runtime import chunk_bytes, generator
from vtorch.settings import ConvSettings

_REACHES = 4, 4, 8  # frames, of each layer; with a longer view, it learns the texts by heart
_MANNER_FRAMES = (
    128  # to either side: their mean tells the posture that goes with a way of speaking
)
_CROPS, _CROP_FRAMES = 8, 256
_STEPS_PER_ROOT_FRAME = 3
_LEARNING_RATE, _WEIGHT_DECAY, _DROPOUT = 6e-3, 0.1, 0.2
_NOISE = {"ema": 0.1, "encoder": 0.5}  # added to the inputs in training, in deviations
_OTHER_NOISE, _OFFSET = 0.3, 0.1
_OTHER_OUTPUTS = 0.1  # weight in the loss of all that is not the spectrum
_DOUBT = 0.01  # and of foreseeing the size of each error
_SCALING_FRAMES = 20_000


class Network(nn.Module):
    def __init__(self, inputs: int, outputs: int, units: int, step: int) -> None:
        super().__init__()
        self.reaches = [step * max(1, round(reach / step)) for reach in _REACHES]
        self.input = nn.Linear(inputs, units)
        self.hidden = nn.ModuleList(nn.Linear(3 * units, units) for _ in self.reaches)
        self.manner = nn.Linear(units, units)
        self.output = nn.Linear(units, 2 * outputs)
        nn.init.zeros_(self.output.weight)

    def forward(self, rows: Batch, apart: int = 1, kept: Tensor | None = None) -> Tensor:
        """(N, 2D) z-scores and their log errors, from rows that are frames `apart`.

        `kept` (layers, N, units) drops units in training.
        """
        hidden = self.input(rows.values)
        for number, (layer, reach) in enumerate(zip(self.hidden, self.reaches, strict=True)):
            active = gelu(layer_norm(hidden, hidden.shape[1:]))
            if kept is not None:
                active = active * kept[number]
            if number == len(self.hidden) // 2:
                hidden = hidden + self.manner(_mean(rows.like(active), _MANNER_FRAMES // apart))
            around = rows.neighbours([-reach // apart, 0, reach // apart]).flatten()
            hidden = hidden + layer(active.index_select(0, around).view(len(hidden), -1))
        return self.output(gelu(hidden))


class Conv(Mapper):
    handles_missing = True
    encoder_dimensions = 384
    settings: ConvSettings
    input_mean: Tensor  # (width,)
    input_scale: Tensor
    output_mean: Tensor  # (Dy / 2,)
    output_scale: Tensor

    def __init__(self, settings: ConvSettings, inputs: Columns, outputs: Columns) -> None:
        super().__init__(settings, inputs, outputs)
        self.step = round(settings.step_ms / 1000 / FRAME_SECONDS)
        # An encoder has heard the context already, so its deltas would only double the work.
        self.width = len(inputs.statics) if "encoder" in inputs.streams else len(inputs)
        sizes = self.width, len(outputs.statics), settings.units, self.step
        self.members = nn.ModuleList(Network(*sizes) for _ in range(settings.members))

    def fit(self, frames: AlignedFrames) -> None:
        source, target = frames.thinned(_SCALING_FRAMES).pairs()
        deviation, self.input_mean = torch.std_mean(source[:, : self.width], 0, correction=0)
        # An encoder's components keep their sizes, which tell how much each matters.
        self.input_scale = deviation.clamp_min(1e-6).masked_fill(self._columns("encoder"), 1)
        spread, self.output_mean = torch.std_mean(target.chunk(2, 1)[0], 0, correction=0)
        self.output_scale = spread.clamp_min(1e-6)
        draws = generator(torch.initial_seed(), "conv")
        inputs = torch.cat([each.values for each in self._inputs(frames.source)])
        for member in self.members:
            self._train(member, inputs, frames, draws)

    def forward(self, source: Batch, known: Tensor | None = None) -> Prediction:
        parts = []
        for inputs in self._inputs(source):
            if known is not None:
                inputs.values.mul_(known[: self.width])
            outputs = torch.stack([member(inputs) for member in self.members]).mean(0)
            parts.append(_mean(inputs.like(outputs), self.step // 2))
        scores, log_errors = torch.cat(parts).chunk(2, 1)
        means = source.like(self.output_mean + scores * self.output_scale).with_deltas()
        variances = torch.pi / 2 * (log_errors.clamp(-5, 3).exp() * self.output_scale).square()
        return Prediction(means, source.like(variances.repeat(1, 2)))

    def _inputs(self, source: Batch) -> Iterator[Batch]:
        """(N, width) z-scored means over a step, some sentences at a time."""
        widest = max(self.width, 3 * self.settings.units)
        for span in spans(source.lengths, chunk_bytes(source.values.device) // widest):
            some = source.part(span)
            means = _mean(some.like(some.values[:, : self.width]), self.step // 2)
            yield some.like(means.sub_(self.input_mean).div_(self.input_scale))

    def _train(
        self, member: nn.Module, inputs: Tensor, frames: AlignedFrames, draws: torch.Generator
    ) -> None:
        device, length = frames.weight.device, _CROP_FRAMES // self.step
        steps = self.settings.steps or round(_STEPS_PER_ROOT_FRAME * len(frames) ** 0.5)
        source, targets = frames.source, frames.target.values[:, : len(self.output_mean)]
        partners = frames.source_rows.new_full((len(inputs),), -1)
        partners.scatter_reduce_(0, frames.source_rows, frames.target_rows, "amax")
        places = torch.randint(len(frames), (steps, _CROPS), generator=draws, device="cpu")
        centres = frames.source_rows[places.to(device)]
        offsets = range(-length // 2 * self.step, length // 2 * self.step, self.step)[:length]

        noise = torch.full_like(self.input_mean, _OTHER_NOISE)
        for stream, size in _NOISE.items():
            noise.masked_fill_(self._columns(stream), size)
        offset, ema = _OFFSET * ~self._columns("encoder"), self._columns("ema")
        # One crop lacks its EMA, so that it can be done without.
        seen = ~(ema & ~ema.all() & (torch.arange(_CROPS, device=device) == 0)[:, None, None])
        spectrum = self.outputs.mask("mcep", device=device)
        others = _OTHER_OUTPUTS * ~spectrum / (~spectrum).sum().clamp_min(1)
        normal = _Random((_CROPS, length + 1, self.width), draws, device)
        kept = _Random((len(_REACHES), _CROPS * length, self.settings.units), draws, device)
        kept.store = (torch.special.ndtr(kept.store) > _DROPOUT) / (1 - _DROPOUT)

        def loss(step: int) -> Tensor:
            rows = source.neighbours(offsets, centres[step]).flatten()
            crops = inputs.index_select(0, rows).view(_CROPS, length, -1)
            constant, varying = next(normal).tensor_split([1], 1)
            crops.addcmul_(varying, noise).addcmul_(constant, offset).mul_(seen)
            batch = Batch(crops.flatten(0, 1), (length,) * _CROPS)
            scores, log_errors = member(batch, self.step, next(kept)).chunk(2, 1)
            error = scores - (targets[partners[rows]] - self.output_mean) / self.output_scale
            each = (error * (spectrum * self.output_scale)).norm(dim=1) + error.abs() @ others
            doubt = (error.detach().abs() + 0.01) * (-log_errors).exp() + log_errors
            # A crop that runs off its sentence repeats the end frame, which counts once.
            counts = (partners[rows] >= 0) & (rows != rows.roll(1))
            return ((each + _DOUBT * doubt.mean(1)) * counts).mean()

        optimise(member, loss, steps, _LEARNING_RATE, _WEIGHT_DECAY)

    def _columns(self, stream: str) -> Tensor:
        """(width,) true for that stream's inputs."""
        return self.inputs.mask(stream, device=self.input_mean.device).repeat(2)[: self.width]


class _Random(Iterator[Tensor]):
    """Slices of one store of normal numbers, which cost nothing, unlike drawing afresh."""

    def __init__(self, shape: tuple[int, ...], draws: torch.Generator, device: torch.device):
        self.shape, self.draws, self.size = shape, draws, torch.Size(shape).numel()
        self.store = torch.randn(8 * self.size, generator=draws, device="cpu").to(device)

    def __next__(self) -> Tensor:
        start = int(torch.randint(7 * self.size, (), generator=self.draws, device="cpu"))
        return self.store[start : start + self.size].view(self.shape)


def _mean(rows: Batch, reach: int) -> Tensor:
    """(N, D) of the rows up to `reach` to either side, within each sequence."""
    sums = pad(rows.values.cumsum(0, dtype=torch.float64), (0, 0, 1, 0))
    first, last = rows.neighbours([-reach, reach]).unbind(1)
    total = sums.index_select(0, last + 1) - sums.index_select(0, first)
    return total.float() / (last + 1 - first)[:, None]
