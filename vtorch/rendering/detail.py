"""The detail of articulation that an encoder's voice misses, taken from the input's own spectrum.

The input's mel-cepstra are fitted to the prediction by vocal tract length normalisation. What a
ridge regression then explains of the difference is the speaker or the microphone, and is dropped.
The residual is mostly what makes the words clear. Tuned on VCC 2016's training sentences.
"""

import torch
from torch import Tensor

from vtorch.analysis.level import active, audible
from vtorch.analysis.mcep import warping
from vtorch.analysis.streams import Streams
from vtorch.batch import Batch
from vtorch.generate.mlpg import smooth

_WARPS, _MOST_WARP = 21, 0.2
_KEPT, _REGULAR = 20, 16  # coefficients
_RIDGE = 5.0
_QUIETEST = 10  # the noise is what one frame in so many lies under
_CLEAR_DB = 3.0, 15.0  # above it


def residual_detail(measured: Streams, predicted: Tensor) -> Tensor:
    """(N, order) to add to the `predicted` c1 upwards (N, order)."""
    mcep, device = measured.batch("mcep"), measured.device
    speech = (active(measured) * snr(measured, *_CLEAR_DB))[:, None]
    kept, frames = min(_KEPT, predicted.shape[1]), Batch.counting(mcep.lengths, device).values

    def padded(values: Tensor) -> Tensor:
        table = values.new_zeros(len(mcep.lengths), max(mcep.lengths), values.shape[1])
        table[mcep.owner, frames] = mcep.like(values).centred(speech).values * speech
        return table

    observed, wanted = padded(mcep.values), padded(predicted[:, :kept])
    alphas = torch.linspace(-_MOST_WARP, _MOST_WARP, _WARPS, device=device)
    warps = warping(alphas, observed.shape[2])[..., 1 : kept + 1]
    gram, cross = (observed.mT @ observed)[:, None], (observed.mT @ wanted)[:, None]
    misfit = (gram @ warps - 2 * cross) * warps
    difference = observed @ warps[misfit.sum((2, 3)).argmin(1)] - wanted
    cause = wanted[..., :_REGULAR]
    ridge = _RIDGE * torch.eye(cause.shape[2], device=device)
    difference -= cause @ torch.linalg.solve(cause.mT @ cause + ridge, cause.mT @ difference)

    detail = torch.zeros_like(predicted)
    detail[:, :kept] = difference[mcep.owner, frames]
    return smooth(mcep.like(detail)).values


def snr(measured: Streams, low_db: float, high_db: float) -> Tensor:
    """(N,) from 0 for frames `low_db` or less above the noise floor, to 1 at `high_db`."""
    power, recorded = measured.batch("power"), audible(measured)
    counts = (power.like(recorded.float()).mean() * power.sizes).round().long()
    # Digital silence sorts first, and says nothing of the noise.
    rank = (power.sizes - counts + counts // _QUIETEST).minimum(power.sizes - 1)
    noise = power.values[power.like(power.values * recorded).order()[power.starts + rank]]
    above = 10 * (power.values / noise[power.owner]).log10()
    return ((above - low_db) / (high_db - low_db)).clamp(0, 1)
