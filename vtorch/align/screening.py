"""Noticing pairs that are not the same sentence.

Two readings of a sentence match far better than they do with one played backwards; different
sentences don't. The speakers are compared along the directions in which they move together.
"""

import torch
from torch import Tensor
from torch.nn.functional import avg_pool1d, normalize

from vtorch.align.dtw import Paths, dtw
from vtorch.analysis.acoustics import Utterance
from vtorch.batch import Batch

# Forward cost over backward cost: 0.2 to 0.75 for most real pairs, and about 1 for wrong ones.
_WORST_MEDIAN = 0.84
_WORST_PAIR = 0.95
_ABOVE_MEDIAN = 0.3
_FEWEST_PAIRS = 4  # fewer don't show how the speakers move together
_POOLED_FRAMES = 4
_SHORTEST_SKETCH = 40  # 0.8 s; a word such as "aba" sounds the same backwards
_QUIETEST = 0.003  # of the speech level
_DIRECTIONS = 20


def not_parallel(source: list[Utterance], target: list[Utterance]) -> list[int]:
    """The indices of the pairs that are not one sentence said twice."""
    sketches = [(_sketch(x), _sketch(y)) for x, y in zip(source, target, strict=True)]
    judged = [
        index for index, pair in enumerate(sketches) if max(map(len, pair)) >= _SHORTEST_SKETCH
    ]
    if len(judged) < _FEWEST_PAIRS:
        return []
    xs, ys = ([sketches[index][side] for index in judged] for side in (0, 1))
    x, y = Batch.of(xs * 2).with_deltas(), Batch.of(ys + [y.flip(0) for y in ys]).with_deltas()
    # The axes are fitted to the backward paths too, or they would flatter any forward path.
    paths = dtw(x.like(normalize(x.values)), y.like(normalize(y.values)))
    x_axes, y_axes = _shared_axes(x.values[paths.source], y.values[paths.target])
    x, y = x.like(normalize(x.values @ x_axes)), y.like(normalize(y.values @ y_axes))
    forward, backward = _cost(dtw(x, y), x, y).chunk(2)
    ratios = (forward / backward.clamp_min(1e-6)).tolist()
    median = sorted(ratios)[(len(ratios) - 1) // 2]
    worst = _WORST_MEDIAN if median > _WORST_MEDIAN else min(median + _ABOVE_MEDIAN, _WORST_PAIR)
    return [index for index, ratio in zip(judged, ratios, strict=True) if ratio > worst]


def _sketch(utterance: Utterance) -> Tensor:
    """(T / 4, 14) the broad spectrum, loudness and periodicity of the speech, less their means."""
    loudness = utterance.power.clamp_min(1e-20).log() / 8
    frames = torch.cat([utterance.mcep[:, 1:13].T, loudness[None], utterance.periodicity[None]])
    loud = utterance.power >= _QUIETEST * utterance.level.minimum(utterance.power.max())
    sketch = avg_pool1d(frames[:, loud], _POOLED_FRAMES, ceil_mode=True).T
    return sketch - sketch.mean(0)


def _shared_axes(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """Canonical correlation analysis of matched rows; each axis is scaled by its correlation."""

    def whitening(rows: Tensor) -> Tensor:
        covariance = rows.T @ rows / len(rows)
        covariance.diagonal().add_(0.01 * covariance.diagonal().mean() + 1e-9)
        return torch.linalg.cholesky(covariance).inverse().T

    x_white, y_white = whitening(x), whitening(y)
    left, correlations, right = torch.linalg.svd(x_white.T @ (x.T @ y / len(x)) @ y_white)
    x_axes, y_axes = x_white @ left * correlations, y_white @ right.T * correlations
    return x_axes[:, :_DIRECTIONS], y_axes[:, :_DIRECTIONS]


def _cost(paths: Paths, x: Batch, y: Batch) -> Tensor:
    """(B,) the mean squared distance along each path."""
    steps, weight = paths.distances(x.values, y.values), paths.weight[:, None]
    return (steps.like(steps.values.square() * weight).mean() / steps.like(weight).mean())[:, 0]
