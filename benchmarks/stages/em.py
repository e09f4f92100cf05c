"""One EM iteration in float32, from the same mixture, on aligned frames of 96 features.

The peers' E and M steps are called directly, and spared slow denormal numbers as vtorch's are.
Their diagonal mixtures lack vtorch's source-target covariances, so they do less. vtorch's
statistics of the frames are made beforehand, as they are once for a whole fit. The peers also sum
the log-likelihood, which vtorch works out afterwards, for the check alone.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from benchmarks.bench import Bench
from benchmarks.report import Check, Race
from benchmarks.stages.common import Call, aligned_vectors, race
from vtorch import Settings
from vtorch.model.frames import AlignedFrames
from vtorch.model.gmm import DiagonalGMM, FullGMM, fit_gmm
from vtorch.model.gmm.em import GMM, Statistics, e_step
from vtorch.model.gmm.mixture import VARIANCE_FLOOR

_LEAST_LOG_RESPONSIBILITY = -30
_TOLERANCE = 1e-2  # in nats a frame, and in standard deviations


def rows(bench: Bench) -> Iterator[Race]:
    # At unit variance, vtorch's relative floor equals the peers' absolute one.
    source, target = ((each - each.mean(0)) / each.std(0) for each in aligned_vectors(bench.train))
    frames = AlignedFrames.matched(source, target)
    for covariance in "diagonal", "full":
        for components in (4, 16) if bench.quick else (32, 128):
            yield from _races(bench, frames, covariance, components)


def _races(bench: Bench, frames: AlignedFrames, covariance: str, components: int) -> Iterator[Race]:
    changes = {"M": components, "covariance": covariance, "iterations": 3, "shrinkage": 0}
    start = fit_gmm(frames, Settings.create(gmm=changes).gmm)
    means = _means(start).float()
    if isinstance(start, DiagonalGMM):  # without slopes, it is a mixture that the peers can hold
        intercepts = _means(start)[:, frames.source_width :]
        start = replace(start, intercepts=intercepts, slopes=torch.zeros_like(start.slopes))
        kind, factors = "diag", torch.cat([start.source_variances, start.noise], 1).rsqrt().float()
    else:
        kind, factors = "full", torch.linalg.cholesky(start.covariances).inverse().mT.float()
    weights, joint = start.weights.float(), frames.joint(slice(None)) - frames.mean
    statistics = Statistics(frames, type(start), components)
    scores = start.log_scores(start.statistics(joint, frames))
    likelihood = scores.logsumexp(0).mean().item()
    # A fresh copy has none of the factors that a mixture caches.
    ours = bench.time(lambda: start.from_sums(e_step(replace(start), statistics), frames, 0))

    def agrees(result: tuple[Any, float]) -> Check:
        (their_means, their_likelihood), model = result, ours.result
        gap = abs(their_likelihood - likelihood)
        # vtorch moves components that are nearly empty, so these are the weights they had before.
        shift = start.weights @ (_means(model) - torch.as_tensor(their_means)).abs().amax(1)
        evidence = f"log-likelihoods {gap:.0e} apart, new means {shift:.0e}"
        return Check(gap < _TOLERANCE and shift.item() < _TOLERANCE, evidence)

    work = f"EM, {covariance}, M={components}, {len(frames):,} frames"
    given = joint, weights, means, factors.contiguous(), kind
    yield race(bench, work, ours, "scikit-learn", 2, lambda: [_scikit_learn(*given)], agrees)
    yield race(bench, work, ours, "torchgmm", 2, lambda: [_torchgmm(*given)], agrees)


def _means(model: GMM) -> Tensor:
    """(M, 96)"""
    if isinstance(model, FullGMM):
        return model.means
    return torch.cat([model.source_means, model.intercepts + model.slopes * model.source_means], 1)


def _scikit_learn(
    joint: Tensor, weights: Tensor, means: Tensor, factors: Tensor, kind: str
) -> Call:
    from sklearn.mixture import GaussianMixture

    def step() -> tuple[Any, float]:
        model = GaussianMixture(len(weights), covariance_type=kind, reg_covar=VARIANCE_FLOOR)
        model.weights_, model.means_ = weights.numpy(), means.numpy()
        model.precisions_cholesky_ = factors.numpy()
        likelihood, logs = model._e_step(joint.numpy())
        model._m_step(joint.numpy(), logs.clip(_LEAST_LOG_RESPONSIBILITY, out=logs))
        return model.means_, float(likelihood)

    return step


def _torchgmm(joint: Tensor, weights: Tensor, means: Tensor, factors: Tensor, kind: str) -> Call:
    """What its training step does, without Lightning's trainer around it."""
    from torchgmm.bayes.core import cholesky_precision
    from torchgmm.bayes.gmm import GaussianMixtureModel, GaussianMixtureModelConfig, metrics

    count, width = means.shape
    model = GaussianMixtureModel(GaussianMixtureModelConfig(count, width, kind))
    model.component_probs, model.means, model.precisions_cholesky = weights, means, factors
    priors, centres = metrics.PriorAggregator(count), metrics.MeanAggregator(count, width)
    covariances = metrics.CovarianceAggregator(count, width, kind, VARIANCE_FLOOR)

    def step() -> tuple[Any, float]:
        for aggregator in priors, centres, covariances:
            aggregator.reset()
        logs, likelihoods = model(joint)
        responsibilities = logs.clamp_min_(_LEAST_LOG_RESPONSIBILITY).exp_()
        priors.update(responsibilities)
        centres.update(joint, responsibilities)
        covariances.update(joint, responsibilities, centres.compute())
        cholesky_precision(covariances.compute(), kind)
        return centres.compute(), likelihoods.mean().item()

    return step
