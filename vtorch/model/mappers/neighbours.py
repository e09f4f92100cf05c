"""A small decoder, averaged with k-nearest-neighbour regression on the target's own frames.

The latter is after kNN-VC (Baas et al., 2023). The decoder keeps more of the words, and the
exemplars more of the voice. Both work at the encoder's pace: a step reads every fourth frame, and
predicts the four frames around it.
"""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import normalize

from vtorch.batch import Batch
from vtorch.encoder.encoder import STEP
from vtorch.features.columns import Columns
from vtorch.model.frames import AlignedFrames, Prediction
from vtorch.model.gmm.mixture import TINY_VARIANCE
from vtorch.model.learning import Noise, optimise
from vtorch.model.mappers.neural import NeuralMapper
from vtorch.model.network import Network
from vtorch.runtime import chunks
from vtorch.settings import NeighboursSettings

# Tuned on held-out training sentences of VCC 2016.
_DILATIONS = 1, 2, 1  # steps
_CROPS, _CROP_STEPS = 16, 32
_LEARNING_RATE, _WEIGHT_DECAY, _RIDGE = 0.004, 0.1, 0.1
# Added to the inputs in training. The encoder's many columns are redundant, so they get more.
_ENCODER_NOISE, _NOISE, _OFFSET = 1.3, 0.3, 0.2
_OTHER_OUTPUTS = 0.35  # weight of all that is not the spectrum
_AGREEMENT = 0.15 / STEP  # weight of the squared distance between the decoder's predictions
_REPEATS = 2  # of parallel sentences in training, beside the self-paired ones
_SAME = 0.999  # a cosine that only the very same recording reaches


@dataclass(frozen=True)
class _Examples:
    inputs: Batch  # (S, Dx / 2)
    outputs: Tensor  # (S, 4 Dy / 2)
    matched: Tensor  # (S,) whether the outputs are known


class Neighbours(NeuralMapper):
    encoder_dimensions = 256
    settings: NeighboursSettings
    output_weight: Tensor  # (Dy / 2,) in the loss
    variances: Tensor  # (Dy,) of the decoder's errors in training
    linear: Tensor  # (Dx / 2, 4 Dy / 2) the ridge regression that the decoder adds to
    # For each exemplar, which is a step of the target's, in half precision:
    keys: Tensor  # (S, K)
    decoded: Tensor  # (S, Dy / 2)
    spoken: Tensor  # (S, 4 Dy / 2)
    sentence: Tensor  # (S,)

    def __init__(self, settings: NeighboursSettings, inputs: Columns, outputs: Columns) -> None:
        super().__init__(settings, inputs, outputs)
        self.input_width, self.output_width = len(inputs.statics), len(outputs.statics)
        sizes = self.input_width, STEP * self.output_width, settings.units, _DILATIONS
        # A step's first frame lies one before the frame that it reads.
        lookahead = self.lookahead and (self.lookahead - 1) // STEP
        self.decoder = Network(*sizes, lookahead=lookahead)

    def fit_statistics(self, frames: AlignedFrames) -> None:
        super().fit_statistics(frames)
        others = ~self.outputs.mask("mcep", device=frames.weight.device)
        weight = _OTHER_OUTPUTS / self.output_scale / others.sum().clamp_min(1).sqrt()
        self.output_weight = weight.where(others, 1)

    def fit_weights(self, frames: AlignedFrames, draws: torch.Generator) -> None:
        self_paired = frames.self_paired or frames
        own = self._examples(self_paired)
        self._fit_decoder([own, self._examples(frames)] if frames.self_paired else [own], draws)
        # Any augmented copies come after the recordings themselves.
        inputs = own.inputs.part(slice(len(self_paired.target.lengths)))
        [rows] = own.matched[: len(inputs.values)].nonzero().T
        self.keys, self.spoken = self._keys(inputs)[rows].half(), own.outputs[rows].half()
        decoded = self._decode(inputs)[rows]
        self.decoded = self._pooled(decoded).half()
        errors = (decoded - own.outputs[rows]).view(-1, self.output_width)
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
        statics = steps.view(-1, self.output_width)[STEP * inputs.starts[frames.owner] + place]
        means = source.like(statics + self.output_mean).with_deltas()
        return Prediction(means, source.like(self.variances.expand_as(means.values)))

    def _inputs(self, source: Batch) -> Batch:
        """(S, Dx / 2)"""
        steps = source.every(STEP)
        statics = source.values[steps.values, : self.input_width]
        return steps.like((statics - self.input_mean) / self.input_scale)

    def _examples(self, frames: AlignedFrames) -> _Examples:
        """A frame that is matched with several is given the middle one."""
        source, rows = frames.source, frames.source_rows
        count = torch.bincount(rows, minlength=len(source.values))
        middle = (count.cumsum(0) - (count + 1) // 2).clamp(0, len(rows) - 1)
        around = source.neighbours(range(-1, STEP - 1), source.every(STEP).values)
        statics = frames.target.values[frames.target_rows[middle[around]], : self.output_width]
        outputs = (statics - self.output_mean).flatten(1)
        return _Examples(self._inputs(source), outputs, count[around].amin(1) > 0)

    def _fit_decoder(self, examples: list[_Examples], draws: torch.Generator) -> None:
        inputs = torch.cat([each.inputs.values for each in examples])
        outputs = torch.cat([each.outputs for each in examples])
        matched = torch.cat([each.matched for each in examples])
        device, steps = inputs.device, self.settings.steps
        if not hasattr(self, "linear"):  # a trained decoder depends on it
            x = inputs * matched[:, None]
            gram = x.T @ x + _RIDGE * matched.sum() * torch.eye(x.shape[1], device=device)
            self.linear = torch.linalg.solve(gram.double(), (x.T @ outputs).double()).float()

        [usable] = matched.nonzero().T
        usable = torch.cat([usable, *[usable[usable >= len(examples[0].outputs)]] * _REPEATS])
        centres = torch.randint(len(usable), (steps, _CROPS, 1), generator=draws, device="cpu")
        centres, span = usable[centres.to(device)], torch.arange(_CROP_STEPS, device=device)
        noise = Noise((_CROPS, _CROP_STEPS + 1, self.input_width), draws, device)
        spectrum = self.outputs.mask("mcep", device=device)
        strength = torch.where(self.input_mask("encoder"), _ENCODER_NOISE, _NOISE)

        def loss(middles: Tensor, draw: Tensor) -> Tensor:
            rows = (middles + span - _CROP_STEPS // 2) % len(inputs)
            constant, varying = draw.tensor_split([1], 1)
            crops = inputs[rows].addcmul_(varying, strength).add_(constant, alpha=_OFFSET)
            predicted = self._decode(Batch(crops.flatten(0, 1), (_CROP_STEPS,) * _CROPS))
            error = (predicted - outputs[rows.flatten()]).unflatten(1, (STEP, -1))
            error = error * self.output_weight
            each = (error * spectrum).norm(dim=2) + (error * ~spectrum).norm(dim=2)
            return (each * matched[rows].view(-1, 1)).mean()

        def minibatch(step: int) -> tuple[Tensor, ...]:
            return centres[step], noise.draw()

        optimise(self.decoder, loss, steps, _LEARNING_RATE, _WEIGHT_DECAY, minibatch=minibatch)

    def _decode(self, inputs: Batch) -> Tensor:
        """(S, 4 Dy / 2) less the mean."""
        return self.decoder(inputs) * self.output_scale.repeat(STEP) + inputs.values @ self.linear

    def _keys(self, inputs: Batch) -> Tensor:
        """(S, K) of length 1: the encoder's features, if there are any."""
        return normalize(self.inputs.unpack(inputs).get("encoder", inputs.values))

    def _pooled(self, steps: Tensor) -> Tensor:
        """(S, Dy / 2) each step's mean prediction, weighted as in the loss."""
        return steps.unflatten(1, (STEP, -1)).mean(1) * self.output_weight * STEP**0.5

    def _nearest(self, inputs: Batch, decoded: Tensor) -> Tensor:
        """(S, 4 Dy / 2) the mean of the k exemplars that are nearest to each step."""
        keys, kept, pooled = self._keys(inputs), self.keys.float(), self.decoded.float()
        # One product gives the keys' cosine less the predictions' distance, but for a constant.
        ours = torch.cat([keys, self._pooled(decoded), torch.ones_like(keys[:, :1])], 1)
        costs = -_AGREEMENT * pooled.square().sum(1, keepdim=True)
        theirs = torch.cat([kept, 2 * _AGREEMENT * pooled, costs], 1)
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
