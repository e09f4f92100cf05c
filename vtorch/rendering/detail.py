"""The detail of articulation that an encoder's voice misses, taken from the input's own spectrum.

It is found for each recording, and is mostly what makes the words clear. Tuned on VCC 2016's
training sentences.
"""

import torch
from torch import Tensor

from vtorch.analysis.level import active, audible
from vtorch.analysis.streams import Streams
from vtorch.batch import Batch
from vtorch.generate.mlpg import smooth
from vtorch.generate.residual import residual_map

_RIDGE = 5.0
# A single word would be overfitted, and its quietest frames are speech and not noise.
_WORD_RIDGE, _WORD_DB = 100.0, 15.0
_QUIETEST = 10  # the noise is what one frame in so many lies under
_CLEAR_DB = 3.0, 15.0  # above it


def residual_detail(measured: Streams, predicted: Tensor, brevity: Tensor) -> Tensor:
    """(N, order) to add to the `predicted` c1 upwards (N, order).

    `brevity` (B,) is from 0 for a sentence to 1 for a single word.
    """
    mcep, device = measured.batch("mcep"), measured.device
    clear = snr(measured, *_CLEAR_DB, _WORD_DB * brevity[mcep.owner])
    speech = (active(measured) * clear)[:, None]
    both = mcep.like(torch.cat([mcep.values[:, 1:], predicted], 1)).centred(speech).values * speech
    padded = both.new_zeros(len(mcep.lengths), max(mcep.lengths), both.shape[1])
    places = mcep.owner, Batch.counting(mcep.lengths, device).values
    padded[places] = both
    maps = residual_map(padded.mT @ padded, _RIDGE + _WORD_RIDGE * brevity[:, None, None])
    return smooth(mcep.like((padded @ maps)[places])).values


def snr(measured: Streams, low_db: float, high_db: float, lower_db: Tensor | float = 0) -> Tensor:
    """(N,) from 0 for frames `low_db` or less above the noise floor, to 1 at `high_db`.

    The floor is taken to be `lower_db` under the recording's quiet frames.
    """
    power, recorded = measured.batch("power"), audible(measured)
    counts = (power.like(recorded.float()).mean() * power.sizes).round().long()
    # Digital silence sorts first, and says nothing of the noise.
    rank = (power.sizes - counts + counts // _QUIETEST).minimum(power.sizes - 1)
    noise = power.values[power.like(power.values * recorded).order()[power.starts + rank]]
    above = 10 * (power.values / noise[power.owner]).log10() + lower_db
    return ((above - low_db) / (high_db - low_db)).clamp(0, 1)
