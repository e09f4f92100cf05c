import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import signal

from vtorch.analysis.grid import Grid
from vtorch.runtime import seeded
from vtorch.synthesize.excitation import pulses_and_noise, pulses_or_noise

GRID = Grid("baseline", 16000)
both_kinds = pytest.mark.parametrize("kind", [pulses_or_noise, pulses_and_noise])


@pytest.fixture
def excite(tensor, tape, device):
    def make(kind, f0, seed=0, samples=None, grid=GRID):
        waves = tape(np.zeros(10 * grid.hop), np.zeros(samples or 80 * len(f0)), grid=grid)
        with seeded(seed, device):  # after another recording, which must make no difference
            made = kind(tensor(np.r_[np.full(10, 90 + seed), f0], torch.float32), waves)
        return waves.like(made).split()[1].cpu().numpy()

    return make


def harmonic_share(wave, pitch, low, high):
    """Of the power between two frequencies, in one second of a whole number of periods."""
    power, hertz = np.abs(np.fft.rfft(wave)[low:high]) ** 2, np.arange(low, high)
    return power[hertz % pitch == 0].sum() / power.sum()


@both_kinds
@pytest.mark.parametrize("pitch", [0, 70, 233, 490])
def test_power_is_one_in_every_band(excite, kind, pitch):
    wave = excite(kind, [pitch] * 400)
    assert np.mean(wave**2) == pytest.approx(1, rel=0.07)
    assert abs(wave.mean()) < 0.02
    bands = (np.abs(np.fft.rfft(wave)[1:]) ** 2).reshape(4, -1).mean(1) / len(wave)
    assert_allclose(bands, 1, rtol=0.2)


@both_kinds
@pytest.mark.parametrize("pitch", [70, 233, 500])
def test_low_frequencies_hold_only_harmonics_of_the_pitch(excite, kind, pitch):
    assert harmonic_share(excite(kind, [pitch] * 200), pitch, 1, 1200) > 0.9


def test_only_the_mixed_kind_is_noisy_at_high_frequencies(excite):
    assert harmonic_share(excite(pulses_or_noise, [233] * 200), 233, 7000, 8000) > 0.99
    assert harmonic_share(excite(pulses_and_noise, [233] * 200), 233, 7000, 8000) < 0.5


def test_pulses_follow_a_glide(excite):
    f0 = np.linspace(100, 200, 200)
    peaks, _ = signal.find_peaks(excite(pulses_or_noise, f0), height=4, distance=20)
    between = (peaks[1:] + peaks[:-1]) / 2
    assert_allclose(np.diff(peaks), 16000 / np.interp(between / 80, range(200), f0), atol=1.1)


def test_the_pitch_stays_clean_after_half_a_minute(excite):
    assert harmonic_share(excite(pulses_or_noise, [233] * 6000)[-16000:], 233, 1, 8000) > 0.99


def test_pulses_run_only_between_two_voiced_frames(excite):
    first, second = (excite(pulses_or_noise, [0, 0, 120, 120, 120, 0], seed) for seed in (1, 2))
    assert np.flatnonzero(np.isclose(first, second, 0, 1e-4)).tolist() == list(range(160, 321))


@both_kinds
def test_the_noise_comes_from_the_seed_alone(excite, kind):
    f0, state = [0, 0, 120, 120], torch.get_rng_state()
    assert np.array_equal(excite(kind, f0, 1), excite(kind, f0, 1))
    assert not np.array_equal(excite(kind, f0, 1), excite(kind, f0, 2))
    assert torch.get_rng_state().equal(state)


@both_kinds
@given(samples=st.integers(120, 2000), rate=st.sampled_from([8000, 16000, 22050, 44100]))
def test_any_length_and_contour_give_that_many_finite_samples(excite, kind, samples, rate):
    grid, rng = Grid("baseline", rate), np.random.default_rng(samples)
    f0 = rng.choice([0.0, 40, 100, 1000], grid.frames(samples))
    wave = excite(kind, f0, 0, samples, grid)
    assert wave.shape == (samples,) and np.isfinite(wave).all()


def test_no_harmonic_lies_on_the_nyquist_frequency(excite):
    spectrum = np.abs(np.fft.rfft(excite(pulses_or_noise, [500] * 400)))
    assert spectrum[-1] < 0.01 * spectrum.max()
