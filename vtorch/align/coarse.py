"""Coarse features at 20 ms steps, which depend more on the text than on the speaker."""

import torch
from torch import Tensor

from vtorch.analysis.streams import Streams
from vtorch.batch import Batch

QUIETEST = 0.003  # of the speech level
_POOLED_FRAMES = 4
_DIRECTIONS = 20
# Loudness, periodicity and the broadest shape of the spectrum are alike in very different voices.
_WEIGHTS = (0.5, 2, 1, 1, 1, *[0.5] * 9)


def coarse_features(streams: Streams) -> Tensor:
    """(N, 14) each frame's loudness, periodicity and broad spectrum."""
    loudness = streams["power"].clamp_min(1e-20).log()
    frames = torch.column_stack([loudness, streams["periodicity"], streams["mcep"][:, 1:13]])
    return frames.mul_(frames.new_tensor(_WEIGHTS))


def pooled_speech(streams: Streams) -> Batch:
    """(N / 4, 14) the coarse features of each recording's speech, less their mean."""
    power = streams.batch("power")
    loud = power.values >= QUIETEST * streams["level"]
    loud[power.starts] |= power.like(loud.float()).mean() == 0  # silence keeps one frame
    rows = power.like(loud).rows_where()
    steps = rows.every(_POOLED_FRAMES)
    pools = rows.values[rows.neighbours(range(_POOLED_FRAMES), steps.values)]
    return steps.like(coarse_features(streams)[pools].mean(1)).centred()


def whitening(rows: Tensor) -> Tensor:
    """(D, D) the axes along which `rows` (N, D) are uncorrelated and equally spread."""
    covariance = rows.T @ rows / len(rows)
    covariance.diagonal().add_(0.01 * covariance.diagonal().mean() + 1e-9)
    return torch.linalg.cholesky(covariance).inverse().T


def canonical_axes(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """Canonical correlation analysis of matched rows; each axis is scaled by its correlation."""
    x_white, y_white = whitening(x), whitening(y)
    left, correlations, right = torch.linalg.svd(x_white.T @ (x.T @ y / len(x)) @ y_white)
    x_axes, y_axes = x_white @ left * correlations, y_white @ right.T * correlations
    return x_axes[:, :_DIRECTIONS], y_axes[:, :_DIRECTIONS]
