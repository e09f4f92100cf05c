"""Time-scale modification of frames, by resampling their parameters, which keeps the pitch.

`durations` (N,) are the output's frames for each of the input's. The output's stream `source_frame`
says where in its own recording each frame is from. It never falls, and may be fractional.
"""

import torch
from torch import Tensor

from vtorch.analysis.streams import Streams
from vtorch.batch import Batch

_TRANSIENT = 0.8  # a spectral change that bursts and onsets pass, and vowels don't
_SHARED_FRAMES = 10  # to either side, which take a transient's share of a stretch


def spectral_change(mcep: Batch) -> Tensor:
    """(N,) the mean distance of c0 to c12 from those 10 ms before and after, up to 2."""
    around = mcep.values[:, :13][mcep.neighbours([-2, 0, 2])]
    return around.diff(dim=1).norm(dim=2).mean(1).clamp_max(2)


def sparing_transients(durations: Tensor, mcep: Batch) -> Tensor:
    """(N,) much the same durations, with a burst's change of length given to its neighbours."""
    steady = 1 / (1 + (spectral_change(mcep) / _TRANSIENT) ** 4)
    share = (durations - 1) / mcep.like(steady).sum_within(_SHARED_FRAMES).float()
    spared = (1 + steady * mcep.like(share).sum_within(_SHARED_FRAMES).float()).clamp_min(0)
    # Where little is steady, a great compression doesn't fit, and the rest is taken from all.
    wanted, reached = (mcep.like(each).sum_within(_SHARED_FRAMES) for each in (durations, spared))
    spared = spared * (wanted / reached.clamp_min(1e-6)).float()
    return (
        spared
        * (mcep.like(durations).mean() / mcep.like(spared).mean().clamp_min(1e-6))[mcep.owner]
    )


def path_durations(frames: Batch, rows: Tensor, times: Tensor) -> Tensor:
    """(N,) the slope of paths that take the `rows` (K,) of `frames` to `times` (K,), in frames.

    Each starts from time 0, runs straight over any rows that it skips, and goes on at a slope of 1.
    """
    row = torch.arange(len(frames.values), device=rows.device)
    ends = torch.full_like(row, -1).scatter_reduce_(0, rows, times + 1, "amax")
    before, after = frames.like(ends >= 0).true_on_either_side()
    inside = ends[before] + (ends[after] - ends[before]) * (row - before) / (
        after - before
    ).clamp_min(1)
    place = row - frames.starts[frames.owner]
    leading = ends[after] * (place + 1) / (place[after] + 1)
    ends = leading.where(before > row, inside).where(after >= row, ends[before] + row - before)
    return (ends - ends.roll(1) * (place > 0)).float()


def timeline(durations: Batch) -> Batch:
    """(N of the output,) `source_frame`."""
    ends = durations.values.cumsum(0, dtype=torch.float64)
    starts = ends - durations.values
    totals = ends[durations.starts + durations.sizes - 1] - starts[durations.starts]
    output = Batch.counting(totals.round().clamp_min(1).long().tolist(), ends.device)
    first, size = durations.starts[output.owner], durations.sizes[output.owner]
    times = starts[first] + output.values
    rows = torch.searchsorted(ends, times, right=True).minimum(first + size - 1)
    within = ((times - starts[rows]) / durations.values[rows].clamp_min(1e-6)).clamp(0, 1)
    return output.like((rows - first + within).minimum(size - 1).float())


def retimed(frames: Streams, source_frame: Batch) -> Streams:
    """All the streams on that timeline, by linear interpolation. Voicing and flags don't blend."""
    given, owner = frames.batch(next(iter(frames))), source_frame.owner
    first = given.starts[owner] + source_frame.values.long()
    before, after = given.neighbours([0, 1], first).unbind(1)
    share = source_frame.values.frac()
    nearest = before.where(share < 0.5, after)

    def between(name: str, values: Tensor) -> Tensor:
        if values.dtype != share.dtype:
            return values[nearest]
        blended = values[before].lerp(values[after], share.view(-1, *[1] * (values.dim() - 1)))
        if name != "f0":
            return blended
        return blended.where((values[before] > 0) & (values[after] > 0), values[nearest])

    streams = {name: between(name, values) for name, values in frames.items()}
    return Streams(streams | {"source_frame": source_frame.values}, source_frame.lengths)
