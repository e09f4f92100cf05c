"""Resampling, filtering and framing. A wave is (samples,) float32, at full scale 1."""

from fractions import Fraction
from functools import cache, lru_cache

import torch
import torchaudio
from torch import Tensor
from torch.nn.functional import pad

from vtorch.analysis.grid import Grid

_HIGHPASS_HZ = 70
_RESAMPLING_BLOCK = 2**20


@lru_cache(maxsize=8)
def _resampler(down: int, up: int, width: int, device: torch.device) -> torch.nn.Module:
    return torchaudio.transforms.Resample(
        down, up, "sinc_interp_kaiser", lowpass_filter_width=width, rolloff=1.0, beta=10.0
    ).to(device)


def resample(wave: Tensor, rate: int, new_rate: int, width: int = 128) -> Tensor:
    """The same duration at `new_rate`, a block at a time. A wider filter cuts off more sharply."""
    if rate == new_rate:
        return wave
    # The filter bank grows with the ratio's terms. All common ratios are kept exactly.
    up, down = Fraction(new_rate, rate).limit_denominator(2000).as_integer_ratio()
    resampler = _resampler(down, up, width, wave.device)
    result = wave.new_zeros(round(len(wave) * new_rate / rate))
    block, margin = _RESAMPLING_BLOCK // down * down, (4096 // down + 1) * down
    for start in range(0, len(wave), block):
        lead = min(start, margin)
        piece = resampler(wave[start - lead : start + block + margin])[lead * up // down :]
        place = result[start * up // down : (start + block) * up // down][: len(piece)]
        place.copy_(piece[: len(place)])
    return result


def windowed_sinc(cutoff: float, taps: int, window: Tensor) -> Tensor:
    """(taps,) a linear-phase low-pass filter; `cutoff` is a fraction of the Nyquist frequency."""
    offsets = torch.arange(taps, dtype=window.dtype, device=window.device) - (taps - 1) / 2
    return cutoff * torch.sinc(cutoff * offsets) * window


@cache
def _highpass_taps(rate: int, device: torch.device) -> Tensor:
    count = 2 * (rate // 20) + 1
    window = torch.hamming_window(count, periodic=False, dtype=torch.float64, device=device)
    taps = -windowed_sinc(2 * _HIGHPASS_HZ / rate, count, window)
    taps[count // 2] += 1
    return taps.float()


def highpass(wave: Tensor, rate: int) -> Tensor:
    """Remove what lies under 70 Hz, with no delay."""
    return fir_filter(wave, _highpass_taps(rate, wave.device))


def fir_filter(wave: Tensor, taps: Tensor) -> Tensor:
    """Filter by an odd number of taps, of which the middle one has no delay."""
    overlap = len(taps) - 1
    # Blocks of one size, whose convolution is a power of two long, share one fast FFT plan.
    block = max(4096, 8 << overlap.bit_length()) - 2 * overlap
    padded = pad(wave, (overlap // 2, overlap // 2 + -len(wave) % block))
    blocks = padded.unfold(0, block + overlap, block)
    return torchaudio.functional.fftconvolve(blocks, taps[None], "valid").flatten()[: len(wave)]


def windowed_frames(wave: Tensor, grid: Grid) -> Tensor:
    """(T, 5 hops) frames less their means, under a Blackman window of unit energy."""
    length = 5 * grid.hop
    window = torch.blackman_window(length, periodic=False, device=wave.device)
    frames = pad(wave, (length // 2, length)).unfold(0, length, grid.hop)[: grid.frames(len(wave))]
    return (frames - frames.mean(1, keepdim=True)).mul_(window / window.norm())


def periodogram(frames: Tensor, grid: Grid, oversampling: int = 1) -> Tensor:
    """(T, oversampling * fft_size/2 + 1) the power spectra of windowed frames."""
    spectrum = torch.fft.rfft(frames, oversampling * grid.fft_size)
    squares = torch.view_as_real(spectrum).square_()
    return squares[..., 0] + squares[..., 1]
