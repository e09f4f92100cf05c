"""Noticing a man's and a woman's recordings in one speaker's folder.

Emotion can raise one person's F0 by an octave, but hardly moves their formants. So the recordings
are split into two clusters, which are compared as in vocal tract length normalisation: by the
scaling of frequency that best matches their spectra. Like vocal tracts are not told apart.
"""

from collections.abc import Sequence
from itertools import compress

import numpy as np
import torch
from torch import Tensor

from vtorch.align.coarse import whitening
from vtorch.analysis.grid import Grid
from vtorch.analysis.level import active
from vtorch.analysis.streams import Streams
from vtorch.batch import Batch
from vtorch.checks.finding import Finding
from vtorch.checks.speech import decibels_at
from vtorch.corpus import Recording
from vtorch.corpus.names import some_of

_LEAST_FRAMES, _COMPARED_FRAMES, _AMPLE_FRAMES = 500, 1500, 4000  # voiced, in each cluster
_HERTZ = np.geomspace(500, 3400, 40)
# In VCC 2016, ARCTIC and STEM-E2VA, women's formants lie 12 to 22% above men's.
_SAME_TRACT, _SHORTER_TRACT = (0.96, 1.0, 1.04), (1.13, 1.17, 1.22, 1.27)
_LEAST_PITCH_RATIO = 1.15
# The gain of the shorter tract, times the frames. Subsets of STEM-E2VA's emotions reach 33.
_LEAST_EVIDENCE = 45


def check_one_speaker(
    name: str, recordings: Sequence[Recording], measured: Streams, grid: Grid
) -> list[Finding]:
    """A refusal, if `recordings`, whose streams are `measured`, are plainly of two people."""
    rows = measured.batch("f0").like(active(measured) & (measured["f0"] > 0)).rows_where()
    files = [each.audio.name for each, n in zip(recordings, rows.lengths, strict=True) if n]
    if len(files) < 2:
        return []
    mcep = Batch(measured["mcep"][rows.values], tuple(n for n in rows.lengths if n))
    log_f0 = measured["f0"][rows.values].log()
    for side in _splits(mcep):
        (low_hz, low), (high_hz, high) = sorted(
            ((log_f0[group[mcep.owner]].mean().exp().item(), group) for group in (side, ~side)),
            key=lambda cluster: cluster[0],
        )
        first, second = mcep.values[low[mcep.owner]], mcep.values[high[mcep.owner]]
        if high_hz > _LEAST_PITCH_RATIO * low_hz and _has_shorter_tract(second, first, grid):
            lower, higher = (some_of(list(compress(files, g.tolist())), 3) for g in (low, high))
            cause = (
                f"{name}: the recordings seem to be of two speakers, one with an F0 near "
                f"{low_hz:.0f} Hz ({lower}) and one near {high_hz:.0f} Hz ({higher})"
            )
            remedy = "Give each speaker a folder. If this is one person, set align.screen=false."
            return [Finding("two speakers", "refused", cause, remedy)]
    return []


def _splits(mcep: Batch) -> Tensor:
    """(2, B) bool: the mean spectra, split by Otsu's method along each of two principal axes."""
    detail = mcep.like(mcep.values[:, 3:25])  # vocal effort changes the first coefficients
    means = detail.mean() @ whitening(detail.centred().values)
    along = torch.linalg.svd(means - means.mean(0), full_matrices=False).U.T[:2]
    ordered = along.sort().values
    below = torch.arange(1, len(means), device=along.device)
    between = ordered.cumsum(1)[:, :-1].square() / (below * (len(means) - below))
    return along > ordered.gather(1, between.argmax(1, keepdim=True))


def _has_shorter_tract(one: Tensor, other: Tensor, grid: Grid) -> bool:
    """Of two sets of mel-cepstra (N, C). The fewer the frames, the clearer it must be."""
    frames = min(len(one), len(other), _AMPLE_FRAMES)
    if frames < _LEAST_FRAMES:
        return False
    same, shorter = (
        min(_mismatch(other, one, scale, grid) for scale in scales)
        for scales in (_SAME_TRACT, _SHORTER_TRACT)
    )
    return (1 - shorter / same) * frames > _LEAST_EVIDENCE


def _mismatch(first: Tensor, second: Tensor, scale: float, grid: Grid) -> float:
    """Of mel-cepstra (N, C), if the second's formants are `scale` times the first's.

    It is the distance from a frame to the nearest of the other set, over that to any.
    """
    cosines = np.cos(np.outer(np.arange(len(_HERTZ)) + 0.5, range(1, 13)) * np.pi / len(_HERTZ))
    cepstra = []
    for mcep, factor in (first, scale**-0.5), (second, scale**0.5):
        some = mcep[:: 1 + len(mcep) // _COMPARED_FRAMES]
        matrix = mcep.new_tensor(decibels_at(factor * _HERTZ, grid) @ cosines)
        cepstra.append((some - some.mean(0)) @ matrix)  # the mean holds the microphone's response
    apart = torch.cdist(cepstra[0], cepstra[1])
    return ((apart.amin(0).mean() + apart.amin(1).mean()) / apart.mean()).item()
