"""Both mixtures against one textbook mixture in NumPy, with dense covariances."""

import re
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import logsumexp, softmax
from scipy.stats import multivariate_normal

from vtorch.errors import TrainingError
from vtorch.model.frames import AlignedFrames
from vtorch.model.gmm import DiagonalGMM, FullGMM, em, fit_gmm
from vtorch.settings import Settings

PAPER = Settings.create("paper").gmm
WIDTH = 3  # of each speaker's vectors
X, Y = np.arange(WIDTH), np.arange(WIDTH, 2 * WIDTH)
QUARTERS = np.tile(np.eye(WIDTH), (2, 2))


@pytest.fixture(params=["diagonal", "full"])
def covariance(request):
    return request.param


@pytest.fixture
def matched(tensor):
    return lambda joint: AlignedFrames.matched(tensor(joint[:, X]), tensor(joint[:, Y]))


@pytest.fixture
def fit(covariance):
    def run(frames, seed=0, start=None, **changes):
        changes = {"M": 3, "covariance": covariance, "shrinkage": 0, "iterations": 5} | changes
        return fit_gmm(frames, replace(PAPER, **changes), seed, start)

    return run


@pytest.fixture
def joint(rng):
    """Three overlapping clouds, off the origin, in which all columns are correlated."""
    mixing = np.eye(6) + rng.normal(0, 0.25, (3, 6, 6))
    clouds = rng.normal(size=(3, 200, 6)) @ mixing + rng.normal(5, 1, (3, 1, 6))
    return rng.permutation(clouds.reshape(-1, 6))


def dense(gmm):
    """Weights, means and covariances over (x, y)."""
    p = {name: value.cpu().numpy() for name, value in vars(gmm).items() if torch.is_tensor(value)}
    centre = np.r_[p["source_centre"], p["target_centre"]]
    if isinstance(gmm, FullGMM):
        return p["weights"], centre + p["means"], p["covariances"]
    means, covariances, identity = [], [], np.eye(len(p["source_centre"]))
    for m in range(len(p["weights"])):
        lift = np.vstack([identity, p["slopes"][m, :, None] * identity[p["partner"]]])
        intercept, noise = (np.pad(p[k][m], (len(identity), 0)) for k in ("intercepts", "noise"))
        means.append(centre + lift @ p["source_means"][m] + intercept)
        covariances.append(lift * p["source_variances"][m] @ lift.T + np.diag(noise))
    return p["weights"], np.array(means), np.array(covariances)


def log_scores(gmm, rows, columns=slice(None)):
    """(M, N) log(weight * density) of these columns of the rows."""
    return np.array(
        [
            np.log(weight)
            + multivariate_normal.logpdf(rows[:, columns], mean[columns], cov[columns][:, columns])
            for weight, mean, cov in zip(*dense(gmm), strict=True)
        ]
    )


def conditioned(gmm, rows, given, temperature):
    """Each component's mean and variance of y given some columns, mixed by responsibility."""
    scores = log_scores(gmm, rows, given)
    posteriors = softmax(scores / temperature, 0) if temperature else scores == scores.max(0)
    means = variances = 0
    for posterior, mean, cov in zip(posteriors[:, :, None], *dense(gmm)[1:], strict=True):
        gain = np.linalg.solve(cov[given][:, given], cov[given][:, Y])
        means += posterior * (mean[Y] + (rows[:, given] - mean[given]) @ gain)
        variances += posterior * np.diag(cov[Y][:, Y] - cov[Y][:, given] @ gain)
    return means, variances


def assert_alike(found, expected, atol):
    for ours, theirs in zip(found, expected, strict=True):
        assert_allclose(ours.cpu() if torch.is_tensor(ours) else ours, theirs, atol=atol)


def assert_usable(gmm, frames):
    means, variances = gmm.regress(frames.source.values, 1)
    assert means.isfinite().all() and variances.isfinite().all() and variances.min() > 0
    assert gmm.weights.min() > 0 and gmm.weights.sum().item() == pytest.approx(1)


def test_densities_match_scipy(fit, matched, joint):
    frames = matched(joint)
    gmm = fit(frames)
    found = gmm.log_scores(gmm.statistics(frames.joint(slice(None)) - frames.mean, frames))
    assert_allclose(found.cpu(), log_scores(gmm, joint), rtol=1e-4)


def test_a_weighted_em_step_matches_numpy(fit, matched, joint, tensor, rng, covariance):
    weight = rng.choice([1.0, 2.0], len(joint))
    frames = replace(matched(joint), weight=tensor(weight))
    before = fit(frames, iterations=1)
    after = fit(frames, start=before, iterations=1)

    posteriors = softmax(log_scores(before, joint), 0) * weight
    weights, means, covariances = dense(after)
    assert_allclose(weights, posteriors.sum(1) / weight.sum(), atol=1e-4)
    assert_allclose(means, [np.average(joint, 0, posterior) for posterior in posteriors], atol=1e-3)
    expected = np.array(
        [np.cov(joint.T, aweights=posterior, bias=True) for posterior in posteriors]
    )
    # The tolerance leaves room for the variance floor.
    assert_allclose(covariances, expected * (1 if covariance == "full" else QUARTERS), atol=0.01)


@pytest.mark.parametrize("temperature", [0, 1, 2.5])
def test_regression_matches_conditioning_by_hand(fit, matched, joint, tensor, temperature):
    gmm = fit(matched(joint))
    found = gmm.regress(tensor(joint[:, X]), temperature)
    assert_alike(found, conditioned(gmm, joint, X, temperature), atol=2e-3)


@pytest.mark.parametrize("given", [[0, 1, 2], [0, 2], [1, 2], [1]], ids=str)
def test_a_marginal_conditions_on_the_known_columns_alone(fit, matched, joint, tensor, given):
    gmm = fit(matched(joint))
    found = gmm.marginal(tensor(np.isin(X, given))).regress(tensor(joint[:, given]), 1)
    assert_alike(found, conditioned(gmm, joint, given, 1), atol=2e-3)


@settings(max_examples=5)
@given(components=st.integers(2, 7), seed=st.integers(0, 100))
def test_the_likelihood_never_falls(fit, matched, joint, components, seed):
    frames = matched(joint)
    gmm = fit(frames, seed, M=components, iterations=1)
    likelihoods = []
    for _ in range(10):
        likelihoods.append(logsumexp(log_scores(gmm, joint), 0).mean())
        gmm = fit(frames, start=gmm, M=components, iterations=1)
    assert len(gmm.weights) == components
    assert np.diff(likelihoods).min() > -1e-4
    assert likelihoods[-1] > likelihoods[0]


def test_a_planted_mixture_is_recovered(fit, matched, rng):
    weights, means = [0.2, 0.3, 0.5], np.array([[3.0] * 6, [-1, -1, -1, 2, 2, 2], [2, -2, 0] * 2])
    covariances = [np.kron([[1, r], [r, 0.8]], np.eye(WIDTH)) for r in (0.6, -0.5, 0)]
    clouds = map(rng.multivariate_normal, means, covariances, (2000, 3000, 5000))
    joint = np.vstack(list(clouds))
    tries = [fit(matched(joint), seed, iterations=20) for seed in range(5)]  # EM has local optima
    found = dense(max(tries, key=lambda gmm: logsumexp(log_scores(gmm, joint), 0).sum()))
    order = found[0].argsort()
    assert_allclose(found[0][order], weights, atol=0.01)
    assert_alike([found[1][order], found[2][order]], [means, covariances], atol=0.1)


@pytest.mark.parametrize("iterations", [5, 20])
def test_chunks_do_not_change_the_model(
    fit, matched, joint, shrink_chunks, monkeypatch, iterations
):
    whole = fit(matched(joint), iterations=iterations)
    shrink_chunks(2000)
    monkeypatch.setattr(em, "_KEPT_STATISTICS_BYTES", 10_000)
    assert_alike(dense(fit(matched(joint), iterations=iterations)), dense(whole), atol=1e-3)


@pytest.mark.parametrize("iterations", [1, 8, 13, 20, 23])
def test_every_frame_counts_by_its_weight_in_the_result(
    fit, matched, joint, tensor, rng, iterations
):
    joint = joint[:593]  # no number of parts divides it
    weight = rng.choice([1.0, 2.0], len(joint))
    gmm = fit(replace(matched(joint), weight=tensor(weight)), M=1, iterations=iterations)
    assert_allclose(dense(gmm)[1][0], np.average(joint, 0, weight), atol=1e-4)


def test_five_passes_in_parts_fit_better_than_five_whole_ones(fit, matched, joint, rng):
    joint = np.repeat(joint, 4, 0) + rng.normal(0, 0.1, (4 * len(joint), 6))
    frames = matched(joint)
    start = fit(frames, iterations=1)
    whole, in_parts = (
        logsumexp(log_scores(fit(frames, start=start, iterations=count), joint), 0).mean()
        for count in (5, 25)
    )
    assert in_parts > whole


def test_the_seed_alone_decides_the_start(fit, matched, joint):
    frames, state = matched(joint), torch.get_rng_state()
    first, again, other = (dense(fit(frames, seed, M=6))[1] for seed in (1, 1, 2))
    assert_allclose(again, first, atol=1e-5)
    assert not np.allclose(other, first, atol=0.01)
    assert torch.get_rng_state().equal(state)


def test_training_goes_on_from_a_given_start(fit, matched, joint):
    frames = matched(joint)
    resumed = fit(frames, start=fit(frames, iterations=2), seed=9, iterations=1)
    assert_alike(dense(resumed), dense(fit(frames, iterations=3)), atol=1e-4)


AWKWARD = {
    "constant columns": lambda z: z * [1, 0, 1, 0, 0, 1] + 7.3,
    "nothing varies": lambda z: 0 * z + 0.1,
    "two distinct frames": lambda z: z[np.arange(len(z)) % 2],
    "mostly one frame": lambda z: np.vstack([z[:20], np.tile(z[0], (580, 1))]),
    "target equals source": lambda z: np.hstack([z[:, X], z[:, X]]),
    "huge": lambda z: 1e8 * z,
    "tiny": lambda z: 1e-8 * z,
    "far from zero": lambda z: z + 1e5,
    "mixed scales": lambda z: z * [1e4, 1, 1e-4, 1e-4, 1, 1e4],
    "an outlier": lambda z: np.vstack([z, np.full(6, 1e5)]),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_data_gives_a_usable_model(fit, matched, joint, name):
    frames = matched(AWKWARD[name](joint))
    assert_usable(fit(frames, M=5), frames)


def test_an_empty_component_is_put_back_to_work(fit, matched, joint):
    frames = matched(joint)
    gmm = fit(frames)
    field = "means" if isinstance(gmm, FullGMM) else "source_means"
    means = getattr(gmm, field).clone()
    means[0] += 1000
    rescued = fit(frames, start=replace(gmm, **{field: means}), iterations=10)
    assert_usable(rescued, frames)
    assert rescued.weights.min() > 0.05
    assert np.abs(dense(rescued)[1]).max() < 20


@pytest.mark.parametrize("temperature", [0, 1])
def test_a_frame_whose_densities_underflow_gets_its_nearest_component(
    fit, matched, joint, tensor, temperature
):
    gmm, far = fit(matched(joint)), 100 * (joint[:20] - 5)
    found = gmm.regress(tensor(far[:, X]), temperature)
    assert_alike(found, conditioned(gmm, far, X, temperature), atol=0.01)


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e30])
def test_values_that_are_not_finite_are_refused(fit, matched, joint, value):
    start = fit(matched(joint))
    joint[7, 1] = value
    with pytest.raises(TrainingError, match="not finite"):
        fit(matched(joint), start=start)


@pytest.mark.parametrize("frames", [60, 199, 600])
def test_too_many_components_are_refused_with_a_number_that_fits(fit, matched, joint, frames):
    frames = matched(joint[:frames])
    with pytest.raises(TrainingError, match=r"gmm\.M=512") as refusal:
        fit(frames, M=512)
    suggested = int(re.search(r"Use gmm\.M=(\d+)", str(refusal.value))[1])
    assert_usable(fit(frames, M=suggested), frames)


def test_when_no_number_fits_the_remedy_is_more_sentences(fit, matched, joint):
    with pytest.raises(TrainingError, match="Add sentences"):
        fit(matched(joint[:3]), M=1)


def test_shrinkage_adds_frames_of_the_pooled_covariance(matched, rng):
    wide, narrow = rng.normal(2, 1, (300, 6)), rng.normal(-2, 0.3, (100, 6))
    options = replace(PAPER, M=2, covariance="full", shrinkage=100)
    weights, _, covariances = dense(fit_gmm(matched(np.vstack([wide, narrow])), options))
    own = np.cov(narrow.T, bias=True)
    pooled = (3 * np.cov(wide.T, bias=True) + own) / 4
    assert_allclose(covariances[weights.argmin()], (own + pooled) / 2, atol=0.01)


def test_a_diagonal_mixture_ties_each_target_column_to_its_partner_alone(tensor, rng):
    x = rng.normal(size=(2000, 4))
    y = x[:, [3, 0, 0]] * [2, -1, 1] + rng.normal(1, 0.3, (2000, 3))
    frames = replace(AlignedFrames.matched(tensor(x), tensor(y)), partner=tensor([3, -1, 0]))
    gmm = fit_gmm(frames, replace(PAPER, M=1))
    assert isinstance(gmm, DiagonalGMM)
    means, variances = gmm.regress(tensor([[1.0, 5, 5, -1]]), 0)
    assert_allclose(means.cpu(), [[-1, 1, 2]], atol=0.06)
    assert_allclose(variances.cpu(), [[0.09, 1.09, 0.09]], rtol=0.1)
    found = gmm.log_scores(gmm.statistics(frames.joint(slice(None)) - frames.mean, frames))
    assert_allclose(found.cpu(), log_scores(gmm, np.hstack([x, y])), rtol=1e-4)


def test_a_fresh_start_refuses_values_that_are_not_finite(fit, matched, joint):
    joint[7, 1] = np.nan
    with pytest.raises(TrainingError, match="not finite"):
        fit(matched(joint), M=3)


def test_components_rescued_from_one_donor_differ(matched, joint, tensor):
    frames, four = matched(joint), replace(PAPER, M=4)
    gmm = fit_gmm(frames, four)
    lost = replace(gmm, source_means=gmm.source_means + tensor([[0], [1000], [1000], [1000]]))
    means = fit_gmm(frames, four, start=lost).source_means
    assert len(means.round(decimals=4).unique(dim=0)) == 4
