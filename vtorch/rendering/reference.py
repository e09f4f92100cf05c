"""`timing=reference`: aligning each recording with another reading of the same sentence, by DTW."""

import torch
from torch import Tensor

from vtorch.align import dtw
from vtorch.analysis.streams import Streams
from vtorch.batch import Batch
from vtorch.rendering.timing import path_durations

_MOST_STEPS = 6000  # of a side; a longer recording is aligned more coarsely
_SMOOTHING_FRAMES = 6  # to either side; a raw path would freeze some frames and skip others
_ENERGY_WEIGHT, _SLOPE_WEIGHT = 0.5, 3.0
# A path's cost over that with the reference played backwards. Tuned on VCC 2016 and ARCTIC.
_OTHER_SENTENCE = 0.9
_SHORTEST_CHECKED = 160  # frames: a single word tells too little


def reference_durations(ours: Streams, reference: Streams) -> tuple[Tensor, Tensor]:
    """(N,) each: the durations, and whether a frame's reference seems to be another sentence.

    Both hold `mcep`, `power` and `level`, for the same number of recordings.
    """
    count, frames = len(ours.lengths), ours.batch("power")
    step = max(2, -(-max(*ours.lengths, *reference.lengths) // _MOST_STEPS))
    (rows, x), (_, y) = _features(ours, step), _features(reference, step)
    backwards = y.values[
        (2 * y.starts + y.sizes - 1)[y.owner] - torch.arange(len(y.values), device=ours.device)
    ]
    both = [
        _with_slopes(Batch(torch.cat(values), side.lengths * 2))
        for side, values in ((x, [x.values] * 2), (y, [y.values, backwards]))
    ]
    paths = dtw(*both)
    costs = paths.distances(both[0].values, both[1].values).mean(paths.weight[:, None])[:, 0]
    other = (costs[:count] > _OTHER_SENTENCE * costs[count:]) & (frames.sizes > _SHORTEST_CHECKED)

    source, target = (each[: sum(paths.lengths[:count])] for each in (paths.source, paths.target))
    last = (rows.values + step).minimum((frames.starts + frames.sizes)[rows.owner]) - 1
    owner = y.owner[target]
    times = (step * (target - y.starts[owner] + 1)).minimum(
        reference.batch("power").sizes[owner]
    ) - 1
    # Each frame shares out its own change, so that a long final pause can't shift the rest.
    change = path_durations(frames, last[source], times) - 1
    around = frames.like(torch.ones_like(change)).sum_within(_SMOOTHING_FRAMES)
    smoothed = 1 + frames.like(change / around).sum_within(_SMOOTHING_FRAMES).float()
    return smoothed, other[frames.owner]


def _features(streams: Streams, step: int) -> tuple[Batch, Batch]:
    """Every `step`th row, and there the energy and the mean-normalised spectrum."""
    energy = 0.5 * (streams["power"] / streams["level"]).clamp_min(1e-3).log()[:, None]
    presence = (1 + energy / 3.5).clamp(0, 1)  # a pause's spectrum is only the room's
    spectrum = Batch(streams["mcep"][:, 1:17], streams.lengths).centred(presence)
    features = spectrum.like(
        torch.cat([_ENERGY_WEIGHT * energy, spectrum.values * presence.sqrt()], 1)
    )
    rows = features.every(step)
    return rows, rows.like(features.moving_average(0, step - 1)[rows.values])


def _with_slopes(features: Batch) -> Batch:
    vectors = features.with_deltas()
    vectors.values[:, features.values.shape[1] :] *= _SLOPE_WEIGHT
    return vectors
