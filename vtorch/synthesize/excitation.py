"""What drives the MLSA filter: a tape of unit power at every frequency, from `f0` (N,) Hz."""

import torch
from torch import Tensor

from vtorch.analysis.f0 import bridged
from vtorch.analysis.waveform import fir_filter
from vtorch.analysis.waves import Waves
from vtorch.runtime import generator

_CROSSOVER_HZ = 3600.0  # in voiced frames, noise takes over from the pulses around here
_CROSSOVER_WIDTH_HZ = 750.0
_DELAY_SECONDS_PER_HZ = 2.5e-3 / 4000  # draws each pulse out, as the glottis does


def pulses_or_noise(f0: Tensor, waves: Waves) -> Tensor:
    """The paper's: pulses between two voiced frames, and white noise elsewhere."""
    return torch.where(voicing(f0, waves) == 1, pulses(*cycle(f0, waves), waves), noise(waves))


def pulses_and_noise(f0: Tensor, waves: Waves) -> Tensor:
    """Voiced frames are periodic at low frequencies and noisy at high ones, as a voice is."""
    taps = 4 * waves.grid.hop + 1
    hertz = torch.fft.rfftfreq(taps, 1 / waves.grid.rate, device=f0.device)
    noisy = torch.sigmoid((hertz - _CROSSOVER_HZ) / _CROSSOVER_WIDTH_HZ)
    low = torch.polar((1 - noisy).sqrt(), -torch.pi * _DELAY_SECONDS_PER_HZ * hertz.square())
    low, high = torch.fft.irfft(low, taps), torch.fft.irfft(noisy.sqrt(), taps)
    hiss = noise(waves)
    voice = fir_filter(pulses(*cycle(f0, waves), waves), torch.fft.fftshift(low))
    voice += fir_filter(hiss, torch.fft.fftshift(high))
    return hiss.lerp_(voice, voicing(f0, waves))


def voicing(f0: Tensor, waves: Waves) -> Tensor:
    """(L,) 1 in voiced frames and 0 in others, fading between them."""
    return _per_sample((f0 > 0).float(), waves).flatten()


def cycle(f0: Tensor, waves: Waves) -> tuple[Tensor, Tensor]:
    """(L,) each: the phase in cycles, with a pulse at every whole one, and its step in a sample."""
    step = _per_sample(bridged(waves.frames.like(f0), 100.0) / waves.grid.rate, waves)
    phase = step.cumsum(1)
    before = phase[:, -1].cumsum(0, dtype=torch.float64) - phase[:, -1]
    phase += (before - before[_first_hop(waves)]).remainder_(1).float()[:, None]
    return phase.frac_().sub_(0.5).flatten(), step.flatten()


def pulses(phase: Tensor, step: Tensor, waves: Waves) -> Tensor:
    """(L,) with silence between the recordings."""
    return waves.like(pulse_train(phase, step)).tape


def pulse_train(phase: Tensor, step: Tensor) -> Tensor:
    """All harmonics under the Nyquist frequency. Pulses on whole samples would jitter."""
    angle = (phase - phase.round()).mul_(torch.pi)
    angle = angle.where(angle != 0, 1e-9)
    terms = (0.5 / step).ceil_().mul_(2).sub_(1)
    return (terms.mul_(angle).sin_() / angle.sin()).sub_(1).mul_(step.sqrt())


def noise(waves: Waves) -> Tensor:
    """The same from each recording's start, so that none depends on its neighbours."""
    hops, device = 16 * (max(waves.frames.lengths) // 16 + 2), waves.tape.device
    draws = generator(torch.initial_seed(), "excitation")
    store = torch.randn(hops, waves.grid.hop, generator=draws, device="cpu").to(device)
    hop = torch.arange(len(waves.frame_of_hop), device=device) - _first_hop(waves)
    return waves.like(store[hop.clamp(0, hops - 1)].flatten()).tape


def _first_hop(waves: Waves) -> Tensor:
    """(L / hop,) that of each hop's recording."""
    frames = waves.frames
    return frames.values[frames.starts][frames.owner[waves.frame_of_hop]]


def _per_sample(values: Tensor, waves: Waves) -> Tensor:
    """(L / hop, hop) straight lines between the frames' values."""
    held = values[waves.frame_of_hop, None]
    along = torch.arange(waves.grid.hop, device=values.device) / waves.grid.hop
    return torch.lerp(held, held.roll(-1, 0), along)
