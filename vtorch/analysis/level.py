"""How loud the speech is around each frame, and which frames are speech. Powers are (N,)."""

from itertools import pairwise

import torch
from torch import Tensor

from vtorch.analysis.streams import Streams
from vtorch.batch import Batch

SILENT = 1e-20  # the least power
_SPEECH = 0.01  # -20 dB
_DIGITAL_SILENCE = 1e-7  # of the speech level
_TRANSIENT_FRAMES = 50
_LULL = 0.5  # of the speech level; every second of ordinary speech rises above it
_EDGE_FRAMES = 90  # in which a loud phrase dies away
_LEAST_VOICED_FRAMES = 50  # of a phrase whose level can be estimated
_USUAL_DB, _APART_DB = 8.0, 12.0  # from the recording's level
_POOR_ROOM = 0.3  # of the enhancer's degradation


def speech_power(power: Batch) -> Tensor:
    """(B,) the mean power of each sequence's frames that are within 20 dB of that very mean."""
    # Start among the loud frames, above any noisy pauses but under any brief transient.
    rank = (power.sizes // 10).clamp_max(_TRANSIENT_FRAMES - 1)
    level = power.values[power.order(descending=True)[power.starts + rank]]
    for _ in range(4):
        level = power.mean(power.values >= _SPEECH * level[power.owner])
    return level.clamp_min(SILENT)


def phrase_levels(power: Batch, f0: Tensor, level: Tensor) -> Tensor:
    """(N,) each recording's `level` (B,), or a phrase's own where it is much quieter or louder."""
    phrases, levels = power, level[power.owner]
    for _ in range(2):  # a phrase that is quiet beside a shout may hold a still quieter one
        phrases = _split_at_pauses(phrases, levels)
        usual = levels[phrases.starts]
        ratio = speech_power(phrases) / usual
        apart = ((10 * ratio.log10().abs() - _USUAL_DB) / (_APART_DB - _USUAL_DB)).clamp(0, 1)
        spoken = phrases.like((f0 > 0).float()).mean() * phrases.sizes >= _LEAST_VOICED_FRAMES
        levels = (usual * ratio ** (apart * spoken))[phrases.owner]
    return levels


def _split_at_pauses(power: Batch, levels: Tensor) -> Batch:
    """The same frames, cut at the quietest moment near each end of a long lull."""
    loud = power.values >= _LULL * levels
    loud.index_fill_(0, torch.cat([power.starts, power.starts + power.sizes - 1]), True)
    before, after = power.like(loud).true_on_either_side()
    row = torch.arange(len(loud), device=loud.device)
    [lulls] = ((after - before > 2 * _EDGE_FRAMES) & (row == before + 1)).nonzero().T
    edges = torch.cat([lulls, after[lulls] - _EDGE_FRAMES])[:, None] + row[:_EDGE_FRAMES]
    cuts = edges.gather(1, power.values[edges].argmin(1, keepdim=True))[:, 0]
    # Where a lull reaches the end of its sequence, there is no boundary.
    first = power.starts[power.owner[lulls]]
    last = first + power.sizes[power.owner[lulls]] - 1
    cuts = cuts.where(torch.cat([before[lulls] > first, after[lulls] < last]), 0)
    starts = sorted({*torch.cat([power.starts, cuts]).tolist(), len(loud)})
    return Batch(power.values, tuple(stop - start for start, stop in pairwise(starts)))


def speech(streams: Streams) -> Tensor:
    """(N,) the paper's rule: frames within 20 dB of their recording's mean power."""
    power = streams.batch("power")
    return power.values >= _SPEECH * power.mean(audible(streams))[power.owner]


def active(streams: Streams) -> Tensor:
    """(N,) frames within 20 dB of the speech level, however long the pauses are."""
    return streams["power"] >= _SPEECH * streams["level"]


def audible(streams: Streams) -> Tensor:
    """(N,) frames that are not digital silence."""
    return streams["power"] >= _DIGITAL_SILENCE * streams["level"]


def in_room(streams: Streams) -> Tensor:
    """(N,) from 0 for clean input, to 1 where a room has left it less sure than a prediction."""
    if "degradation" not in streams:
        return torch.zeros(sum(streams.lengths), device=streams.device)
    return (streams["degradation"] / _POOR_ROOM).clamp_max(1)
