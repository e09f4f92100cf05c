"""Recordings as they would be in other rooms, through other microphones, and in noise."""

import torch
from torch import Tensor
from torch.nn.functional import interpolate

from vtorch.analysis.waves import Waves
from vtorch.runtime import chunks

_REVERBERATION_SECONDS = 0.15, 0.8  # to fall by 60 dB
_DIRECT_DB = -1.0, 16.0  # above the reverberation
_FIRST_ECHO_SECONDS = 0.002, 0.012
_SPEECH_DB = 6.0, 34.0  # above the noise
_NOISE_SLOPE_DB = -7.0, 1.0  # in an octave
_MICROPHONE_SLOPE_DB = -2.5, 2.5
_WITHOUT = 0.2  # share of the rooms with no echo, and of those with no noise
_RIPPLE_DB, _RIPPLES = 3.0, 9  # of microphones and of noise, at so many frequencies


def spoil(clean: Tensor, rate: int, draws: torch.Generator) -> Tensor:
    """Each of (B, samples) in a random room of its own, with the same timing and power."""
    (count, length), device = clean.shape, clean.device
    echo_length = round(_REVERBERATION_SECONDS[1] * rate)
    size = -(-(length + echo_length) // 4096) * 4096
    octaves = (torch.fft.rfftfreq(size, 1 / rate, device=device) + 100).div(1000).log2()

    def between(low: float, high: float) -> Tensor:
        return (low + (high - low) * torch.rand(count, 1, generator=draws, device="cpu")).to(device)

    def sometimes() -> Tensor:
        return between(0, 1) > _WITHOUT

    def normal(width: int) -> Tensor:
        return torch.randn(count, width, generator=draws, device="cpu").to(device)

    def colour(slopes: tuple[float, float]) -> Tensor:
        places = ((octaves - octaves[0]) / (octaves[-1] - octaves[0]) * 255).long()
        ripple = interpolate(normal(_RIPPLES)[None], 256, mode="linear")[0][:, places]
        return _amplitude(between(*slopes) * octaves + _RIPPLE_DB * ripple)

    times = torch.arange(echo_length, device=device) / rate
    echo = normal(echo_length) * _amplitude(-60 * times / between(*_REVERBERATION_SECONDS))
    echo *= times > between(*_FIRST_ECHO_SECONDS)
    echo *= sometimes() * _amplitude(-between(*_DIRECT_DB)) / echo.norm(dim=1, keepdim=True)
    heard = torch.fft.rfft(clean, size) * (1 + torch.fft.rfft(echo, size))
    heard = _as_strong(torch.fft.irfft(heard * colour(_MICROPHONE_SLOPE_DB))[:, :length], clean)
    noise = torch.fft.irfft(torch.fft.rfft(normal(size)) * colour(_NOISE_SLOPE_DB))[:, :length]
    noise = sometimes() * _amplitude(-between(*_SPEECH_DB)) * _as_strong(noise, clean)
    return _as_strong(heard + noise, clean)


def spoiled(waves: Waves, draws: torch.Generator) -> Waves:
    """Each recording in a random room of its own."""
    each, longest = waves.split(), max(waves.lengths)
    results: list[Tensor] = []
    for some in chunks(len(each), longest, waves.tape.device):
        # Noise is set against the speech, so a short recording is repeated and not padded.
        rows = [wave.repeat(-(-longest // len(wave)))[:longest] for wave in each[some]]
        results += spoil(torch.stack(rows), waves.grid.rate, draws)
    return Waves.of([wave[:n] for wave, n in zip(results, waves.lengths, strict=True)], waves.grid)


def _amplitude(decibels: Tensor) -> Tensor:
    return (decibels * 0.11513).exp()


def _as_strong(waves: Tensor, others: Tensor) -> Tensor:
    return waves * others.norm(dim=1, keepdim=True) / (waves.norm(dim=1, keepdim=True) + 1e-20)
