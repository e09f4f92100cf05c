"""The likeliest values of F0 at given moments, with a score for each.

They are peaks of the normalised cross-correlation, as in RAPT (Talkin, 1995). A comb of the first
and the prime harmonics, as in SWIPE' (Camacho, 2007), tells a period from its multiples.
"""

from functools import cache

import torch
from torch import Tensor
from torch.fft import irfft, rfft
from torch.nn.functional import normalize, pad

from vtorch.analysis.waveform import resample
from vtorch.analysis.waves import Waves
from vtorch.runtime import chunks

# Lengths and periods are in samples at 20 to a hop, which is about 4 kHz.
_HOP, _WINDOW, _LONGEST_LAG = 20, 81, 104
_SPAN = _WINDOW - 1 + 2 * _LONGEST_LAG
_PERIODS, _CANDIDATES = 144, 4
_COMB_WEIGHT = 0.5
_RULED_OUT = -10.0
_LOW_HZ, _TILT_HZ, _HIGH_HZ = 70, 150, 1300  # the band falls by 6 dB an octave from the second


def candidates(
    waves: Waves, hops: Tensor, limits: tuple[float, float]
) -> tuple[Tensor, Tensor, Tensor]:
    """At some hops (S,) of the tape: F0 in Hz and scores, (S, K) best first, and (S,) dB."""
    band, window = _filters(hops.device)
    tape = _filtered(resample(waves.tape, waves.grid.hop, _HOP, width=4), band)
    amplitude = _filtered(tape.square(), window).sqrt_()
    rate, (low, high) = _HOP / waves.grid.frame_seconds, limits
    found = []
    for rows in chunks(len(hops), 4 * _SPAN, hops.device):
        centres = _HOP * hops[rows]
        spans = tape.unfold(0, _SPAN, 1).index_select(0, centres - _SPAN // 2)
        sizes = amplitude.unfold(0, 2 * _LONGEST_LAG + 1, 1).index_select(0, centres - _LONGEST_LAG)
        periods, scores = _peaks(spans, sizes, rate / high, rate / low)
        # The slope's power undoes the band's tilt, which favours hum.
        power = spans[:, _LONGEST_LAG:][:, : _WINDOW + 1].diff().square() @ window
        found.append((periods, scores, power))
    periods, scores, power = map(torch.cat, zip(*found, strict=True))
    return (rate / periods).clamp(low, high), scores, 10 * (power + 1e-24).log10()


@cache
def _filters(device: torch.device) -> tuple[Tensor, Tensor]:
    """The taps of a band-pass filter that favours the lowest harmonics, and of the window."""
    hz = torch.linspace(0, 2000, 257, device=device)
    edges = (1 + (_LOW_HZ / hz) ** 8) * (1 + (hz / _HIGH_HZ) ** 16)
    gain = (edges * (1 + (hz / _TILT_HZ) ** 2)).rsqrt()
    band = irfft(gain).roll(60)[:121] * torch.hann_window(121, periodic=False, device=device)
    window = torch.hann_window(_WINDOW, periodic=False, device=device)
    return band, window / window.sum()


def _filtered(tape: Tensor, taps: Tensor) -> Tensor:
    """By symmetric taps. Unlike an FFT, a matrix leaks no rounding error into silence."""
    reach, block = len(taps) // 2, 2 * _HOP
    width = block + 2 * reach
    matrix = pad(taps, (block - 1, block - 1)).unfold(0, width, 1).flip(0)
    blocks = pad(tape, (reach, reach + block)).unfold(0, width, block)
    parts = [blocks[rows] @ matrix.T for rows in chunks(len(blocks), 4 * width, tape.device)]
    return torch.cat(parts).flatten()


@cache
def _period_tables(device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
    """(P,) trial periods, (lags, P) weights that interpolate, (bins, P) combs."""
    periods = torch.linspace(3.4**0.5, (_LONGEST_LAG - 2) ** 0.5, _PERIODS, device=device).square()
    offsets = torch.arange(_LONGEST_LAG + 1, device=device)[:, None] - periods
    sinc = offsets.sinc() * (-(offsets / 2.5).square()).exp() * (offsets.abs() < 8)
    harmonic = torch.arange(_SPAN * 3 // 8, device=device)[:, None] / _SPAN * periods
    primes = torch.tensor([1, 2, 3, 5, 7, 11, 13, 17, 19, 23], device=device)
    distance = (harmonic[..., None] - primes).abs()
    teeth = ((distance < 0.25) / 2 + (distance < 0.75) / 2).sum(2)
    comb = teeth * (2 * torch.pi * harmonic).cos() * harmonic.clamp_min(0.25).rsqrt()
    # Over 330 Hz, a harmonic fills ever less of a tooth, and would lose to its subharmonics.
    boost = (12 / periods).clamp_min(1) ** 0.7
    return periods, sinc, comb * boost / comb.relu().norm(dim=0)


def _peaks(spans: Tensor, sizes: Tensor, shortest: float, longest: float) -> tuple[Tensor, Tensor]:
    """(S, K) periods and scores, from the samples and the amplitudes around each moment."""
    _, window = _filters(spans.device)
    periods, sinc, comb = _period_tables(spans.device)
    middle = spans[:, _LONGEST_LAG:][:, :_WINDOW] * window
    products = irfft(rfft(spans) * rfft(middle, _SPAN).conj())[:, : 2 * _LONGEST_LAG + 1]
    # Looking both a period back and a period on keeps the measure centred.
    products, sizes = (
        each[:, _LONGEST_LAG:] + each[:, : _LONGEST_LAG + 1].flip(1) for each in (products, sizes)
    )
    correlation = products / (sizes * sizes[:, :1] / 2 + 1e-24) @ sinc

    spectrum = rfft(spans * torch.hann_window(_SPAN, device=spans.device))[:, : len(comb)]
    loudness = normalize((spectrum.real.square() + spectrum.imag.square()).sqrt_().sqrt_())
    outside = (periods < 0.96 * shortest) | (periods > 1.04 * longest)
    scores = correlation.addmm(loudness, comb, alpha=_COMB_WEIGHT).add_(_RULED_OUT * outside)

    left, peak, right = correlation[:, :-2], correlation[:, 1:-1], correlation[:, 2:]
    scores, best = scores[:, 1:-1].where(peak > left.maximum(right), _RULED_OUT).topk(_CANDIDATES)
    # A parabola through three points gives each peak's place and height.
    left, peak, right = (each.gather(1, best) for each in (left, peak, right))
    shift = ((right - left) / (2 * (2 * peak - left - right)).clamp_min(1e-9)).clamp(-0.5, 0.5)
    spacing = (periods[2:] - periods[:-2]) / 2
    return periods[best + 1] + shift * spacing[best], scores + (right - left) * shift / 4
