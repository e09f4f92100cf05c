"""Resampling, filtering and framing. A wave is (samples,) float32, at full scale 1."""

from collections.abc import Sequence
from fractions import Fraction
from functools import cache, lru_cache
from itertools import accumulate

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from vtorch.analysis.grid import Grid
from vtorch.analysis.waves import Waves
from vtorch.errors import SettingsError
from vtorch.files.audio import Audio
from vtorch.runtime import chunk_bytes, chunks

_HIGHPASS_HZ = 70


@lru_cache(maxsize=8)
def _resampler(down: int, up: int, width: int, device: torch.device) -> torch.nn.Module:
    try:
        from torchaudio.transforms import Resample
    except (OSError, RuntimeError) as error:
        raise SettingsError(
            f"torchaudio can't be loaded beside torch {torch.__version__} ({error}). "
            "Install both from the same index, as the README shows."
        ) from error
    return Resample(
        down, up, "sinc_interp_kaiser", lowpass_filter_width=width, rolloff=1.0, beta=10.0
    ).to(device)


def _ratio(rate: int, new_rate: int) -> tuple[int, int]:
    """The filter bank grows with the ratio's terms. All common ratios are kept exactly."""
    return Fraction(new_rate, rate).limit_denominator(2000).as_integer_ratio()


def resample(wave: Tensor, rate: int, new_rate: int, width: int = 128) -> Tensor:
    """The same duration at `new_rate`, a block at a time. A wider filter cuts off more sharply."""
    if rate == new_rate:
        return wave
    up, down = _ratio(rate, new_rate)
    resampler = _resampler(down, up, width, wave.device)
    result = wave.new_zeros(round(len(wave) * new_rate / rate))
    block, margin = (chunk_bytes(wave.device) // 4 // down + 1) * down, (4096 // down + 1) * down
    for start in range(0, len(wave), block):
        lead = min(start, margin)
        piece = resampler(wave[start - lead : start + block + margin])[lead * up // down :]
        place = result[start * up // down : (start + block) * up // down][: len(piece)]
        place.copy_(piece[: len(place)])
    return result


def on_tape(recordings: Sequence[Audio], grid: Grid, device: torch.device) -> Waves:
    """The recordings on the device, at the grid's rate and with no DC offset."""
    waves = {}
    for rate in {audio.rate for audio in recordings}:
        # Those of one rate travel together, each starting on a whole sample of both rates.
        up, down = _ratio(rate, grid.rate)
        alike = {i: audio.samples for i, audio in enumerate(recordings) if audio.rate == rate}
        sizes = [((len(each) + rate // 10) // down + 1) * down for each in alike.values()]
        starts = list(accumulate(sizes, initial=0))
        joined = np.zeros(starts[-1], np.float32)
        for start, samples in zip(starts, alike.values(), strict=False):
            np.subtract(samples, samples.mean(), out=joined[start : start + len(samples)])
        resampled = resample(torch.as_tensor(joined, device=device), rate, grid.rate)
        for start, (index, samples) in zip(starts, alike.items(), strict=False):
            waves[index] = resampled[start * up // down :][: round(len(samples) * grid.rate / rate)]
    return Waves.of([waves[index] for index in range(len(recordings))], grid)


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


def highpass(waves: Waves) -> Waves:
    """Remove what lies under 70 Hz, with no delay."""
    return filter_each(waves, _highpass_taps(waves.grid.rate, waves.tape.device))


def filter_each(waves: Waves, taps: Tensor) -> Waves:
    """On the CPU, each recording has its own FFT blocks, so no other affects its rounding."""
    if waves.tape.device.type != "cpu":
        return waves.like(fir_filter(waves.tape, taps))
    return Waves.of([fir_filter(wave, taps) for wave in waves.split()], waves.grid)


def fir_filter(wave: Tensor, taps: Tensor) -> Tensor:
    """Filter by an odd number of taps, of which the middle one has no delay (overlap-save)."""
    overlap = len(taps) - 1
    size = max(4096, 4 << overlap.bit_length())
    padded = pad(wave, (overlap // 2, overlap // 2 + -len(wave) % (size - overlap)))
    blocks, response = padded.unfold(0, size, size - overlap), torch.fft.rfft(taps, size)
    result = wave.new_empty(len(blocks), size - overlap)
    for rows in chunks(len(blocks), 4 * size, wave.device):
        result[rows] = torch.fft.irfft(torch.fft.rfft(blocks[rows]).mul_(response))[:, overlap:]
    return result.flatten()[: len(wave)]


def windowed_frames(waves: Waves, rows: slice = slice(None)) -> Tensor:
    """(rows, 5 hops) frames less their means, under a Blackman window of unit energy."""
    frames = waves.windows(5 * waves.grid.hop, rows)
    window = torch.blackman_window(frames.shape[1], periodic=False, device=frames.device)
    return frames.sub_(frames.mean(1, keepdim=True)).mul_(window / window.norm())


def periodogram(frames: Tensor, grid: Grid, oversampling: int = 1) -> Tensor:
    """(T, oversampling * fft_size/2 + 1) the power spectra of windowed frames."""
    spectrum = torch.fft.rfft(frames, oversampling * grid.fft_size)
    squares = torch.view_as_real(spectrum).square_()
    return squares[..., 0] + squares[..., 1]
