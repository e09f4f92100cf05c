import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import ndimage, signal

from vtorch.features.cleanup import clean, drift
from vtorch.settings import CleanupSettings


def cleanup(lowpass_hz=None, first_frame="keep"):
    return CleanupSettings(lowpass_hz=lowpass_hz, drift=False, first_frame=first_frame)


def wandering(length):
    return 40 + np.random.default_rng(length).normal(0, 0.5, (length, 2, 2)).cumsum(0)


@given(st.integers(1, 300), st.sampled_from([5, 20, 45]))
@example(1, 20)
def test_the_low_pass_is_a_hann_windowed_sinc_with_mirrored_ends(tensor, frames, hertz):
    positions, taps = wandering(frames), signal.firwin(81, hertz, window="hann", fs=200)
    expected = ndimage.convolve1d(positions, taps, axis=0, mode="reflect")
    assert_allclose(clean(tensor(positions), cleanup(hertz), 0.005).cpu(), expected, atol=1e-4)


def test_a_low_pass_at_45_hz_removes_mains_hum_and_keeps_movement(tensor):
    times = np.arange(400)[:, None, None] * 0.005
    movement, hum = 20 + np.sin(2 * np.pi * 6 * times), np.sin(2 * np.pi * 50 * times)
    found = clean(tensor(movement + hum), cleanup(45), 0.005).cpu()
    assert_allclose(found[40:-40], movement[40:-40], atol=0.01)


def test_a_low_pass_above_the_nyquist_frequency_changes_nothing(tensor):
    positions = wandering(50)
    assert_allclose(clean(tensor(positions), cleanup(100), 0.006).cpu(), positions, atol=1e-4)


@pytest.mark.parametrize(
    ("option", "frames", "expected"),
    [
        ("keep", 3, [0, 1, 2]),
        ("repeat", 3, [0, 0, 1, 2]),
        ("delete", 3, [1, 2]),
        ("delete", 1, [0]),
    ],
)
def test_the_first_frame_is_kept_repeated_or_deleted(tensor, option, frames, expected):
    positions = tensor(wandering(frames))
    assert clean(positions, cleanup(first_frame=option), 0.005).equal(positions[expected])


@pytest.mark.parametrize("utterances", [1, 2, 30, 99, 460])
def test_drift_is_scipys_forward_and_backward_filter_at_any_corpus_size(tensor, utterances):
    means = wandering(utterances)
    mirrored = np.pad(means, [(100, 100), (0, 0), (0, 0)], "symmetric")
    slow = signal.filtfilt(signal.firwin(100, 0.04), 1, mirrored, axis=0, padlen=0)[100:-100]
    assert_allclose(drift(tensor(means)).cpu(), slow - slow.mean(0), atol=1e-4)


def test_drift_follows_the_session_and_not_the_sentences(tensor, rng):
    slow = np.linspace(-2, 2, 460)[:, None, None]
    means = 30 + slow + rng.normal(0, 0.3, slow.shape)
    assert_allclose(drift(tensor(means)).cpu(), slow, atol=0.25)
