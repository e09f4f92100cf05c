"""vtorch's own F0 tracker, which is batched and needs no F0 range for the speaker.

Every 10 ms, a step, `candidates` offers some periods. The track is the Viterbi path through them
and an unvoiced state, which gains where the sound is faint or its pitch is far from that around it.
"""

import math
from typing import Literal

import torch
from torch import Tensor
from torch.nn.functional import pad

from vtorch.analysis.candidates import candidates
from vtorch.analysis.viterbi import best_path
from vtorch.analysis.waves import Waves
from vtorch.batch import Batch

_ALL_VOICES_HZ = (48.0, 1050.0)

# Scores and costs are in units of correlation.
_UNVOICED_SCORE = 0.63
_VOICING_COST = 0.5  # for each start or end of voicing
_JUMP_COST = 0.8  # for each octave between steps
_RISE_COST = 0.04  # for each dB under the next step, whose voicing leaks into the window
_DIP_DB, _DIP_COST = 17, 0.05  # for each dB further under the nearest syllables
_BACKGROUND_DB, _BACKGROUND_COST = 8, 0.1  # for each dB closer to the noise floor
_BACKGROUND_RANGE_DB = (-70, -25)  # from the loudest sound; a steady sound above is a held note
_OUTLIER_OCTAVES, _OUTLIER_COST, _MOST_OUTLIER_COST = 0.7, 0.75, 0.45  # for each octave further


def track_f0(waves: Waves, limits: tuple[float, float] | None = None) -> Tensor:
    """(N,) Hz for each of `waves.frames`, 0 if unvoiced, and within `limits` if they are given."""
    frames, device = waves.frames, waves.tape.device
    # Steps count from each recording's start, so that its place on the tape doesn't matter.
    counts = tuple(length // 2 + 1 for length in frames.lengths)
    steps = Batch(torch.arange(sum(counts), device=device), counts)
    offsets = torch.tensor(waves.starts, device=device) - 2 * steps.starts
    hops = 2 * steps.values + offsets[steps.owner]

    f0, scores, level = candidates(waves, hops, limits or _ALL_VOICES_HZ)
    unvoiced = _UNVOICED_SCORE + _low_energy_cost(steps.like(level))
    unvoiced += _outlier_cost(steps.like(f0[:, 0]), scores[:, 0] - unvoiced)
    track = _best_track(f0, scores, steps.like(unvoiced))

    # A frame between two steps is voiced if both are.
    half_steps = frames.values - offsets[frames.owner]
    return (track[half_steps // 2] * track[(half_steps + 1) // 2]).sqrt()


def _running(kind: Literal["amax", "amin", "sum"], series: Batch, before: int, after: int) -> Batch:
    """(steps,) the most, least or sum over some steps around each, within its recording."""
    values, reach = series.values, before + after
    rows = torch.arange(len(values), device=values.device) + reach * series.owner
    nothing = {"amax": -math.inf, "amin": math.inf, "sum": 0}[kind]
    spaced = values.new_full((len(values) + reach * len(series.lengths),), nothing)
    spaced[before:][rows] = values
    return series.like(getattr(spaced.unfold(0, reach + 1, 1), kind)(1)[rows])


def _low_energy_cost(level: Batch) -> Tensor:
    """(steps,) from the level in dB: the cost of voicing before an onset, in a dip or in hum."""
    lasting = _running("amin", level, 2, 2)  # without clicks
    # From further off, only the quieter side counts, so that a quiet sentence is no dip.
    near, earlier, later = (
        _running("amax", lasting, *reach).values for reach in [(20, 20), (60, 0), (0, 60)]
    )
    dip = near.maximum(earlier.minimum(later)) - _DIP_DB - level.values

    loudest = torch.segment_reduce(lasting.values, "max", lengths=level.sizes, unsafe=True)
    least, most = (loudest[level.owner] + decibels for decibels in _BACKGROUND_RANGE_DB)
    floor = _running("amin", _running("amax", level, 3, 3), 100, 100).values
    buried = (floor + _BACKGROUND_DB).clamp(least, most) - level.values
    rise = _running("amax", level, 0, 1).values - level.values
    return _RISE_COST * rise + _DIP_COST * dip.relu() + _BACKGROUND_COST * buried.relu()


def _outlier_cost(f0: Batch, margin: Tensor) -> Tensor:
    """(steps,) the cost of voicing far from the pitch around it, as a fricative's resonance is.

    `margin`: by how much each step seems voiced. The cost is too small to silence a clear note.
    """
    octaves, weights = f0.values.log2(), margin.relu().square() + 1e-9
    total, weight = (
        _running("sum", f0.like(each), 60, 60).values for each in (weights * octaves, weights)
    )
    beyond = (octaves - total / weight).abs() - _OUTLIER_OCTAVES
    return (_OUTLIER_COST * beyond).clamp(0, _MOST_OUTLIER_COST)


def _best_track(f0: Tensor, scores: Tensor, unvoiced: Batch) -> Tensor:
    """(steps,) Hz, chosen from (steps, candidates). State 0 is unvoiced."""
    octaves = f0.log2()
    jumps = (octaves.roll(1, 0)[:, :, None] - octaves[:, None]).abs()
    costs = pad(_JUMP_COST * jumps, (1, 0, 1, 0), value=_VOICING_COST)
    costs[:, 0, 0] = 0
    costs.index_fill_(0, unvoiced.starts, 0)  # no recording follows from the one before
    scores = torch.cat([unvoiced.values[:, None], scores], 1)
    path = best_path((scores[:, None] - costs).double())[1:]
    return pad(f0, (1, 0)).gather(1, path[:, None])[:, 0]
