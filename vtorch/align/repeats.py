"""Noticing pairs that say the same text as others.

Each speaker is compared with themself, for which stretching sentences to one length is alignment
enough. So all pairs are compared with all in one product.
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import normalize

from vtorch.align.sketches import sketches, whitening
from vtorch.analysis.streams import Streams
from vtorch.batch import spans

_PARTS, _SAMPLES = 32, 4  # of a sentence, and of each part
_FRAMES_AT_ONCE = 500_000
# The likeness of different sentences reaches 0.3, and that of repetitions is about 0.45.
_SAME_TEXT = 0.38
_ABOVE_CHANCE = 5.5  # deviations; single words are often alike by chance


def fingerprints(source: Streams, target: Streams) -> Tensor:
    """(B, 32, 28) each pair's course in both speakers, less what all pairs share; of norm 1."""
    return torch.cat([_fingerprints(source), _fingerprints(target)], 2) / 2**0.5


def _fingerprints(streams: Streams) -> Tensor:
    along = (torch.arange(_PARTS * _SAMPLES, device=streams.device) + 0.5) / (_PARTS * _SAMPLES)
    parts = []
    for span in spans(streams.lengths, _FRAMES_AT_ONCE):
        some = sketches(streams.part(span))
        rows = some.starts[:, None] + (some.sizes[:, None] * along).long()
        parts.append(some.values[rows].unflatten(1, (_PARTS, _SAMPLES)).mean(2))
    courses = torch.cat(parts)
    courses = (courses - courses.mean(0)) @ whitening(courses.flatten(0, 1))
    return normalize(courses.flatten(1)).view_as(courses)


def repeats(prints: Tensor, some: Sequence[int], others: Sequence[int]) -> dict[int, int]:
    """Those of `some` pairs that seem to repeat one of the `others`, and which; surest first."""
    ours, theirs = (prints[torch.tensor(side, device=prints.device)] for side in (some, others))
    likeness, nearest = (ours.flatten(1) @ theirs.flatten(1).T).max(1)
    chance = (ours.flip(1).flatten(1) @ theirs.flatten(1).T).square_().mean().sqrt()  # backwards
    margins = likeness - (_ABOVE_CHANCE * chance).clamp_min(_SAME_TEXT)
    ranked = sorted(zip(margins.tolist(), some, nearest.tolist(), strict=True), reverse=True)
    return {index: others[other] for margin, index, other in ranked if margin > 0}
