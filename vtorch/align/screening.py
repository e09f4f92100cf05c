"""Finding pairs that are not the same sentence, by their DTW cost against a null distribution.

Two readings of a sentence align far better than the source does with a decoy: another pair's
target, of like length. The speakers are compared along their canonical correlation axes.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from vtorch.align.coarse import canonical_axes, pooled_speech
from vtorch.align.dtw import dtw
from vtorch.analysis.streams import Streams
from vtorch.batch import Batch

# A pair's cost over its decoys' is 0.1 to 0.6 for most real pairs, and about 1 for wrong ones.
_ALWAYS_RIGHT, _ALWAYS_WRONG, _ABOVE_QUARTILE = 0.65, 0.84, 0.41
_WORST_MEDIAN = 0.8
_FEWEST_PAIRS = 4  # to estimate canonical correlations
_MOST_PAIRS = 200  # compared at once
_SHORTEST_WORD, _SHORTEST_SENTENCE = 10, 40  # 0.2 and 0.8 s
_DELTA_WEIGHT = 3
_STEADY = 0.6  # the coarse features' change in 80 ms; speech has 1.1 or more


@dataclass(frozen=True)
class Screening:
    wrong: list[int]  # pairs that are not the same sentence
    unchecked: list[int]  # pairs that could not be checked: too short, silent or too few


def screen(source: Streams, target: Streams) -> Screening:
    """Check every pair, from the streams "mcep", "power", "periodicity" and "level"."""
    pairs = np.arange(len(source.lengths))
    ratios, words = np.empty(len(pairs)), np.empty(len(pairs), bool)
    for some in np.array_split(pairs, 1 + len(pairs) // _MOST_PAIRS):
        x, y = (pooled_speech(side.part(slice(some[0], some[-1] + 1))) for side in (source, target))
        ratios[some] = _cost_ratios(x, y)
        words[some] = np.maximum(x.lengths, y.lengths) < _SHORTEST_SENTENCE
    unchecked = np.isnan(ratios)
    if unchecked.all():
        return Screening([], pairs.tolist())
    quartile, median = np.nanpercentile(ratios, [25, 50])
    worst = _ALWAYS_RIGHT
    if median < _WORST_MEDIAN:
        worst = np.clip(quartile + _ABOVE_QUARTILE, _ALWAYS_RIGHT, _ALWAYS_WRONG)
        unchecked |= words  # single words show a wrong numbering only together
    return Screening(pairs[(ratios > worst) & ~unchecked].tolist(), pairs[unchecked].tolist())


def other_sentences(source: Streams, target: Streams) -> list[int]:
    """`screen`'s wrong pairs. If they are too few for it, each is its own decoy, played backwards.

    That needs no canonical axes, so it suits speech that is already in the target's voice.
    """
    if (count := len(source.lengths)) >= _FEWEST_PAIRS:
        return screen(source, target).wrong
    x, y, twice = pooled_speech(source), pooled_speech(target), [*range(count)] * 2
    sentences = np.minimum(x.lengths, y.lengths) >= _SHORTEST_SENTENCE
    moved = (y.values[y.neighbours([4])[:, 0]] - y.values).norm(dim=1)
    sentences &= (y.like(moved).mean() > _STEADY).cpu().numpy()  # a vowel is the same backwards
    x = _selected(x, twice, [False] * 2 * count)
    y = _selected(y, twice, [False] * count + [True] * count)
    own, decoy = _cost(x, y).view(2, -1).cpu().numpy()
    return np.flatnonzero(sentences & (own > _WORST_MEDIAN * decoy)).tolist()


def _cost_ratios(source: Batch, target: Batch) -> np.ndarray:
    """(B,) each pair's cost over that of decoys; NaN if it is too short or the pairs too few."""
    ratios = np.full(len(source.lengths), np.nan)
    long_enough = np.minimum(source.lengths, target.lengths) >= _SHORTEST_WORD
    pairs = sorted(np.flatnonzero(long_enough).tolist(), key=lambda pair: target.lengths[pair])
    if len(pairs) < _FEWEST_PAIRS:
        return ratios
    # Decoys are played backwards, since corpora repeat sentences.
    decoys, reverse = [*pairs[1:], pairs[-2]], [False] * len(pairs) + [True] * len(pairs)
    x = _selected(source, pairs * 2, [False] * len(reverse))
    y = _selected(target, pairs + decoys, reverse)
    # The axes are fitted to the decoys' paths too, or they would overfit the pairs.
    paths = dtw(x.like(normalize(x.values)), y.like(normalize(y.values)))
    x_axes, y_axes = canonical_axes(x.values[paths.source], y.values[paths.target])
    x, y = x.like(x.values @ x_axes), y.like(y.values @ y_axes)
    own, decoy = _cost(x, y).view(2, -1).cpu().numpy()
    usual = [np.median(decoy[max(0, rank - 4) : rank + 5]) for rank in range(len(pairs))]
    ratios[pairs] = 2 * own / (decoy + usual + 1e-6)
    return ratios


def _selected(every: Batch, chosen: list[int], backwards: list[bool]) -> Batch:
    """(N, 28) the chosen sequences and their deltas."""
    rows = Batch.counting([every.lengths[index] for index in chosen], every.values.device)
    which, turned = torch.tensor([chosen, backwards], device=rows.values.device)[:, rows.owner]
    place = torch.where(turned == 1, every.sizes[which] - 1 - rows.values, rows.values)
    taken = rows.like(every.values[every.starts[which] + place]).with_deltas()
    taken.values[:, every.values.shape[1] :] *= _DELTA_WEIGHT
    return taken


def _cost(x: Batch, y: Batch) -> Tensor:
    """(B,) the mean squared distance of unit vectors by DTW, raised by up to twice for warping."""
    x, y = x.like(normalize(x.values)), y.like(normalize(y.values))
    paths = dtw(x, y)
    steps, weight = paths.distances(x.values, y.values), paths.weight[:, None]
    squares = steps.like(steps.values.square() * weight).mean()[:, 0]
    mean_weight = steps.like(weight).mean()[:, 0]  # 2 for a diagonal path
    return squares / mean_weight * (3 - mean_weight)
