"""A small decoder, averaged with the target's own frames that are most like the input.

The decoder keeps more of the words, and the frames more of the voice. Both work at the encoder's
pace: a step reads every fourth frame, and predicts the four frames around it.
"""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import normalize

from vtorch.batch import Batch
from vtorch.encoder.encoder import STEP
from vtorch.features.columns import Columns
from vtorch.model.convolutions import Convolutions
from vtorch.model.frames import AlignedFrames, Prediction
from vtorch.model.gmm.mixture import TINY_VARIANCE
from vtorch.model.learning import optimise
from vtorch.model.mappers import Mapper
from vtorch.runtime import chunks, generator
from vtorch.settings import NeighboursSettings

_DILATIONS = 1, 2, 1
_CROPS, _CROP_STEPS = 16, 32
_LEARNING_RATE, _WEIGHT_DECAY, _RIDGE = 0.004, 0.1, 0.1
# Added to the inputs in training. The encoder's many columns say much the same, so they get more.
_ENCODER_NOISE, _NOISE, _OFFSET = 1.3, 0.3, 0.2
_OTHER_OUTPUTS = 0.35  # weight of all that is not the spectrum
_AGREEMENT = 0.15 / STEP  # weight of the squared distance between the decoder's predictions
_REPEATS = 2  # of parallel sentences in training, beside the target's own and their copies
_SAME = 0.999  # a likeness that only the very same recording reaches


@dataclass(frozen=True)
class _Examples:
    inputs: Batch  # (S, Dx / 2)
    outputs: Tensor  # (S, 4 Dy / 2)
    matched: Tensor  # (S,) whether the outputs are known


class Neighbours(Mapper):
    handles_missing = True
    encoder_dimensions = 256
    settings: NeighboursSettings
    input_mean: Tensor  # (Dx / 2,)
    input_scale: Tensor
    output_mean: Tensor  # (Dy / 2,)
    output_scale: Tensor
    output_weight: Tensor
    variances: Tensor  # (Dy,) of the decoder's errors in training
    linear: Tensor  # (Dx / 2, 4 Dy / 2) the regression that the decoder adds to
    # For each of the target's steps that is kept, in half precision:
    keys: Tensor  # (S, K)
    decoded: Tensor  # (S, Dy / 2)
    spoken: Tensor  # (S, 4 Dy / 2)
    sentence: Tensor  # (S,)

    def __init__(self, settings: NeighboursSettings, inputs: Columns, outputs: Columns) -> None:
        super().__init__(settings, inputs, outputs)
        widths = len(inputs.statics), STEP * len(outputs.statics)
        self.decoder = Convolutions(*widths, settings.units, _DILATIONS)

    def fit(self, frames: AlignedFrames) -> None:
        self._fit_scales(frames)
        own = self._examples(frames.own or frames)
        lessons = [own, self._examples(frames)] if frames.own else [own]
        self._fit_decoder(lessons)
        # Any copies come after the recordings themselves.
        inputs = own.inputs.part(slice(len((frames.own or frames).target.lengths)))
        [rows] = own.matched[: len(inputs.values)].nonzero().T
        self.keys, self.spoken = self._keys(inputs)[rows].half(), own.outputs[rows].half()
        decoded = self._decode(inputs)[rows]
        self.decoded = self._gist(decoded).half()
        errors = (decoded - own.outputs[rows]).view(-1, len(self.output_mean))
        self.variances = errors.square().mean(0).clamp_min(TINY_VARIANCE).repeat(2)
        self.sentence = inputs.owner[rows].int()

    def forward(self, source: Batch, known: Tensor | None = None) -> Prediction:
        inputs = self._inputs(source)
        if known is not None:
            inputs.values.mul_(known.chunk(2)[0])
        steps = self._decode(inputs)
        if self.settings.share:
            steps = steps.lerp(self._nearest(inputs, steps), self.settings.share)
        frames = Batch.counting(source.lengths, steps.device)
        place = (frames.values + 1).minimum(STEP * inputs.sizes[frames.owner] - 1)
        statics = steps.view(-1, len(self.output_mean))[STEP * inputs.starts[frames.owner] + place]
        means = source.like(statics + self.output_mean).with_deltas()
        return Prediction(means, source.like(self.variances.expand_as(means.values)))

    def _fit_scales(self, frames: AlignedFrames) -> None:
        source, target = (side.chunk(2, 1)[0] for side in frames.thinned(20_000).pairs())
        deviation, self.input_mean = torch.std_mean(source, 0, correction=0)
        heard = self.inputs.mask("encoder", device=source.device)
        self.input_scale = deviation.clamp_min(1e-6).masked_fill(heard, 1)
        spread, self.output_mean = torch.std_mean(target, 0, correction=0)
        self.output_scale = spread.clamp_min(1e-3)
        others = ~self.outputs.mask("mcep", device=source.device)
        weight = _OTHER_OUTPUTS / self.output_scale / others.sum().clamp_min(1).sqrt()
        self.output_weight = weight.where(others, 1)

    def _inputs(self, source: Batch) -> Batch:
        """(S, Dx / 2)"""
        steps = source.every(STEP)
        statics = source.values[steps.values, : len(self.input_mean)]
        return steps.like((statics - self.input_mean) / self.input_scale)

    def _examples(self, frames: AlignedFrames) -> _Examples:
        """A frame that is matched with several is given the middle one."""
        source, rows = frames.source, frames.source_rows
        count = torch.bincount(rows, minlength=len(source.values))
        middle = (count.cumsum(0) - (count + 1) // 2).clamp(0, len(rows) - 1)
        around = source.neighbours(range(-1, STEP - 1), source.every(STEP).values)
        statics = frames.target.values[frames.target_rows[middle[around]], : len(self.output_mean)]
        outputs = (statics - self.output_mean).flatten(1)
        return _Examples(self._inputs(source), outputs, count[around].amin(1) > 0)

    def _fit_decoder(self, lessons: list[_Examples]) -> None:
        inputs = torch.cat([each.inputs.values for each in lessons])
        outputs = torch.cat([each.outputs for each in lessons])
        matched = torch.cat([each.matched for each in lessons])
        x, device = inputs * matched[:, None], inputs.device
        ridge = _RIDGE * matched.sum() * torch.eye(x.shape[1], device=device)
        self.linear = torch.linalg.solve(
            (x.T @ x + ridge).double(), (x.T @ outputs).double()
        ).float()

        draws, steps = generator(torch.initial_seed(), "decoder"), self.settings.steps
        [usable] = matched.nonzero().T
        usable = torch.cat([usable, *[usable[usable >= len(lessons[0].outputs)]] * _REPEATS])
        centres = torch.randint(len(usable), (steps, _CROPS, 1), generator=draws, device="cpu")
        centres, span = usable[centres.to(device)], torch.arange(_CROP_STEPS, device=device)
        # Slices of one store of noise cost nothing, unlike drawing afresh.
        size = _CROPS * _CROP_STEPS * x.shape[1]
        noise = torch.randn(5 * size, generator=draws, device="cpu").to(device)
        starts = torch.randint(4 * size, (steps, 2), generator=draws, device="cpu").tolist()
        spectrum = self.outputs.mask("mcep", device=device)
        strength = torch.where(self.inputs.mask("encoder", device=device), _ENCODER_NOISE, _NOISE)

        def loss(step: int) -> Tensor:
            rows = (centres[step] + span - _CROP_STEPS // 2) % len(inputs)
            first, second = (noise[at : at + size].view(*rows.shape, -1) for at in starts[step])
            crops = inputs[rows].addcmul_(first, strength).add_(second[:, :1], alpha=_OFFSET)
            predicted = self._decode(Batch(crops.flatten(0, 1), (_CROP_STEPS,) * _CROPS))
            error = (predicted - outputs[rows.flatten()]).unflatten(1, (STEP, -1))
            error = error * self.output_weight
            each = (error * spectrum).norm(dim=2) + (error * ~spectrum).norm(dim=2)
            return (each * matched[rows].view(-1, 1)).mean()

        optimise(self.decoder, loss, steps, _LEARNING_RATE, _WEIGHT_DECAY)

    def _decode(self, inputs: Batch) -> Tensor:
        """(S, 4 Dy / 2) less the mean."""
        return self.decoder(inputs) * self.output_scale.repeat(STEP) + inputs.values @ self.linear

    def _keys(self, inputs: Batch) -> Tensor:
        """(S, K) of length 1: what the encoder hears, if there is one."""
        return normalize(self.inputs.unpack(inputs).get("encoder", inputs.values))

    def _gist(self, steps: Tensor) -> Tensor:
        """(S, Dy / 2)"""
        return steps.unflatten(1, (STEP, -1)).mean(1) * self.output_weight * STEP**0.5

    def _nearest(self, inputs: Batch, decoded: Tensor) -> Tensor:
        """The mean of what the target said at the steps that are most like each of these."""
        keys, kept, gist = self._keys(inputs), self.keys.float(), self.decoded.float()
        # One product gives the keys' likeness less the gists' distance, but for a constant.
        ours = torch.cat([keys, self._gist(decoded), torch.ones_like(keys[:, :1])], 1)
        costs = -_AGREEMENT * gist.square().sum(1, keepdim=True)
        theirs = torch.cat([kept, 2 * _AGREEMENT * gist, costs], 1)
        count, result = min(self.settings.k, len(kept)), torch.empty_like(decoded)
        for rows in chunks(len(keys), min(len(kept), 4096), keys.device):
            score = ours[rows] @ theirs.T
            chosen = score.topk(count).indices
            # A training sentence may not use its own frames, so that it converts as others do.
            if (same := (keys[rows] * kept[chosen[:, 0]]).sum(1) > _SAME).any():
                own = self.sentence[chosen[:, 0]].where(same, -1)[:, None] == self.sentence
                chosen = score.add_(own, alpha=-100).topk(count).indices
            result[rows] = self.spoken[chosen].float().mean(1)
        return result
