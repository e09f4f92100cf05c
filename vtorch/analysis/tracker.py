"""vtorch's own F0 tracker, which treats all recordings at once and knows nothing of the speaker.

Every 10 ms, the peaks of the normalised cross-correlation are the candidates, as in RAPT (Talkin,
1995). A comb of prime harmonics, as in SWIPE' (Camacho, 2007), tells a period from its multiples.
The Viterbi path through the candidates and an unvoiced state is the track.
"""

from functools import cache

import torch
from torch import Tensor
from torch.fft import irfft, rfft
from torch.nn.functional import normalize, pad

from vtorch.analysis.viterbi import best_path
from vtorch.analysis.waveform import resample
from vtorch.analysis.waves import Waves
from vtorch.batch import Batch
from vtorch.runtime import chunks

_ALL_VOICES_HZ = (48.0, 1050.0)

# Lengths are in samples at 20 to a hop, which is about 4 kHz. A step is two hops.
_HOP, _WINDOW, _LONGEST_LAG = 20, 81, 104
_SPAN = _WINDOW - 1 + 2 * _LONGEST_LAG
_CANDIDATES = 5
_LOW, _HIGH, _TILT = 50, 1400, 500

# Scores are in units of correlation.
_COMB_WEIGHT = 0.5
_OCTAVE_BONUS = 0.02
_UNVOICED_SCORE = 0.75
_JUMP_COST = 1.0
_VOICING_COST = 0.4
_FAINT_COST = 0.05
_DECAY_COST = 0.02
_DECAY_DB = 15
_OVER_FLOOR_DB = 10
_NEVER_FAINT_DB = 28


def track_f0(waves: Waves, limits: tuple[float, float] | None = None) -> Tensor:
    """(N,) Hz for each of `waves.frames`, 0 if unvoiced, and within `limits` if they are given."""
    frames, device = waves.frames, waves.tape.device
    if not len(frames.values):
        return waves.tape.new_zeros(0)
    low, high = limits or _ALL_VOICES_HZ
    rate = _HOP / waves.grid.frame_seconds

    # Steps count from each recording's start, so that its place on the tape doesn't matter.
    counts = tuple(length // 2 + 1 for length in frames.lengths)
    steps = Batch(torch.arange(sum(counts), device=device), counts)
    starts = torch.tensor(waves.starts, device=device)
    hops = 2 * steps.values + (starts - 2 * steps.starts)[steps.owner]

    band, window, _, _, _ = _tables(device)
    tape = _filtered(resample(waves.tape, waves.grid.hop, _HOP, width=6), band)
    amplitude = _filtered(tape.square(), window).sqrt_()
    found = [
        _candidates(tape, amplitude, _HOP * hops[rows], rate / high, rate / low)
        for rows in chunks(len(hops), 4 * _SPAN, device)
    ]
    periods, scores = (torch.cat(parts) for parts in zip(*found, strict=True))
    level = steps.like(20 * amplitude[_HOP * hops].add(1e-12).log10())
    f0 = _best_track((rate / periods).clamp(low, high), scores, _unvoiced_score(level))

    half_steps = frames.values + (2 * steps.starts - starts)[frames.owner]
    before, after = f0[half_steps // 2], f0[(half_steps + 1) // 2]
    return torch.where(before * after > 0, (before * after).sqrt(), before + after)


@cache
def _tables(device: torch.device) -> tuple[Tensor, ...]:
    taper = torch.hann_window(161, periodic=False, device=device)
    hz = torch.linspace(0, 2000, 257, device=device)
    gain = (
        (1 + (_LOW / hz) ** 8) ** -0.5
        * (1 + (hz / _HIGH) ** 16) ** -0.5
        * (1 + (hz / _TILT) ** 2) ** -0.5
    )
    band = irfft(gain).roll(80)[:161] * taper
    window = torch.hann_window(_WINDOW + 2, periodic=False, device=device)[1:-1].sqrt()
    periods = torch.arange(6, 2 * _LONGEST_LAG - 3, device=device) / 2
    offsets = torch.arange(-_LONGEST_LAG, _LONGEST_LAG + 1, device=device)[:, None] - periods
    sinc = offsets.sinc() * (-(offsets / 4).square()).exp() * (offsets.abs() < 12)
    sinc = sinc[_LONGEST_LAG:] + pad(sinc[:_LONGEST_LAG].flip(0), (0, 0, 1, 0))
    harmonic = torch.arange(_SPAN // 2 + 1, device=device)[:, None] / _SPAN * periods
    comb = torch.zeros_like(harmonic)
    for prime in (1, 2, 3, 5, 7, 11, 13, 17, 19, 23):
        distance = (harmonic - prime).abs()
        comb += (2 * torch.pi * harmonic).cos() * ((distance < 0.25) / 2 + (distance < 0.75) / 2)
    comb *= harmonic.clamp_min(0.25).rsqrt()
    return band, window / window.sum(), periods, sinc, comb / comb.relu().norm(dim=0)


def _filtered(tape: Tensor, taps: Tensor) -> Tensor:
    """By symmetric taps. Unlike an FFT, a matrix leaks no rounding error into silence."""
    reach, block = len(taps) // 2, 2 * _HOP
    width = block + 2 * reach
    matrix = pad(taps, (block - 1, block - 1)).unfold(0, width, 1).flip(0)
    blocks = pad(tape, (reach, reach + block)).unfold(0, width, block)
    parts = [blocks[rows] @ matrix.T for rows in chunks(len(blocks), 4 * width, tape.device)]
    return torch.cat(parts).flatten()


def _candidates(
    tape: Tensor, amplitude: Tensor, centres: Tensor, shortest: float, longest: float
) -> tuple[Tensor, Tensor]:
    """(steps, candidates) each: periods in samples, and their scores."""
    _, window, periods, sinc, comb = _tables(tape.device)
    spans = tape.unfold(0, _SPAN, 1).index_select(0, centres - _SPAN // 2)
    middle = spans[:, _LONGEST_LAG:][:, :_WINDOW] * window
    products = irfft(rfft(spans) * rfft(middle, _SPAN).conj())[:, : 2 * _LONGEST_LAG + 1]
    sizes = amplitude.unfold(0, 2 * _LONGEST_LAG + 1, 1).index_select(0, centres - _LONGEST_LAG)
    products, sizes = (
        each[:, _LONGEST_LAG:] + each[:, : _LONGEST_LAG + 1].flip(1) for each in (products, sizes)
    )
    correlation = products / (sizes * sizes[:, :1] / 2 + 1e-24) @ sinc

    spectrum = rfft(spans * torch.hann_window(_SPAN, device=tape.device))
    loudness = normalize((spectrum.real.square() + spectrum.imag.square()).sqrt_().sqrt_())
    prior = _OCTAVE_BONUS * (20 / periods).log2()
    prior = prior.where((periods > shortest - 0.5) & (periods < longest + 0.5), -10)
    scores = (correlation + _COMB_WEIGHT * loudness @ comb + prior)[:, 1:-1]
    left, peak, right = correlation[:, :-2], correlation[:, 1:-1], correlation[:, 2:]
    scores, best = scores.where(peak > left.maximum(right), -10).topk(_CANDIDATES)
    left, peak, right = (each.gather(1, best) for each in (left, peak, right))
    shift = ((right - left) / (2 * (2 * peak - left - right)).clamp_min(1e-9)).clamp(-0.5, 0.5)
    return periods[best + 1] + shift / 2, scores + (right - left) * shift / 4


def _running_max(values: Batch, before: int, after: int) -> Tensor:
    """(N,) the most within some steps of each, in its own recording."""
    apart = values.values.double()
    rows = torch.arange(len(apart), device=apart.device) + (before + after) * values.owner
    spaced = apart.new_full((len(apart) + (before + after) * len(values.lengths),), -torch.inf)
    spaced[rows + before] = apart
    return spaced.unfold(0, before + after + 1, 1).amax(1)[rows].float()


def _unvoiced_score(level: Batch) -> Tensor:
    """(steps,) higher where the level (dB) is that of the background, or of a dying echo."""
    lasting = -_running_max(level.like(-level.values), 3, 3)
    loud = torch.segment_reduce(lasting, "max", lengths=level.sizes, unsafe=True)[level.owner]
    floor = -_running_max(level.like(-_running_max(level, 3, 3)), 100, 100)
    faint = (floor + _OVER_FLOOR_DB).clamp(loud - 70, loud - _NEVER_FAINT_DB) - level.values
    decay = _running_max(level.like(lasting), 15, 0) - _DECAY_DB - level.values
    return level.like(_UNVOICED_SCORE + _FAINT_COST * faint.relu() + _DECAY_COST * decay.relu())


def _best_track(f0: Tensor, scores: Tensor, unvoiced: Batch) -> Tensor:
    """(steps,) Hz, chosen from (steps, candidates)."""
    octaves = f0.log2()
    jumps = (octaves.roll(1, 0)[:, :, None] - octaves[:, None]).abs()
    costs = pad(_JUMP_COST * jumps, (1, 0, 1, 0), value=_VOICING_COST)
    costs[:, 0, 0] = 0
    costs.index_fill_(0, unvoiced.starts, 0)
    scores = torch.cat([unvoiced.values[:, None], scores], 1)
    path = best_path((scores[:, None] - costs).double())[1:]
    return pad(f0, (1, 0)).gather(1, path[:, None])[:, 0]
