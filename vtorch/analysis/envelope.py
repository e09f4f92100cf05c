"""Mel-cepstra of WORLD's spectral envelope (CheapTrick, Morise 2015), for all frames at once.

The window and the smoothing follow the pitch, so a high voice's harmonics leave no ripple.
pyworld computes the same, a frame at a time and on the CPU alone.
"""

from functools import cache

import torch
from torch import Tensor
from torch.nn.functional import pad

from vtorch.analysis.grid import Grid
from vtorch.analysis.mcep import warped_basis
from vtorch.analysis.waveform import periodogram
from vtorch.analysis.waves import Waves

_WINDOW_PERIODS = 3
_SMOOTHING = 2 / 3  # of F0
_RECOVERY = 0.3  # how much of what smoothing takes from the peaks is given back


def world_mcep(waves: Waves, f0: Tensor, floor: Tensor) -> Tensor:
    """(N, order + 1) given an F0 (N,) in Hz for every frame, unvoiced ones too.

    The power spectra are raised to at least `floor` (N,).
    """
    grid, size = waves.grid, 2 * waves.grid.fft_size
    cycles = (f0 / grid.rate).clamp_min(_WINDOW_PERIODS / (size - 3))  # in a sample
    to_cepstrum, to_mcep = _transforms(grid, f0.device)
    quefrencies = torch.arange(len(to_mcep), device=f0.device)
    parts = []
    for rows in waves.chunks(size):
        pitch = cycles[rows, None]
        lowest, highest = torch.stack(pitch.aminmax()).tolist()
        frames = waves.windows(2 * int(_WINDOW_PERIODS / 2 / lowest) + 3, rows)
        spectra = periodogram(_windowed(frames, pitch), grid, oversampling=2)
        power = _smoothed(spectra, size * pitch, int(size * highest) + 2)
        periods = pitch * quefrencies
        lifter = periods.sinc() * (1 + _RECOVERY - _RECOVERY * (2 * torch.pi * periods).cos())
        cepstra = power.clamp_min_(floor[rows, None]).log_() @ to_cepstrum
        parts.append(cepstra.mul_(lifter) @ to_mcep)
    return torch.cat(parts)


def _windowed(frames: Tensor, cycles: Tensor) -> Tensor:
    """Under Hann windows of three periods and unit energy, less their weighted means."""
    offsets = torch.arange(frames.shape[1], device=frames.device) - frames.shape[1] // 2
    angles = cycles * (2 * torch.pi / _WINDOW_PERIODS * offsets)
    window = angles.clamp_(-torch.pi, torch.pi).cos_().add_(1)
    windowed = frames.mul_(window.div_(window.norm(dim=1, keepdim=True)))
    mean = windowed.sum(1, keepdim=True) / window.sum(1, keepdim=True)
    return windowed.addcmul_(window, mean, value=-1)


def _smoothed(power: Tensor, f0_bins: Tensor, reach: int) -> Tensor:
    """(T, K // 2 + 1) moving averages of spectra (T, K) at every other bin. `f0_bins`: (T, 1)."""
    bins = power.shape[1]
    below = torch.arange(reach, device=power.device)
    # Nothing lies under the first harmonic, so it is mirrored about half of F0.
    power[:, :reach] += _at(power, (f0_bins - below).clamp_min(0), 1) * (below <= f0_bins)
    # Differences of running sums need double precision where the spectrum is weak.
    sums = pad(power, (reach, reach), "reflect").cumsum(1, dtype=torch.float64)
    width, count = _SMOOTHING * f0_bins, bins // 2 + 1
    high, low = (_at(sums, reach - 0.5 + side * width, count) for side in (0.5, -0.5))
    return high.sub_(low).float().div_(width)


def _at(rows: Tensor, first: Tensor, count: int) -> Tensor:
    """Each row's values at `count` places, two apart, from its fractional place `first`."""
    index = first.long() + 2 * torch.arange(count, device=rows.device)
    return rows.gather(1, index).lerp_(rows[:, 1:].gather(1, index), first.frac().to(rows.dtype))


@cache
def _transforms(grid: Grid, device: torch.device) -> tuple[Tensor, Tensor]:
    """(K, Q) log power to the cepstra that a mel-cepstrum depends on; (Q, order + 1) on to it."""
    basis = warped_basis(grid, grid.fft_size, device)
    bins = torch.arange(len(basis.bin_weights), device=device)
    quefrencies = bins[: round(1.5 * grid.order * (1 + grid.alpha) / (1 - grid.alpha))]
    cosines = (2 * torch.pi / grid.fft_size * (bins.outer(quefrencies) % grid.fft_size)).cos()
    to_cepstrum = basis.bin_weights[:, None] * cosines * torch.where(quefrencies > 0, 1, 0.5)
    return to_cepstrum, cosines.T @ basis.projection
