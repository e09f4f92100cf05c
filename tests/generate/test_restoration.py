import numpy as np
import pysptk
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from vtorch.analysis.grid import Grid
from vtorch.analysis.streams import Streams
from vtorch.batch import Batch
from vtorch.generate.exemplars import Exemplars
from vtorch.generate.modulation import PostFilter
from vtorch.generate.restoration import AnySpeakerVariance, FullVariance

GRID = Grid("world", 16000)


def held(rng, phones, count):
    """`count` of the `phones` (P, D), each for 40 frames."""
    return np.repeat(phones[rng.integers(len(phones), size=count)], 40, 0)


def wandering(rng, frames):
    return signal.lfilter([0.03], [1, -0.95], rng.normal(size=(frames, GRID.order)), axis=0)


def test_a_blurred_phone_becomes_the_targets_own(tensor, rng):
    phones, exemplars = rng.normal(size=(6, 12)), Exemplars()
    exemplars.fit(Batch.of([tensor(held(rng, phones, 20)) for _ in range(4)]))
    wanted = held(rng, phones, 10)
    blurred = 0.8 * wanted + 0.1 * rng.normal(size=wanted.shape)
    found = exemplars(Batch.of([tensor(blurred)])).cpu().numpy()
    np.testing.assert_allclose(found[20::40], wanted[20::40], atol=0.01)


def test_a_sentence_can_do_without_its_own_exemplars(tensor, rng):
    target = Batch.of([tensor(level + 0.01 * rng.normal(size=(80, 3))) for level in (0, 1, 5)])
    exemplars = Exemplars()
    exemplars.fit(target)
    for leave_out, levels in (False, [0, 1, 5]), (True, [1, 0, 1]):
        found = target.like(exemplars(target, leave_out)).mean()[:, 0]
        assert found.tolist() == pytest.approx(levels, abs=0.02)


def test_the_post_filter_sharpens_the_spectrum_but_not_its_lowest_part(tensor, rng):
    frames, post_filter = Batch.of([tensor(wandering(rng, 4000))]), PostFilter(GRID)
    every = torch.ones_like(frames.values[:, 0], dtype=torch.bool)
    post_filter.fit(frames, every, frames, every)
    before, after = (
        np.log(pysptk.mc2sp(np.pad(each.cpu().double().numpy(), ((0, 0), (1, 0))), 0.42, 512))
        for each in (frames.values, post_filter(frames))
    )
    hertz, change = np.linspace(0, 8000, 257), (after - before).std(0)
    assert change[(hertz > 150) & (hertz < 350)].mean() < 0.2 * change[hertz > 1500].mean()
    # A gain of 1.3 from c21, rising from c13, on 34 coefficients that are equally strong.
    gains = 1 + 0.3 * np.clip((np.arange(1, 35) - 13) / 8, 0, 1)
    ratio = after[:, hertz > 1500].var() / before[:, hertz > 1500].var()
    assert ratio == pytest.approx(np.mean(gains**2), rel=0.03)


@pytest.fixture
def fitted(tensor, rng):
    """A mapper that keeps half of the target, for a source who says just what the target does."""
    target = Batch.of([tensor(wandering(rng, 500)) for _ in range(8)])
    every, part = torch.ones_like(target.values[:, 0], dtype=torch.bool), FullVariance(GRID)

    def inputs(said, offset=0.0):
        errors = tensor(wandering(np.random.default_rng(1), len(said.values)))
        active = torch.ones_like(errors[:, 0])
        source = Streams({"mcep": said.values + offset, "active": active}, said.lengths)
        return said.like(0.5 * said.values + 0.3 * errors), active > 0, source

    converted, _, source = inputs(target)
    part.fit(converted, every, target, every, source)
    return part, inputs


def test_new_speech_gets_the_targets_variance_whatever_the_microphone(fitted, tensor, rng):
    (part, inputs), said = fitted, Batch.of([tensor(wandering(rng, 4000))])
    made = part(*inputs(said)).values
    ratio = (made.var(0) / said.values.var(0))[:12]
    assert ratio.mean().item() == pytest.approx(1, abs=0.15)
    torch.testing.assert_close(part(*inputs(said, offset=0.3)).values, made, atol=2e-3, rtol=0)


def test_less_of_the_source_is_trusted_in_a_room(fitted, tensor, rng):
    (part, inputs), said = fitted, Batch.of([tensor(wandering(rng, 2000))])
    converted, audible, source = inputs(said)
    smear, errors = tensor(wandering(rng, 2000)), []
    for degradation in 0, 1:
        given = source.adding(degradation=degradation * source["active"])
        smeared = given.adding(mcep=given["mcep"] + smear)
        clean, changed = (part(converted, audible, each).values for each in (given, smeared))
        errors.append((changed - clean)[:, :12].std())
    assert errors[1] < 0.95 * errors[0]


@given(lengths=st.lists(st.integers(1, 150), min_size=1, max_size=3))
def test_sequences_are_restored_alone(fitted, tensor, lengths):
    (part, inputs), rng = fitted, np.random.default_rng(lengths)
    converted, audible, source = inputs(Batch.of([tensor(wandering(rng, n)) for n in lengths]))
    alone = [
        part(converted.part(one), audible, source.part(one)).values
        for one in (slice(index, index + 1) for index in range(len(lengths)))
    ]
    together = part(converted, audible, source).values
    torch.testing.assert_close(together, torch.cat(alone), atol=1e-3, rtol=0)


@pytest.fixture
def of_anyone(tensor, rng):
    """A voice whose target has six phones, and those phones."""
    phones, part = 0.3 * rng.normal(size=(6, GRID.order)), AnySpeakerVariance(GRID)
    target = Batch.of([tensor(held(rng, phones, 20)) for _ in range(4)])
    every = torch.ones_like(target.values[:, 0], dtype=torch.bool)
    part.fit(target, every, target, every, None)
    return part, phones


def test_detail_that_the_target_never_made_is_damped_and_the_variance_stays(of_anyone, tensor, rng):
    part, phones = of_anyone
    said = held(rng, phones, 12)
    foreign, ones = 0.5 * wandering(rng, len(said)), tensor(np.ones(len(said)))
    none, usual = (
        part.with_detail(Batch.of([tensor(said)]), tensor(foreign), ones > 0, share * ones).cpu()
        for share in (0, 1)
    )
    assert (usual.numpy() - said)[20::40].std() < 0.8 * (none.numpy() - said)[20::40].std()
    np.testing.assert_allclose(usual.numpy().std(0), said.std(0), rtol=0.01)


@given(lengths=st.lists(st.integers(1, 150), min_size=1, max_size=3))
def test_any_speakers_recordings_get_their_detail_alone(of_anyone, tensor, lengths):
    part, rng = of_anyone[0], np.random.default_rng(lengths)

    def detailed(*each):
        frames = Batch.of([tensor(frames) for frames in each])
        ones = torch.ones_like(frames.values[:, 0])
        return part.with_detail(frames, 0.2 * frames.values.flip(1), ones > 0, ones)

    recordings = [wandering(rng, length) for length in lengths]
    alone = torch.cat([detailed(each) for each in recordings])
    torch.testing.assert_close(detailed(*recordings), alone, atol=1e-3, rtol=0)
