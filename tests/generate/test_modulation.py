import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from vtorch.batch import Batch
from vtorch.generate.modulation import modulation_gains, post_filtered, slow_part


def power(frames, low, high):
    hertz, density = signal.welch(frames, 200, nperseg=200, axis=0)
    return density[(hertz >= low) & (hertz < high)].sum(0)


def test_quick_movements_come_back_and_the_variance_stays(tensor, rng):
    target = signal.lfilter([1], [1, -0.9], rng.normal(size=(20_000, 3)), axis=0)
    blurred = signal.lfilter([0.45], [1, -0.55], target, axis=0)
    blurred *= target.std(0) / blurred.std(0)
    ours, theirs = Batch.of([tensor(blurred)]), Batch.of([tensor(target)])
    every = torch.ones_like(ours.values[:, 0], dtype=torch.bool)
    made = post_filtered(ours, modulation_gains(ours, every, theirs, every)).cpu().numpy()
    assert (power(blurred, 20, 45) < 0.5 * power(target, 20, 45)).all()
    assert power(made, 20, 45) == pytest.approx(power(target, 20, 45), rel=0.35)
    assert made.var(0) == pytest.approx(blurred.var(0), rel=0.02)


@given(st.lists(st.integers(1, 40), min_size=1, max_size=4))
def test_sequences_are_filtered_alone_and_gains_of_one_change_nothing(tensor, lengths):
    rng = np.random.default_rng(lengths)
    batch = Batch.of([tensor(rng.normal(size=(length, 2))) for length in lengths])
    gains = tensor(rng.uniform(0.5, 2.5, (4, 2)))
    alone = [post_filtered(Batch.of([each]), gains) for each in batch.split()]
    torch.testing.assert_close(post_filtered(batch, gains), torch.cat(alone))
    torch.testing.assert_close(post_filtered(batch, torch.ones_like(gains)), batch.values)


@pytest.mark.parametrize("hertz", [1, 12, 40])
def test_the_slow_part_has_the_response_of_its_three_filters(tensor, hertz):
    wave = np.sin(2 * np.pi * hertz * np.arange(2000) / 200)[:, None]
    gain = np.prod(np.cos(np.pi * hertz / 200 * np.array([1, 2, 4])) ** 2)  # 0.45 at 12 Hz
    slow = slow_part(Batch.of([tensor(wave)])).cpu().numpy()
    np.testing.assert_allclose(slow[20:-20], gain * wave[20:-20], atol=1e-5)
