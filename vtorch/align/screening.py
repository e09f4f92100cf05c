"""Noticing pairs that are not the same sentence.

Two readings of a sentence match far better than either matches a decoy: another pair's recording,
played backwards in case it has the same words. The speakers are compared along the directions in
which they move together.
"""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import normalize

from vtorch.align.dtw import Paths, dtw
from vtorch.analysis.streams import Streams
from vtorch.batch import Batch

_WORST_MEDIAN = 0.84
_WORST_PAIR = 0.95
_ABOVE_MEDIAN = 0.3
_FEWEST_PAIRS = 4  # fewer don't show how the speakers move together
_POOLED_FRAMES = 4
_SHORTEST_SKETCH = 40
_QUIETEST = 0.003  # of the speech level
_DIRECTIONS = 20


@dataclass(frozen=True)
class Screening:
    wrong: list[int]  # pairs that are not the same sentence
    unchecked: list[int]  # pairs that could not be judged


def screen(source: Streams, target: Streams) -> Screening:
    """Judge each pair of recordings, from their "mcep", "power", "periodicity" and "level"."""
    xs, ys = _sketches(source).split(), _sketches(target).split()
    pairs = range(len(xs))
    judged = [i for i in pairs if min(len(xs[i]), len(ys[i])) >= _SHORTEST_SKETCH]
    if len(judged) < _FEWEST_PAIRS:
        return Screening([], list(pairs))
    xs, ys = [xs[i] for i in judged], [ys[i] for i in judged]
    x, y = Batch.of(xs * 2).with_deltas(), Batch.of(ys + [y.flip(0) for y in ys]).with_deltas()
    paths = dtw(x.like(normalize(x.values)), y.like(normalize(y.values)))
    x_axes, y_axes = _shared_axes(x.values[paths.source], y.values[paths.target])
    x, y = x.like(normalize(x.values @ x_axes)), y.like(normalize(y.values @ y_axes))
    forward, backward = _cost(dtw(x, y), x, y).chunk(2)
    ratios = (forward / backward.clamp_min(1e-6)).tolist()
    median = sorted(ratios)[(len(ratios) - 1) // 2]
    worst = _WORST_MEDIAN if median > _WORST_MEDIAN else min(median + _ABOVE_MEDIAN, _WORST_PAIR)
    wrong = [index for index, ratio in zip(judged, ratios, strict=True) if ratio > worst]
    return Screening(wrong, sorted(set(pairs) - set(judged)))


def _sketches(streams: Streams) -> Batch:
    """(N / 4, 14) the broad spectrum, loudness and periodicity of the speech, less their means."""
    power = streams.batch("power")
    loud = power.values >= _QUIETEST * streams["level"]
    loud[power.starts] |= power.like(loud.float()).mean() == 0  # silence keeps one frame
    rows = power.like(loud).rows_where()
    loudness = power.values.clamp_min(1e-20).log() / 8
    frames = torch.column_stack([streams["mcep"][:, 1:13], loudness, streams["periodicity"]])
    lengths = tuple(-(-length // _POOLED_FRAMES) for length in rows.lengths)
    place = torch.arange(len(rows.values), device=streams.device) - rows.starts[rows.owner]
    pools = rows.neighbours(range(_POOLED_FRAMES), (place % _POOLED_FRAMES == 0).nonzero()[:, 0])
    return Batch(frames[rows.values[pools]].mean(1), lengths).centred()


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
