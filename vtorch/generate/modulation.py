"""The post-filter: of the modulation spectrum, after Takamichi et al. (2014), and of formants.

Restoring the variance leaves a trajectory's quick movements too weak. So it is split into octaves
of modulation frequency, and each coefficient is amplified in each to the target's own level.
"""

import torch
from torch import Tensor

from vtorch.analysis.grid import Grid
from vtorch.batch import Batch
from vtorch.generate.mlpg import smooth
from vtorch.part import Part

# Tuned on held-out training sentences of VCC 2016. The target's quickest movements are partly the
# analysis's own noise, so they are not restored in full.
_MOST_GAIN = 2.5
_STRIDES = (1, 2), (4,), (8,)  # of the smoothing under each band: at 24, 12 and 6 Hz
_LIFTER, _FIRST_LIFTERED, _LIFTER_RAMP = 0.3, 13, 8  # the fine coefficients' gain
_LOWEST_HZ, _STEEPNESS = 700.0, 6  # the first harmonics' balance is much of a speaker's identity


class PostFilter(Part):
    """It works on mel-cepstra from c1 upwards, less the target's mean."""

    gains: Tensor  # (bands, D)
    weighting: Tensor  # (D, D) keeps what lies above the lowest frequency

    def __init__(self, grid: Grid) -> None:
        super().__init__()
        self.grid = grid

    def fit(self, centred: Batch, speech: Tensor, target: Batch, spoken: Tensor) -> None:
        self.gains = modulation_gains(centred, speech, target, spoken)
        grid, device = self.grid, speech.device
        orders = torch.arange(1, grid.order + 1, device=device)
        self.gains *= 1 + _LIFTER * ((orders - _FIRST_LIFTERED) / _LIFTER_RAMP).clamp(0, 1)
        warped = self.gains.new_tensor(grid.warped_frequencies(4 * grid.fft_size))
        hertz = torch.linspace(0, grid.rate / 2, len(warped), device=device)
        kept = (1 + (_LOWEST_HZ / hertz) ** _STEEPNESS).reciprocal()
        cosines = (orders[:, None] * warped).cos()
        self.weighting = 2 / torch.pi * torch.trapezoid(cosines[:, None] * cosines * kept, warped)

    def forward(self, centred: Batch) -> Tensor:
        """(N, D)"""
        change = post_filtered(centred, self.gains) - centred.values
        return centred.values.addmm(change, self.weighting)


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
