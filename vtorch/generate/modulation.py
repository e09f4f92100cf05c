"""A modulation spectrum post-filter, after Takamichi et al. (2014).

Restoring the variance leaves a trajectory's quick movements too weak. So it is split into octaves
of modulation frequency, and each coefficient is amplified in each to the target's own level.
"""

import torch
from torch import Tensor

from vtorch.batch import Batch
from vtorch.generate.mlpg import smooth

# Tuned on held-out training sentences of VCC 2016. The target's quickest movements are partly the
# analysis's own noise, so they are not restored in full.
_MOST_GAIN = 2.5
_STRIDES = (1, 2), (4,), (8,)  # of the smoothing under each band: at 24, 12 and 6 Hz


def modulation_gains(converted: Batch, speech: Tensor, target: Batch, spoken: Tensor) -> Tensor:
    """(bands, D) from the frames of each where `speech` and `spoken` (N,) are true.

    `converted` is centred. Its slowest band gives up the variance that the others gain.
    """
    bands, wanted = _bands(converted)[:, speech], _bands(target)[:-1, spoken].square().mean(1)
    gains = (wanted / bands[:-1].square().mean(1).clamp_min(1e-20)).sqrt().clamp(1, _MOST_GAIN)
    quick, slow = (gains[:, None] * bands[:-1]).sum(0), bands[-1]
    a, b = slow.square().mean(0).clamp_min(1e-20), (quick * slow).mean(0)
    c = quick.square().mean(0) - bands.sum(0).square().mean(0)
    root = ((b * b - a * c).clamp_min(0).sqrt() - b) / a  # of a x^2 + 2 b x + c = 0
    return torch.cat([gains, root.clamp(0.5, 1)[None]])


def post_filtered(centred: Batch, gains: Tensor) -> Tensor:
    """(N, D)"""
    return (gains[:, None] * _bands(centred)).sum(0)


def slow_part(trajectory: Batch) -> Tensor:
    """(N, D) what lies under 12 Hz."""
    return _bands(trajectory)[2:].sum(0)


def _bands(trajectory: Batch) -> Tensor:
    """(bands, N, D) an undecimated wavelet transform, from the quickest down. They sum to it."""
    levels = [trajectory.values]
    for strides in _STRIDES:
        for stride in strides:
            trajectory = smooth(trajectory, stride)
        levels.append(trajectory.values)
    return -torch.stack([*levels, torch.zeros_like(levels[0])]).diff(dim=0)
