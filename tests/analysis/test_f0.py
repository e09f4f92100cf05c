import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from vtorch.analysis.f0 import bridged, estimate_range, find_f0, periodicity, range_of
from vtorch.analysis.grid import Grid
from vtorch.batch import Batch
from vtorch.files.audio import Audio
from vtorch.settings import Settings

LIMITS = 60.0, 500.0
every_tracker = pytest.mark.parametrize("tracker", ["torch", "rapt", "harvest"])


@every_tracker
@pytest.mark.parametrize(("pitch", "rate"), [(80, 16000), (190, 22050), (400, 8000)])
def test_a_steady_pitch_is_found(tape, vowel, tracker, pitch, rate):
    grid, wave = Grid("baseline", rate), vowel(pitch, 0.4, rate)
    f0 = find_f0(tape(wave, grid=grid), tracker, LIMITS, strict=True)
    assert len(f0) == grid.frames(len(wave))
    assert_allclose(f0[10:-10].cpu(), pitch, rtol=0.01)


@every_tracker
def test_a_glide_is_followed_without_delay(tape, vowel, tracker):
    pitch = np.geomspace(120, 240, 8000)  # 0.7% a frame
    f0 = find_f0(tape(vowel(pitch)), tracker, LIMITS, strict=True)
    errors = np.log(f0.cpu().numpy()[10:-10] / pitch[::80][10:-10])
    assert np.abs(errors).max() < 0.02
    assert abs(errors.mean()) < 0.005


@every_tracker
def test_only_the_vowel_is_voiced(tape, vowel, tracker):
    f0 = find_f0(tape(np.pad(vowel(150, 0.2), 3200)), tracker, LIMITS, strict=True)
    assert f0[44:76].all()
    assert not f0[:30].any() and not f0[90:].any()


def test_a_track_does_not_depend_on_what_was_tracked_before(tape, vowel, rng):
    wave = vowel(130, 0.2) * np.geomspace(1, 1e-3, 3200)
    others = [rng.normal(size=samples) for samples in (802, 804, 805)]
    tracks = [find_f0(tape(other, wave), "rapt", LIMITS, True)[-40:] for other in others]
    assert tracks[0].any()
    assert tracks[0].equal(tracks[1]) and tracks[0].equal(tracks[2])


@pytest.mark.parametrize("pitch", [75, 210, 420])
def test_a_speakers_range_holds_their_pitch_but_not_its_octaves(vowel, pitch):
    glide = np.linspace(0.9 * pitch, 1.1 * pitch, 8000)
    low, high = estimate_range([Audio(vowel(glide).astype(np.float32), 16000)])
    assert 0.4 * pitch < low < 0.8 * pitch
    assert 1.3 * pitch < high < 2.5 * pitch


def test_silence_has_no_range():
    assert estimate_range([Audio(np.zeros(8000, np.float32), 16000)]) is None


@every_tracker
@pytest.mark.parametrize("pitch", [271, 330, 660])
def test_a_found_range_gives_way_to_song_and_a_given_one_does_not(tape, vowel, tracker, pitch):
    waves = tape(np.r_[vowel(110, 1.2), vowel(pitch, 1.2)])
    f0 = find_f0(waves, tracker, (60, 215), strict=False).cpu()
    assert_allclose(f0[10:230], 110, rtol=0.01)
    assert_allclose(f0[250:-10], pitch, rtol=0.01)
    assert find_f0(waves, tracker, (60, 215), strict=True).max() < 230


def test_octave_errors_do_not_move_the_range():
    voiced = np.linspace(110, 130, 200)
    assert range_of(np.r_[voiced, voiced[::20] * 2, voiced[::20] / 2]) == range_of(voiced)


@given(st.floats(50, 700))
def test_a_found_range_is_a_valid_setting(pitch):
    limits = range_of(np.full(50, pitch))
    assert limits[0] < pitch < limits[1]
    assert Settings.create(f0={"source_range": limits}).f0.source_range == limits


@given(st.lists(st.just(0.0) | st.floats(50, 500), min_size=1, max_size=15).filter(any))
def test_bridging_is_linear_interpolation(tensor, f0):
    voiced = np.flatnonzero(f0)
    expected = np.interp(range(len(f0)), voiced, np.array(f0)[voiced])
    assert_allclose(
        bridged(Batch.of([tensor([70.0]), tensor(f0)]), 100.0)[1:].cpu(), expected, rtol=1e-5
    )


def test_bridging_nothing_gives_the_fallback(tensor):
    assert bridged(Batch(tensor([0.0, 0.0, 90]), (2, 1)), 123.0).tolist() == [123, 123, 90]


def test_periodicity_tells_a_vowel_from_noise_and_silence(tape, tensor, vowel, rng):
    wave = np.r_[vowel(125, 0.2), rng.normal(0, 0.1, 3200), np.zeros(3200)]
    found = periodicity(tape(wave), tensor(np.full(120, 125.0)))
    assert found[5:35].min() > 0.95
    assert found[45:75].max() < 0.3
    assert not found[85:].any()
    assert found.min() >= 0 and found.max() <= 1
