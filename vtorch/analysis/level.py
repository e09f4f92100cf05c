"""How loud the speech is around each frame, and which frames are speech. Powers are (N,)."""

from itertools import pairwise

import torch
from torch import Tensor

from vtorch.analysis.streams import Streams
from vtorch.batch import Batch

SILENT = 1e-20  # the least power
_SPEECH = 0.01  # -20 dB
_DIGITAL_SILENCE = 1e-7  # of the speech level
_KNOCK_FRAMES = 50
_PAUSE_FRAMES = 50  # unvoiced, between two phrases
_LEAST_VOICED_FRAMES = 50  # of a phrase whose level can be told
_USUAL_DB, _APART_DB = 6.0, 10.0  # from the recording's level


def speech_power(power: Batch) -> Tensor:
    """(B,) the mean power of each sequence's frames that are within 20 dB of that very mean."""
    # Start among the loud frames, above any noisy pauses but under any brief knock.
    loudest = power.values.argsort(descending=True, stable=True)
    loudest = loudest[power.owner[loudest].argsort(stable=True)]
    level = power.values[loudest[power.starts + (power.sizes // 10).clamp_max(_KNOCK_FRAMES - 1)]]
    for _ in range(4):
        level = power.mean(power.values >= _SPEECH * level[power.owner])
    return level.clamp_min(SILENT)


def phrase_levels(power: Batch, f0: Tensor, level: Tensor) -> Tensor:
    """(N,) each recording's `level` (B,), or a phrase's own where it is much quieter or louder."""
    before, after = power.like(f0 > 0).true_on_either_side()
    row = torch.arange(len(f0), device=f0.device)
    mid_pause = (after - before > _PAUSE_FRAMES) & (row == (before + after) // 2)
    starts = mid_pause.index_fill_(0, power.starts, True).nonzero()[:, 0].tolist()
    phrases = Batch(power.values, tuple(b - a for a, b in pairwise([*starts, len(f0)])))
    usual = level[power.owner[phrases.starts]]
    ratio = speech_power(phrases) / usual
    apart = ((10 * ratio.log10().abs() - _USUAL_DB) / (_APART_DB - _USUAL_DB)).clamp(0, 1)
    spoken = phrases.like((f0 > 0).float()).mean() * phrases.sizes >= _LEAST_VOICED_FRAMES
    return (usual * ratio ** (apart * spoken))[phrases.owner]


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
