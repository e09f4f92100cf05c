"""Knowledge distillation (Hinton et al., 2015): a small network that imitates a larger model."""

import torch
from torch import Tensor

from vtorch.batch import Batch
from vtorch.live.front_end import HOPS
from vtorch.model.learning import Noise, optimise
from vtorch.model.network import Network
from vtorch.part import Part
from vtorch.runtime import generator

# Tuned on held-out training sentences of VCC 2016.
_DILATIONS = 1, 2, 4, 8, 1
_EXAMPLES, _EXAMPLE_STEPS = 12, 64
_LEARNING_RATE, _WEIGHT_DECAY = 6e-3, 0.1
_GAIN = 4.0  # of log power, to either side: 17 dB
_LARGEST_Z_SCORE = 8.0


class Student(Part):
    """From features, of which the first is log power, to `HOPS` frames of any outputs a step.

    `lookahead` is in steps: 0 is causal, and None sets no limit.
    """

    input_mean: Tensor
    input_scale: Tensor
    mean: Tensor  # of the outputs
    scale: Tensor

    def __init__(self, inputs: int, outputs: int, units: int, lookahead: int | None) -> None:
        super().__init__()
        self.net = Network(inputs, HOPS * outputs, units, _DILATIONS, lookahead=lookahead)

    def forward(self, features: Batch, past: list[Tensor] | None = None) -> Tensor:
        """(N * HOPS, outputs) from (N, inputs). `past` is a stream's state, as in `Network`."""
        inputs = features.like((features.values - self.input_mean) / self.input_scale)
        scores = self.net(inputs, past=past).clamp(-_LARGEST_Z_SCORE, _LARGEST_Z_SCORE)
        return torch.addcmul(self.mean, scores.view(-1, len(self.mean)), self.scale)

    def fit(
        self,
        features: Tensor,
        targets: Tensor,
        weights: Tensor,
        steps: int,
        delta_weight: float,
        input_noise: float,
    ) -> None:
        """`targets` and their `weights` are (N * HOPS, outputs). The rows are consecutive.

        The loss is the absolute error of z-scores, and by `delta_weight` that of their deltas.
        """
        deviation, self.input_mean = torch.std_mean(features, 0)
        self.input_scale = deviation.clamp_min(0.05)
        total = weights.sum(0) + 1e-9
        self.mean = (targets * weights).sum(0) / total
        self.scale = (((targets - self.mean).square_() * weights).sum(0) / total).sqrt() + 1e-3
        inputs = (features - self.input_mean) / self.input_scale
        goals = ((targets - self.mean) / self.scale).view(len(inputs), -1)
        weights = weights.view_as(goals)

        draws, device = generator(torch.initial_seed(), "student"), features.device
        along = torch.arange(min(_EXAMPLE_STEPS, len(inputs)), device=device)
        choices = len(inputs) - len(along) + 1
        starts = torch.randint(choices, (steps, _EXAMPLES, 1), generator=draws, device="cpu")
        gains = 2 * torch.rand(steps, _EXAMPLES, 1, 1, generator=draws, device="cpu") - 1
        noise = Noise((_EXAMPLES, len(along), inputs.shape[1]), draws, device)
        starts, gains = starts.to(device), gains.to(device)
        louder = _GAIN / self.input_scale * (torch.arange(inputs.shape[1], device=device) == 0)

        def loss(first: Tensor, change: Tensor) -> Tensor:
            rows, shape = (first + along).flatten(), (_EXAMPLES, -1, len(self.mean))
            heard = inputs.index_select(0, rows).view_as(change) + change
            scores = self.net(Batch(heard.flatten(0, 1), (len(along),) * _EXAMPLES))
            errors = scores.view(shape) - goals.index_select(0, rows).view(shape)
            weight = weights.index_select(0, rows).view(shape)
            # Without the deltas' error, the frames would jitter, which sounds rough.
            deltas = errors.diff(dim=1).abs() * weight[:, 1:]
            return (errors.abs() * weight).mean() + delta_weight * deltas.mean()

        def minibatch(step: int) -> tuple[Tensor, ...]:
            return starts[step], gains[step] * louder + input_noise * noise.draw()

        optimise(self, loss, steps, _LEARNING_RATE, _WEIGHT_DECAY, True, minibatch)
