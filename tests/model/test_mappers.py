"""What every mapper must do, and what is the network's own."""

import copy
from dataclasses import replace

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy import ndimage

from vtorch.batch import Batch
from vtorch.features import Columns
from vtorch.model.frames import AlignedFrames
from vtorch.runtime import full_precision, seeded
from vtorch.settings import Settings, parts

SETTINGS = Settings.create(gmm={"M": 4}, net={"units": 16, "steps": 300}, tree={"leaf": 10})
SETTINGS = SETTINGS.changed({"conv": {"units": 16, "steps": 150, "members": 1}})
SETTINGS = SETTINGS.changed({"neighbours": {"units": 16, "steps": 150}})
COLUMNS = Columns({"mcep": ["c1", "c2"], "ema": ["tt_x"]})
IS_EMA = [False, False, True] * 2
every_mapper = pytest.mark.parametrize("name", parts.BUILT_IN["mapper"])


@pytest.fixture
def speakers(tensor):
    """Makes slow source trajectories, whose last static is EMA, and a target that follows."""

    def make(seed, lengths):
        noise = np.random.default_rng(seed).normal(0, 4, (sum(lengths), 3))
        x = ndimage.gaussian_filter1d(noise, 5, axis=0)
        y = np.c_[2 + x[:, 0] - x[:, 1] / 2, np.tanh(x[:, 1]) - 1, x[:, 2]]
        return tuple(Batch(tensor(each), lengths).with_deltas() for each in (x, y))

    return make


@pytest.fixture
def frames(speakers, tensor):
    source, target = speakers(0, (900, 1100, 1000))
    matched = AlignedFrames.matched(source.values, target.values)
    return replace(matched, source=source, target=target)


@full_precision()
def fit(name, frames, changes=None):
    settings, kind = (
        SETTINGS.changed({"mapper": name} | (changes or {})),
        parts.named("mapper", name),
    )
    with seeded(settings.seed, frames.weight.device):
        mapper = kind(kind.own_settings(settings), COLUMNS, COLUMNS).to(frames.weight.device)
        mapper.fit(frames)
    return mapper.requires_grad_(False)


@pytest.fixture(scope="module")
def fitted():
    return {}


@pytest.fixture
def trained(fitted, frames, device):
    """Each mapper is trained once on each device."""

    def get(name):
        if (name, device) not in fitted:
            fitted[name, device] = fit(name, frames)
        return fitted[name, device]

    return get


def unexplained(prediction, target):
    """(3,) the share of each static's variance that is missed."""
    error = (prediction.means.values - target.values).square().mean(0)
    return (error / target.values.var(0))[:3]


def test_joint_vectors_follow_the_alignment(tensor):
    frames = AlignedFrames.matched(tensor([[1.0], [2]]), tensor([[10.0], [20]]))
    frames = replace(frames, source_rows=tensor([0, 0, 1]), target_rows=tensor([0, 1, 1]))
    assert frames.joint(slice(None)).tolist() == [[1, 10], [1, 20], [2, 20]]
    assert frames.joint(tensor([2])).tolist() == [[2, 20]]


@every_mapper
def test_a_planted_mapping_is_learned(trained, speakers, name):
    source, target = speakers(1, (300, 500))
    prediction = trained(name)(source)
    assert prediction.means.lengths == prediction.variances.lengths == source.lengths
    learned = slice(2 if name == "tree" else 3)  # the tree's splits serve the spectrum alone
    assert unexplained(prediction, target)[learned].max() < 0.15
    variances = prediction.variances.values
    assert variances.min() > 0
    assert (variances.mean(0) < target.values.var(0) / 4)[learned].all()


@every_mapper
def test_a_chunked_batch_equals_its_sentences_run_singly(trained, speakers, shrink_chunks, name):
    (source, _), mapper = speakers(1, (40, 1, 25)), trained(name)
    singly = [mapper(Batch.of([sentence])) for sentence in source.split()]
    shrink_chunks(1000)
    together = mapper(source)
    for part in ("means", "variances"):
        expected = torch.cat([getattr(each, part).values for each in singly])
        assert_allclose(getattr(together, part).values.cpu(), expected.cpu(), atol=1e-4)


@every_mapper
def test_missing_columns_are_ignored_and_the_rest_still_used(trained, speakers, tensor, name):
    (source, target), mapper, known = speakers(1, (800,)), trained(name), ~tensor(IS_EMA)
    zeros, junk = (
        mapper(source.like(source.values.where(known, filler)), known) for filler in (0, 99)
    )
    assert_allclose(junk.means.values.cpu(), zeros.means.values.cpu(), atol=1e-5)
    assert unexplained(zeros, target)[:2].max() < 0.2
    assert unexplained(zeros, target)[2] > 0.5


@every_mapper
def test_constant_columns_give_finite_predictions(frames, tensor, name):
    source = frames.source.like(frames.source.values * tensor([1.0, 0, 0] * 2))
    target = frames.target.like(frames.target.values * tensor([0.0, 1, 0] * 2))
    prediction = fit(name, replace(frames, source=source, target=target))(source)
    assert prediction.means.values.isfinite().all()
    assert prediction.variances.values.min() > 0


def test_the_seed_alone_decides_the_network(trained, frames):
    state = torch.get_rng_state()
    nets = trained("net"), fit("net", frames), fit("net", frames, {"seed": 1})
    first, again, other = (net(frames.source).means.values.cpu() for net in nets)
    assert_allclose(again, first, atol=1e-6)
    assert not torch.allclose(other, first, atol=1e-3)
    assert torch.get_rng_state().equal(state)


def test_the_network_sees_the_frames_around_each_one(frames):
    later = frames.target.neighbours([5])[:, 0]
    target = frames.target.like(frames.target.values[later])
    statics = frames.source.like(frames.source.values[:, :3].repeat(1, 2))  # deltas would tell
    net = fit("net", replace(frames, source=statics, target_rows=later))
    assert unexplained(net(statics), target).max() < 0.15
    blind = fit("net", replace(frames, source=statics, target_rows=later), {"net.context_ms": 0})
    assert unexplained(blind(statics), target).min() > 0.2


def test_depth_and_learning_rate_are_settings(frames):
    net = fit("net", frames, {"net.layers": 1, "net.learning_rate": 1e-6})
    assert not net.network.hidden
    assert unexplained(net(frames.source), frames.target).min() > 0.9


def test_the_refined_mixture_lies_between_its_parts(trained, frames):
    both, gmm, net = (
        trained(name)(frames.source).means.values.cpu() for name in ("gmm_net", "gmm", "net")
    )
    share = SETTINGS.net.share
    assert_allclose(both, share * net + (1 - share) * gmm, atol=1e-4)


@pytest.mark.parametrize("name", ["net", "conv", "neighbours"])
@pytest.mark.parametrize("milliseconds", [0, 25])
def test_the_lookahead_limits_what_a_mapper_reads(frames, name, milliseconds):
    changes = {f"{name}.lookahead_ms": milliseconds, f"{name}.steps": 3, "neighbours.share": 0}
    mapper, source = fit(name, frames, changes), frames.source.part(slice(1))
    later = (torch.arange(900, device=source.values.device) > 500)[:, None]
    before, after = (mapper(source.like(source.values + by * later)).means.values for by in (0, 1))
    first = int(((before - after)[:, :3].abs().amax(1) > 1e-5).nonzero()[0])
    # That mapper gives four frames at a time, of which the first lies one before its input.
    assert 501 - max(milliseconds // 5, name == "neighbours") <= first <= 504


@pytest.mark.parametrize("name", ["net", "conv", "neighbours"])
def test_a_second_fit_goes_on_from_the_first(trained, frames, name):
    mapper = copy.deepcopy(trained(name)).requires_grad_(True)
    mapper.settings = replace(mapper.settings, steps=20)
    with full_precision():
        mapper.fit(frames)
        fresh = fit(name, frames, {f"{name}.steps": 20})
        resumed, new = (unexplained(m(frames.source), frames.target) for m in (mapper, fresh))
    assert resumed.max() < 0.15 and resumed.sum() < new.sum()


def test_a_mixture_that_is_fitted_again_or_moved_is_the_one_in_use(frames):
    mapper = fit("gmm", frames, {"gmm.iterations": 5})
    mapper(frames.source)
    negated = frames.target.like(-frames.target.values)
    mapper.fit(replace(frames, target=negated))
    assert unexplained(mapper(frames.source), negated).max() < 0.15
    assert mapper.to("meta").gmm.weights.is_meta
