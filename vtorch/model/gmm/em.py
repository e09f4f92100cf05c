"""Expectation-maximisation, in the log domain and a chunk of frames at a time."""

from collections import deque
from collections.abc import Iterator
from functools import reduce

import torch
from torch import Tensor

from vtorch.errors import TrainingError
from vtorch.model.frames import AlignedFrames
from vtorch.model.gmm.diagonal import DiagonalGMM
from vtorch.model.gmm.full import FullGMM
from vtorch.model.gmm.kmeans import kmeans, nearest
from vtorch.model.gmm.mixture import mixing, responsibilities
from vtorch.runtime import chunks, full_precision, generator
from vtorch.settings import GMMSettings

GMM = DiagonalGMM | FullGMM

_LEAST_FRAMES_PER_COMPONENT = 25
_MOST_PARTS = 5
_LEAST_PASSES = 4  # over each part
_PART_FRAMES_PER_COMPONENT = 100
_KEPT_STATISTICS_BYTES = 2**28  # more than this are worked out again in each iteration
_KMEANS_FRAMES = 4000
_KMEANS_FRAMES_PER_COMPONENT = 60


@full_precision()
def fit_gmm(
    frames: AlignedFrames, settings: GMMSettings, seed: int = 0, start: GMM | None = None
) -> GMM:
    """Train from k-means, or go on from `start`, a mixture of like frames.

    Frames 5 ms apart say much the same. So where frames and iterations are many, the frames are
    dealt into a few parts. An iteration takes the E step on the next part alone, and the M step on
    the latest sums of every part: incremental EM (Neal and Hinton, 1998).
    """
    _require_enough(len(frames), settings.M)
    _require_finite((len(frames) * frames.mean).square())  # even one frame may overflow
    kind = FullGMM if settings.covariance == "full" else DiagonalGMM
    if not isinstance(start, kind):
        start = _first_guess(frames, kind, settings, seed)
    enough = len(frames) // (_PART_FRAMES_PER_COMPONENT * settings.M)
    parts = max(1, min(_MOST_PARTS, settings.iterations // _LEAST_PASSES, enough))
    data = [Statistics(frames, kind, settings.M, part, parts) for part in range(parts)]
    model = start
    latest: deque[Tensor] = deque(maxlen=parts)
    for remaining in reversed(range(settings.iterations)):
        latest.append(e_step(model, data[remaining % parts]))
        shrinkage, ends_pass = settings.shrinkage * len(latest) / parts, remaining % parts == 0
        model = kind.from_sums(reduce(torch.add, latest), frames, shrinkage, rescue=ends_pass)
    _require_finite(model.weights)
    return model


class Statistics:
    """The statistics and weights of every `parts`th frame from frame `part`, in chunks."""

    def __init__(
        self, frames: AlignedFrames, kind: type[GMM], components: int, part: int = 0, parts: int = 1
    ) -> None:
        self._frames, self._kind = frames, kind
        width, rows = self._of(slice(1)).shape[1], range(part, len(frames), parts)
        runs = [rows[run] for run in chunks(len(rows), max(width, components), frames.mean.device)]
        self._chunks = [slice(run.start, run.stop, parts) for run in runs]
        kept = _KEPT_STATISTICS_BYTES // (4 * width * len(runs[0]) * parts)
        self._kept = [self._of(chunk) for chunk in self._chunks[:kept]]

    def __iter__(self) -> Iterator[tuple[Tensor, Tensor]]:
        for index, chunk in enumerate(self._chunks):
            statistics = self._kept[index] if index < len(self._kept) else self._of(chunk)
            yield statistics, self._frames.weight[chunk].contiguous()

    def _of(self, chunk: slice) -> Tensor:
        frames = self._frames
        return self._kind.statistics(frames.joint(chunk).sub_(frames.mean), frames)


def e_step(model: GMM, data: Statistics) -> Tensor:
    """Each component's float64 sums of the statistics, weighted by its responsibilities."""
    sums = (
        model.sums(statistics, responsibilities(model.log_scores(statistics)).mul_(weight)).double()
        for statistics, weight in data
    )
    return reduce(torch.add, sums)


def _first_guess(frames: AlignedFrames, kind: type[GMM], settings: GMMSettings, seed: int) -> GMM:
    """One component for each k-means cluster of a sample of the frames."""
    draws = generator(seed, "k-means")
    size = max(_KMEANS_FRAMES, _KMEANS_FRAMES_PER_COMPONENT * settings.M)
    chosen = torch.randperm(len(frames), generator=draws, device="cpu")[:size]
    sample = frames.joint(chosen.to(frames.weight.device)).sub_(frames.mean)
    membership = mixing(nearest(sample, kmeans(sample, settings.M, draws)), temperature=0)
    sums = kind.sums(kind.statistics(sample, frames), membership)
    return kind.from_sums(sums.double(), frames, settings.shrinkage)


def _require_finite(values: Tensor) -> None:
    if not values.isfinite().all():
        raise TrainingError("The features hold values that are not finite. Check the recordings.")


def _require_enough(frames: int, components: int) -> None:
    most = frames // _LEAST_FRAMES_PER_COMPONENT
    if components > most:
        remedy = f"Use gmm.M={1 << most.bit_length() - 1} or fewer, or add" if most else "Add"
        raise TrainingError(
            f"gmm.M={components} leaves {frames / components:.0f} of the {frames} aligned frames "
            f"for each component, which needs {_LEAST_FRAMES_PER_COMPONENT}. {remedy} sentences."
        )
