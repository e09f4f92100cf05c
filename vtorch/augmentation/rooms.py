"""Augmentation by reverberation, a microphone's colouring and additive noise.

The impulse responses are Polack's statistical model: white noise that decays exponentially. Each
recording has a generator of its own, so its room doesn't depend on how the work is batched.
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import interpolate

from vtorch.analysis.waves import Waves
from vtorch.runtime import chunks

_RT60_SECONDS = 0.15, 0.8
_DIRECT_TO_REVERBERANT_DB = -1.0, 16.0
_PREDELAY_SECONDS = 0.002, 0.012
_SNR_DB = 6.0, 34.0
_NOISE_SLOPE_DB = -7.0, 1.0  # in an octave
_MICROPHONE_SLOPE_DB = -2.5, 2.5
_WITHOUT = 0.2  # share of the rooms with no reverberation, and of those with no noise
_RIPPLE_DB, _RIPPLES = 3.0, 9  # of microphones and of noise, at so many frequencies


def add_rooms(clean: Tensor, rate: int, draws: Sequence[torch.Generator]) -> Tensor:
    """Each of (B, samples) in a random room of its own, with the same timing and power."""
    length, device, taps = clean.shape[1], clean.device, round(_RT60_SECONDS[1] * rate)
    size = -(-(length + taps) // 4096) * 4096
    octaves = (torch.fft.rfftfreq(size, 1 / rate, device=device) + 100).div(1000).log2()

    def between(low: float, high: float) -> Tensor:
        rows = [torch.rand(1, generator=each, device="cpu") for each in draws]
        return (low + (high - low) * torch.stack(rows)).to(device)

    def normal(width: int) -> Tensor:
        rows = [torch.randn(width, generator=each, device="cpu") for each in draws]
        return torch.stack(rows).to(device)

    def colour(slopes: tuple[float, float]) -> Tensor:
        places = ((octaves - octaves[0]) / (octaves[-1] - octaves[0]) * 255).long()
        ripple = interpolate(normal(_RIPPLES)[None], 256, mode="linear")[0][:, places]
        return _amplitude(between(*slopes) * octaves + _RIPPLE_DB * ripple)

    times = torch.arange(taps, device=device) / rate
    tail = normal(taps) * _amplitude(-60 * times / between(*_RT60_SECONDS))
    tail *= times > between(*_PREDELAY_SECONDS)
    tail *= _amplitude(-between(*_DIRECT_TO_REVERBERANT_DB)) / tail.norm(dim=1, keepdim=True)
    tail *= between(0, 1) > _WITHOUT
    speech = torch.fft.rfft(clean, size) * (1 + torch.fft.rfft(tail, size))
    speech = _as_strong(torch.fft.irfft(speech * colour(_MICROPHONE_SLOPE_DB))[:, :length], clean)
    noise = torch.fft.irfft(torch.fft.rfft(normal(size)) * colour(_NOISE_SLOPE_DB))[:, :length]
    noise = (between(0, 1) > _WITHOUT) * _amplitude(-between(*_SNR_DB)) * _as_strong(noise, clean)
    return _as_strong(speech + noise, clean)


def in_rooms(waves: Waves, draws: Sequence[torch.Generator]) -> Waves:
    """The same for recordings of any lengths."""
    each, longest = waves.split(), max(waves.lengths)
    results: list[Tensor] = []
    for some in chunks(len(each), longest, waves.tape.device):
        # Noise is set against the speech, so a short recording is repeated and not padded.
        rows = [wave.repeat(-(-longest // len(wave)))[:longest] for wave in each[some]]
        results += add_rooms(torch.stack(rows), waves.grid.rate, draws[some])
    return Waves.of([wave[:n] for wave, n in zip(results, waves.lengths, strict=True)], waves.grid)


def _amplitude(decibels: Tensor) -> Tensor:
    return (decibels * 0.11513).exp()


def _as_strong(waves: Tensor, others: Tensor) -> Tensor:
    return waves * others.norm(dim=1, keepdim=True) / (waves.norm(dim=1, keepdim=True) + 1e-20)
