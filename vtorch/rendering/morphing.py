"""Spectral morphing by dynamic frequency warping, so that a continuum moves its formants.

Each frame's two envelopes are matched along frequency by one-dimensional optimal transport of their
peaks. Matched points are then interpolated in both frequency and level.
"""

import torch
from torch import Tensor

from vtorch.batch import Batch
from vtorch.runtime import chunks

_POINTS = 128
_TILT, _DETAIL, _SHARPNESS = 2, 30, 1.0
_SMOOTHING_FRAMES = 3


def morphed(source: Batch, target: Tensor, strength: float) -> Tensor:
    """(N, order) between two spectra, c1 upwards. Beyond the target, it extrapolates linearly."""
    if not 0 < strength < 1:
        return source.values.lerp(target, strength)
    device, width = target.device, target.shape[1]
    orders = torch.arange(1, width + 1, device=device)
    axis = (torch.arange(_POINTS, device=device) + 0.5) / _POINTS
    cosines = (torch.pi * orders[:, None] * axis).cos()
    lifter = _SHARPNESS * ((orders > _TILT) & (orders <= _DETAIL))
    ends = source.values, target
    peaks = [source.like(each * lifter).moving_average(*[_SMOOTHING_FRAMES] * 2) for each in ends]
    parts = []
    for rows in chunks(len(target), 8 * _POINTS, device):
        places = [_quantiles((each[rows] @ cosines).softmax(1), axis) for each in peaks]
        between = places[0].lerp(places[1], strength)
        # Where in each envelope the point at each frequency comes from.
        origins = (_interpolated(axis.expand_as(between), between, each) for each in places)
        first, second = (
            _interpolated(origin, axis.expand_as(origin), end[rows] @ cosines)
            for origin, end in zip(origins, ends, strict=True)
        )
        parts.append(first.lerp(second, strength) @ cosines.T * (2 / _POINTS))
    return torch.cat(parts)


def _quantiles(mass: Tensor, axis: Tensor) -> Tensor:
    """(T, P) the frequencies, from 0 to 1, under which each share `axis` (P,) of the mass lies."""
    return _interpolated(axis.expand_as(mass), mass.cumsum(1) - mass / 2, axis.expand_as(mass))


def _interpolated(wanted: Tensor, places: Tensor, values: Tensor) -> Tensor:
    """`numpy.interp` for each row."""
    right = torch.searchsorted(places.contiguous(), wanted.contiguous()).clamp(1, _POINTS - 1)
    low, high = places.gather(1, right - 1), places.gather(1, right)
    share = ((wanted - low) / (high - low).clamp_min(1e-9)).clamp(0, 1)
    return values.gather(1, right - 1).lerp(values.gather(1, right), share)
