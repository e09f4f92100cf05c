"""Energy and pitch for a voice that has never heard its source."""

import math

import torch
from torch import Tensor

from vtorch.analysis.f0 import bridged
from vtorch.analysis.streams import Streams
from vtorch.features.pitch import Pitch

_MOST_RISE = 1.7  # nepers: 15 dB
_TRUSTED_FRAMES = 200  # voiced ones, that tell a speaker's range as well as the target's does
_WIDEST = 3.0  # deviations
_VOICED = 0.35
_PREDICTED_PITCH = 0.0


def energy_change(predicted: Tensor, own: Tensor) -> Tensor:
    """(N,) to the predicted energy, which has no room in it. What is silent stays so."""
    return (predicted - own).clamp_max(_MOST_RISE)


def converted_f0(
    source: Streams, pitch: Tensor, voicing: Tensor, target: Pitch, strength: float
) -> Tensor:
    """(N,) Hz: each recording's melody, moved from its own range to the target's."""
    f0 = source.batch("f0")
    voiced = torch.lerp((f0.values > 0).float(), voicing, min(strength, 1)) > _VOICED
    sure = voiced & (f0.values > 0)
    own = bridged(f0.like(f0.values * sure), math.exp(target.mean)).log()
    weight = sure + 1e-6
    melody = f0.like(own).centred(weight)
    count = f0.like(weight).mean() * f0.sizes
    variance = melody.variance(weight) * count + target.deviation**2 * _TRUSTED_FRAMES
    contour = melody.values * (variance / (count + _TRUSTED_FRAMES)).rsqrt()[f0.owner]
    contour = contour.clamp(-_WIDEST, _WIDEST).lerp(pitch, _PREDICTED_PITCH)
    return own.lerp(target.hertz(contour).log(), strength).exp() * voiced
