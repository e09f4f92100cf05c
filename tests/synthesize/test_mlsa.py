import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import signal

from vtorch.analysis import native
from vtorch.analysis.grid import Grid
from vtorch.analysis.mcep import log_energy, with_energy
from vtorch.analysis.waves import Waves
from vtorch.synthesize.mlsa import mlsa_filter

pysptk = native.load("pysptk")
GRID = Grid("baseline", 16000)
rates = pytest.mark.parametrize("rate", [8000, 16000, 44100])


def random_mcep(rng, frames, grid=GRID):
    return rng.normal(0, 0.8, (frames, grid.order + 1)) / np.arange(1, grid.order + 2)


def filtered(wave, mcep, grid):
    """A single frame of `mcep` is held."""
    waves = Waves.of([wave], grid)
    return waves.like(mlsa_filter(waves, mcep.expand(grid.frames(len(wave)), -1))).split()[0]


def sptk_filter(wave, mcep, grid):
    """SPTK's MLSA filter, whose coefficients move in straight lines from frame to frame."""
    places, b = np.arange(len(wave)) / grid.hop, pysptk.mc2b(mcep, grid.alpha)
    b = np.stack([np.interp(places, np.arange(len(b)), column) for column in b.T], 1)
    delay = pysptk.mlsadf_delay(grid.order, 5)
    return np.array(
        [
            pysptk.mlsadf(sample * np.exp(row[0]), row, grid.alpha, 5, delay)
            for sample, row in zip(wave, b, strict=True)
        ]
    )


@rates
def test_a_fixed_filter_has_sptks_impulse_response_and_spectrum(tensor, rng, rate):
    grid = Grid("baseline", rate)
    mcep, impulse = random_mcep(rng, 1, grid), signal.unit_impulse(2048, 130)
    found = filtered(tensor(impulse), tensor(mcep), grid).cpu().numpy()
    expected = sptk_filter(impulse, mcep, grid)
    assert_allclose(found, expected, atol=0.005 * np.abs(expected).max())
    assert np.abs(20 * np.log10(np.abs(np.fft.rfft(found) / np.fft.rfft(expected)))).max() < 0.1


def test_a_moving_filter_stays_close_to_sptks(tensor, rng):
    start, end = random_mcep(rng, 2)
    mcep, noise = np.linspace(start, end, 40), rng.normal(size=3200)
    found = filtered(tensor(noise), tensor(mcep), GRID).cpu().numpy()
    expected = sptk_filter(noise, mcep, GRID)
    assert np.linalg.norm(found - expected) < 0.02 * np.linalg.norm(expected)


def test_each_frame_acts_at_its_own_sample(tensor, rng):
    mcep = np.zeros((10, 25))
    mcep[:, 0] = rng.normal(size=10)
    found = filtered(tensor(np.ones(800)), tensor(mcep), GRID)
    assert_allclose(found[::80].cpu(), np.exp(mcep[:, 0]), rtol=1e-4)


@given(st.integers(120, 2000), st.sampled_from([16000, 22050]))
@example(120, 22050)
def test_a_flat_filter_returns_every_sample(tensor, samples, rate):
    grid, wave = Grid("baseline", rate), np.random.default_rng(samples).normal(size=samples)
    flat = np.zeros((grid.frames(samples), grid.order + 1))
    assert_allclose(filtered(tensor(wave), tensor(flat), grid).cpu(), wave, atol=1e-5)


@rates
def test_log_energy_is_that_of_the_impulse_response(tensor, rng, rate):
    grid = Grid("baseline", rate)
    mcep = random_mcep(rng, 4, grid)
    responses = [pysptk.c2ir(pysptk.freqt(frame, 1023, -grid.alpha), 1024) for frame in mcep]
    expected = np.log(np.linalg.norm(responses, axis=1))
    assert_allclose(log_energy(tensor(mcep), grid).cpu(), expected, atol=1e-4)


def test_a_shape_given_an_energy_makes_noise_that_loud(tensor, rng):
    shape = tensor(random_mcep(rng, 1)[:, 1:])
    mcep = with_energy(shape, tensor([np.log(0.1)]), GRID)
    assert mcep[:, 1:].equal(shape)
    wave = filtered(tensor(rng.normal(size=32000)), mcep, GRID)
    assert wave.std().item() == pytest.approx(0.1, rel=0.05)
