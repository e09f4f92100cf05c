"""The detail of articulation that an encoder's voice misses, taken from the input's own spectrum.

The input's mel-cepstra are warped to fit the prediction. What then differs in a regular way is the
speaker or the microphone, and is dropped. The rest is mostly what makes the words clear.
"""

import torch
from torch import Tensor

from vtorch.analysis.level import active
from vtorch.analysis.streams import Streams
from vtorch.augmentation.speakers import warping
from vtorch.batch import Batch
from vtorch.generate.mlpg import smooth

_WARPS, _MOST_WARP = 21, 0.2
_KEPT, _REGULAR = 20, 16  # coefficients
_RIDGE = 5.0
_QUIETEST = 10  # the noise is what one frame in so many lies under
_CLEAR_DB = 3.0, 15.0  # above it


def missed_detail(measured: Streams, predicted: Tensor) -> Tensor:
    """(N, order) to add to the `predicted` c1 upwards (N, order)."""
    mcep, speech, device = measured.batch("mcep"), _clear(measured)[:, None], measured.device
    kept, frames = min(_KEPT, predicted.shape[1]), Batch.counting(mcep.lengths, device).values

    def padded(values: Tensor) -> Tensor:
        table = values.new_zeros(len(mcep.lengths), max(mcep.lengths), values.shape[1])
        table[mcep.owner, frames] = mcep.like(values).centred(speech).values * speech
        return table

    heard, said = padded(mcep.values), padded(predicted[:, :kept])
    alphas = torch.linspace(-_MOST_WARP, _MOST_WARP, _WARPS, device=device)
    warps = warping(alphas, heard.shape[2])[..., 1 : kept + 1]
    misfit = ((heard.mT @ heard)[:, None] @ warps - 2 * (heard.mT @ said)[:, None]) * warps
    difference = heard @ warps[misfit.sum((2, 3)).argmin(1)] - said
    cause = said[..., :_REGULAR]
    ridge = _RIDGE * torch.eye(cause.shape[2], device=device)
    difference -= cause @ torch.linalg.solve(cause.mT @ cause + ridge, cause.mT @ difference)

    detail = torch.zeros_like(predicted)
    detail[:, :kept] = difference[mcep.owner, frames]
    return smooth(mcep.like(detail)).values


def _clear(measured: Streams) -> Tensor:
    """(N,) from 0 in pauses and noise, to 1 in speech that stands well above it."""
    power = measured.batch("power")
    noise = power.values[power.order()[power.starts + power.sizes // _QUIETEST]]
    above, (low, high) = 10 * (power.values / noise[power.owner]).log10(), _CLEAR_DB
    return active(measured) * ((above - low) / (high - low)).clamp(0, 1)
