"""What drives the MLSA filter: (samples,) of unit power at every frequency, from `f0` (T,) Hz."""

import torch
from torch import Tensor

from vtorch.analysis.f0 import bridged
from vtorch.analysis.grid import Grid
from vtorch.analysis.waveform import fir_filter

_CROSSOVER_HZ = 3600.0  # in voiced frames, noise takes over from the pulses around here
_CROSSOVER_WIDTH_HZ = 750.0
_DELAY_SECONDS_PER_HZ = 2.5e-3 / 4000  # draws each pulse out, as the glottis does


def pulses_or_noise(f0: Tensor, samples: int, grid: Grid, draws: torch.Generator) -> Tensor:
    """The paper's: pulses between two voiced frames, and white noise elsewhere."""
    voiced = _per_sample((f0 > 0).float(), samples, grid) == 1
    return torch.where(voiced, _pulses(f0, samples, grid), _noise(samples, f0.device, draws))


def pulses_and_noise(f0: Tensor, samples: int, grid: Grid, draws: torch.Generator) -> Tensor:
    """Voiced frames are periodic at low frequencies and noisy at high ones, as a voice is."""
    taps = 4 * grid.hop + 1
    hertz = torch.fft.rfftfreq(taps, 1 / grid.rate, device=f0.device)
    noisy = torch.sigmoid((hertz - _CROSSOVER_HZ) / _CROSSOVER_WIDTH_HZ)
    low = torch.polar((1 - noisy).sqrt(), -torch.pi * _DELAY_SECONDS_PER_HZ * hertz.square())
    low, high = torch.fft.irfft(low, taps), torch.fft.irfft(noisy.sqrt(), taps)
    noise = _noise(samples, f0.device, draws)
    periodic = fir_filter(_pulses(f0, samples, grid), torch.fft.fftshift(low))
    voice = periodic + fir_filter(noise, torch.fft.fftshift(high))
    return torch.lerp(noise, voice, _per_sample((f0 > 0).float(), samples, grid))


def _pulses(f0: Tensor, samples: int, grid: Grid) -> Tensor:
    """All harmonics under the Nyquist frequency. Pulses on whole samples would jitter."""
    cycles = _per_sample(bridged(f0, 100.0) / grid.rate, samples, grid)
    phase = cycles.cumsum(0, dtype=torch.float64).frac_().float().sub_(0.5).mul_(torch.pi)
    phase = phase.where(phase != 0, 1e-9)
    terms = (0.5 / cycles).ceil_().mul_(2).sub_(1)
    return (terms.mul_(phase).sin_() / phase.sin()).sub_(1).mul_(cycles.sqrt())


def _noise(samples: int, device: torch.device, draws: torch.Generator) -> Tensor:
    return torch.randn(samples, generator=draws, device="cpu").to(device)


def _per_sample(values: Tensor, samples: int, grid: Grid) -> Tensor:
    """Straight lines between the frames' values."""
    held = torch.cat([values, values[-1:].expand(2)])
    along = torch.arange(grid.hop, device=values.device) / grid.hop
    return torch.lerp(held[:-1, None], held[1:, None], along).flatten()[:samples]
