import numpy as np
import pytest
from numpy.testing import assert_allclose

from vtorch.analysis import analyser, native
from vtorch.analysis.grid import Grid
from vtorch.analysis.mcep import envelope_mcep, fit_mcep

pysptk, pyworld = native.load("pysptk"), native.load("pyworld")
GRID = Grid("baseline", 16000)


def sptk_mcep(frames, **options):
    padded = np.pad(frames, [(0, 0), (0, 112)])
    return np.array([pysptk.mcep(frame, 24, 0.42, **options) for frame in padded])


def decibels(ours, theirs):
    """Each frame's distortion, c0 included."""
    return 10 / np.log(10) * np.sqrt(2) * np.linalg.norm(ours.cpu().numpy() - theirs, axis=1)


def test_the_fit_matches_sptk(tensor, speech, numpy_frames):
    frames = numpy_frames(speech)
    found = fit_mcep(tensor(np.abs(np.fft.rfft(frames, 512)) ** 2), GRID)
    errors = decibels(found, sptk_mcep(frames, threshold=1e-8, maxiter=100))
    assert errors.mean() < 0.01
    assert errors.max() < 0.1


def test_the_whole_analysis_matches_numpy_and_sptk(analyse, speech, numpy_highpass, numpy_frames):
    (found,) = analyse(speech)
    assert decibels(found["mcep"], sptk_mcep(numpy_frames(numpy_highpass(speech)))).mean() < 0.01


def test_the_world_analysis_matches_cheaptrick(analyse, speech, numpy_highpass, monkeypatch):
    monkeypatch.setitem(analyser._SPECTRAL_FLOORS, "world", 0)  # pyworld has none
    grid = Grid("world", 16000)
    (found,) = analyse(speech, analysis="world")
    f0 = found["f0"].double().cpu().numpy()
    voiced = np.flatnonzero(f0)
    envelope = pyworld.cheaptrick(numpy_highpass(speech), f0[voiced], 0.005 * voiced, 16000)
    expected = pysptk.sp2mc(envelope, grid.order, grid.alpha)
    assert decibels(found["mcep"][found["f0"] > 0], expected).mean() < 0.1


def test_the_world_envelope_is_floored_70_db_under_the_speech(analyse):
    grid, times = Grid("world", 16000), np.arange(8000) / 16000
    wave = sum(0.05 * np.sin(2 * np.pi * hertz * times) for hertz in range(150, 2000, 150))
    (found,) = analyse(wave, analysis="world")
    spectra = pysptk.mc2sp(found["mcep"][20:-20].double().cpu().numpy(), grid.alpha, 512)
    assert_allclose(10 * np.log10(spectra[:, 192:].mean() / found["level"][0].item()), -70, atol=1)


@pytest.mark.parametrize("fit", [fit_mcep, envelope_mcep])
@pytest.mark.parametrize("rate", [8000, 16000, 48000])
def test_a_spectrum_that_the_model_can_express_is_recovered(tensor, rng, fit, rate):
    grid = Grid("baseline", rate)
    mcep = rng.normal(size=(5, grid.order + 1)) / np.arange(1, grid.order + 2)
    spectra = pysptk.mc2sp(mcep, grid.alpha, grid.fft_size)
    assert_allclose(fit(tensor(spectra), grid).cpu(), mcep, atol=1e-3)


def test_chunks_do_not_change_the_fit(tensor, vowel, numpy_frames, shrink_chunks):
    spectra = tensor(np.abs(np.fft.rfft(numpy_frames(vowel(150, 0.2)), 512)) ** 2)
    whole = fit_mcep(spectra, GRID)
    shrink_chunks(8000)
    assert_allclose(fit_mcep(spectra, GRID).cpu(), whole.cpu(), atol=1e-3)
