"""Expectation-maximisation, in the log domain and a chunk of frames at a time."""

from collections.abc import Iterator

import torch
from torch import Tensor

from vtorch.errors import TrainingError
from vtorch.model.frames import AlignedFrames
from vtorch.model.gmm.diagonal import DiagonalGMM
from vtorch.model.gmm.full import FullGMM
from vtorch.model.gmm.kmeans import kmeans, nearest
from vtorch.model.gmm.mixture import mixing, shares
from vtorch.runtime import generator
from vtorch.settings import GMMSettings

GMM = DiagonalGMM | FullGMM

_LEAST_FRAMES_PER_COMPONENT = 25
_TOLERANCE = 1e-4  # gain in log-likelihood per frame
_KEPT_STATISTICS_BYTES = 2**28  # more than this are worked out again in each iteration
_KMEANS_FRAMES = 4000
_KMEANS_FRAMES_PER_COMPONENT = 60


def fit_gmm(
    frames: AlignedFrames, settings: GMMSettings, seed: int = 0, start: GMM | None = None
) -> GMM:
    """Train from k-means, or go on from `start`, a mixture of like frames."""
    _require_enough(len(frames), settings.M)
    _require_finite(frames.mean)
    kind = FullGMM if settings.covariance == "full" else DiagonalGMM
    if not isinstance(start, kind):
        start = _first_guess(frames, kind, settings, seed)
    model, data, likelihood = start, Statistics(frames, kind, settings.M), -torch.inf
    for _ in range(settings.iterations):
        previous, (model, likelihood) = likelihood, em_step(model, data, settings.shrinkage)
        if abs(likelihood - previous) < _TOLERANCE:
            break
    return model


class Statistics:
    """The statistics of all frames with their weights, in chunks."""

    def __init__(self, frames: AlignedFrames, kind: type[GMM], components: int) -> None:
        self.frames, self._kind = frames, kind
        width = self._of(slice(1)).shape[1]
        self._chunks = frames.chunks(max(width, components))
        kept = _KEPT_STATISTICS_BYTES // (4 * width * self._chunks[0].stop)
        self._kept = [self._of(chunk) for chunk in self._chunks[:kept]]

    def __iter__(self) -> Iterator[tuple[Tensor, Tensor]]:
        for index, chunk in enumerate(self._chunks):
            statistics = self._kept[index] if index < len(self._kept) else self._of(chunk)
            yield statistics, self.frames.weight[chunk]

    def _of(self, chunk: slice) -> Tensor:
        return self._kind.statistics(self.frames.joint(chunk).sub_(self.frames.mean), self.frames)


def em_step(model: GMM, data: Statistics, shrinkage: float) -> tuple[GMM, float]:
    """The next model, and the mean log-likelihood per frame under this one."""
    sums = likelihood = model.weights.new_zeros(())
    for statistics, weight in data:
        share, frame_likelihoods = shares(model.log_scores(statistics))
        sums = sums + model.sums(statistics, share.mul_(weight)).double()
        likelihood = likelihood + frame_likelihoods @ weight
    mean_likelihood = likelihood / data.frames.weight.sum()
    _require_finite(mean_likelihood)
    return model.from_sums(sums, data.frames, shrinkage), mean_likelihood.item()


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
