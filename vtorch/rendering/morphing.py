"""Spectral morphing by dynamic frequency warping, so that a continuum moves its formants.

A smooth displacement along the mel axis takes each frame's formants to the target's. It is fitted
by Gauss-Newton steps, from coarse envelopes to fine ones, as in Lucas-Kanade image registration.
Both envelopes are warped to the wanted point before they are mixed.
"""

import torch
from torch import Tensor

from vtorch.batch import Batch

# Tuned on ARCTIC's and VCC 2016's training sentences, by Praat's formants.
_POINTS, _TERMS = 96, 6  # along the axis, and sines in the displacement
_TILT, _ORDERS = 2, (10, 16, 24)  # the cepstra that each step compares lie between these
_RIDGE = 1.0
_SMOOTHING_FRAMES = 4


def morphed(source: Batch, target: Tensor, strength: float) -> Tensor:
    """(N, order) between two spectra, c1 upwards. Beyond the target, it extrapolates linearly."""
    if not 0 < strength < 1:
        return source.values.lerp(target, strength)
    orders = torch.arange(1, target.shape[1] + 1, device=target.device)[:, None]
    axis = (torch.arange(_POINTS, device=target.device) + 0.5) * torch.pi / _POINTS
    cosines, sines = (orders * axis).cos(), (orders * axis).sin()
    basis, ends = sines[:_TERMS], (source.values, target)
    products = (basis[:, None] * basis).flatten(0, 1)
    ridge = _RIDGE * _POINTS * torch.diag(orders[:_TERMS, 0].float())

    terms = target.new_zeros(len(target), _TERMS)
    for order in _ORDERS:
        kept, half = slice(_TILT, order), terms @ basis / 2
        places = -half, half
        ours, theirs = (
            _displaced(x[:, kept] @ cosines[kept], d) for x, d in zip(ends, places, strict=True)
        )
        slope = torch.gradient((ours + theirs) / 2, spacing=torch.pi / _POINTS, dim=1)[0]
        # Neighbouring frames share their normal equations, so that the displacement is smooth.
        wanted = (2 * half * slope + ours - theirs) * slope
        sums = source.like(torch.cat([wanted @ basis.T, slope.square() @ products.T], 1))
        right, gram = sums.moving_average(*[_SMOOTHING_FRAMES] * 2).tensor_split([_TERMS], 1)
        terms = torch.linalg.solve(gram.unflatten(1, (_TERMS, -1)) + ridge, right)

    shift = terms @ basis
    first = _displaced(source.values @ cosines, -strength * shift)
    second = _displaced(target @ cosines, (1 - strength) * shift)
    return first.lerp(second, strength) @ cosines.T * (2 / _POINTS)


def _displaced(envelopes: Tensor, shift: Tensor) -> Tensor:
    """(N, P) the values `shift` (N, P) radians further along the axis."""
    place = torch.arange(_POINTS, device=shift.device) + shift * (_POINTS / torch.pi)
    below = place.clamp_(0, _POINTS - 1).long().clamp_max(_POINTS - 2)
    return envelopes.gather(1, below).lerp(envelopes.gather(1, below + 1), place - below)
