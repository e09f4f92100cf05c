import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import signal

from vtorch.analysis.grid import Grid
from vtorch.analysis.waveform import fir_filter, highpass, periodogram, resample, windowed_frames

GRID = Grid("baseline", 16000)


def sine(hertz, samples, rate):
    return np.sin(2 * np.pi * hertz * np.arange(samples) / rate)


def test_the_grid_at_16_khz_is_the_papers():
    assert (GRID.hop, GRID.fft_size, GRID.order, GRID.alpha) == (80, 512, 24, 0.42)
    assert [GRID.frames(samples) for samples in (839, 840, 880)] == [10, 11, 11]


@pytest.mark.parametrize("rate", [8000, 16000, 22050, 44100, 48000])
def test_the_grid_warps_as_an_all_pass_filter_does(rate):
    grid = Grid("baseline", rate)
    _, response = signal.freqz([-grid.alpha, 1], [1, -grid.alpha], np.linspace(0, np.pi, 33))
    assert_allclose(grid.warped_frequencies(64), -np.unwrap(np.angle(response)), atol=1e-12)
    assert grid.frame_seconds == pytest.approx(0.005, rel=0.01)


@given(st.integers(1, 20000), st.sampled_from([1, 3, 81, 1601]))
def test_fir_filtering_is_convolution_without_delay(tensor, samples, count):
    rng = np.random.default_rng(samples)
    wave, taps = rng.normal(size=samples), rng.normal(size=count) / count**0.5
    taps = taps + taps[::-1]
    expected = signal.convolve(wave, taps, "same")
    assert_allclose(fir_filter(tensor(wave), tensor(taps)).cpu(), expected, atol=1e-4)


@pytest.mark.parametrize("samples", [100, 30001])
def test_the_high_pass_is_festvoxs(tape, rng, numpy_highpass, samples):
    wave = rng.normal(size=samples)
    assert_allclose(
        highpass(tape(np.ones(99), wave)).split()[1].cpu(), numpy_highpass(wave), atol=1e-5
    )


@pytest.mark.parametrize("rate", [8000, 22050, 48000])
def test_the_high_pass_removes_hum_at_any_rate(tape, rate):
    hum, voice = sine(50, rate // 2, rate), sine(100, rate // 2, rate)
    inner = slice(rate // 10, -rate // 10)
    assert_allclose(
        highpass(tape(hum + voice, grid=Grid("baseline", rate))).split()[0].cpu()[inner],
        voice[inner],
        atol=0.01,
    )


@given(st.integers(40, 2000))
def test_frames_and_their_spectra_match_numpy(tape, numpy_frames, samples):
    wave = np.random.default_rng(samples).normal(0.3, 1, samples)
    frames, expected = windowed_frames(tape(np.ones(90), wave))[1:], numpy_frames(wave)
    assert_allclose(frames.cpu(), expected, atol=1e-6)
    spectra = np.abs(np.fft.rfft(expected, 512)) ** 2
    assert_allclose(periodogram(frames, GRID).cpu(), spectra, atol=1e-4)


@pytest.mark.parametrize(
    ("rate", "new_rate"), [(44100, 16000), (48000, 16000), (8000, 16000), (16000, 22050)]
)
def test_resampling_keeps_a_tone_and_its_timing(tensor, rate, new_rate):
    found = resample(tensor(sine(3210, rate // 2, rate)), rate, new_rate).cpu()
    expected = sine(3210, new_rate // 2, new_rate)
    assert len(found) == len(expected)
    assert_allclose(found[500:-500], expected[500:-500], atol=1e-3)


def test_resampling_removes_what_would_alias(tensor):
    found = resample(tensor(sine(8600, 24000, 48000)), 48000, 16000)
    assert found[500:-500].abs().max() < 1e-3


@given(st.integers(1, 3000), st.sampled_from([8000, 11025, 16000, 44100]))
def test_resampling_keeps_the_duration(tensor, samples, rate):
    found = resample(tensor(np.ones(samples)), rate, 16000)
    assert abs(len(found) - samples * 16000 / rate) <= 0.5


def test_a_long_recording_is_resampled_without_seams(tensor):
    seconds = 50
    found = resample(tensor(sine(997, seconds * 44100, 44100)), 44100, 16000).cpu().numpy()
    assert np.abs(found - sine(997, seconds * 16000, 16000))[500:-500].max() < 1e-3


def test_resampling_follows_its_input_to_another_device():
    assert resample(torch.zeros(1600, device="meta"), 16000, 8000).device.type == "meta"
