from itertools import product

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import signal

from vtorch.analysis.grid import Grid
from vtorch.analysis.tracker import track_f0
from vtorch.analysis.viterbi import best_path
from vtorch.analysis.waves import Waves


@pytest.fixture
def track(tensor):
    def run(*waves, rate=16000, limits=None):
        tape = Waves.of([tensor(wave) for wave in waves], Grid("baseline", rate))
        return [f0.cpu().numpy() for f0 in track_f0(tape, limits).split(tape.frames.lengths)]

    return run


@pytest.fixture
def sentence(vowel, rng):
    """Three syllables of 40 frames, from frames 20, 80 and 140 of 200, in faint noise."""
    glides = [np.geomspace(start, stop, 3200) for start, stop in [(110, 140), (150, 120), (99, 85)]]
    wave = np.concatenate([np.pad(vowel(glide, 0.2), (1600, 0)) for glide in glides])
    return np.pad(wave, (0, 1600)) + rng.normal(0, 1e-4, 16000)


@pytest.mark.parametrize("rate", [8000, 11025, 16000, 22050, 44100, 48000])
def test_every_pitch_is_found_at_every_rate(track, vowel, rate):
    pitches = np.geomspace(50, 1000, 9)
    tracks = track(*(vowel(pitch, 0.2, rate) for pitch in pitches), rate=rate)
    for f0, pitch in zip(tracks, pitches, strict=True):
        assert f0.dtype == np.float32
        assert len(f0) == Grid("baseline", rate).frames(round(0.2 * rate))
        assert_allclose(f0[7:-7], pitch, rtol=0.005)


def test_a_glide_is_followed_without_delay(track, vowel):
    pitch = np.geomspace(120, 240, 8000)  # 0.7% a frame
    (f0,) = track(vowel(pitch))
    errors = np.log(f0[5:-5] / pitch[::80][5:-5])
    assert np.abs(errors).max() < 0.005
    assert abs(errors.mean()) < 0.001


@pytest.mark.parametrize("tonic", [90, 220, 400])
def test_a_melody_keeps_its_octave_leaps(track, vowel, tonic):
    notes = tonic * 2 ** (np.array([0, 12, 0, 7, -5, 14, 2]) / 12)
    (f0,) = track(vowel(notes.repeat(4000), 1.75))
    assert_allclose(f0.reshape(7, 50)[:, 8:-8] / notes[:, None], 1, rtol=0.01)


def test_a_missing_fundamental_is_found(track, vowel):
    telephone = signal.butter(6, 300, "highpass", fs=16000, output="sos")
    (f0,) = track(signal.sosfilt(telephone, vowel(105)))
    assert_allclose(f0[10:-10], 105, rtol=0.01)


@pytest.mark.parametrize("noise", [0, 0.3])
def test_only_the_syllables_are_voiced(track, sentence, rng, noise):
    (f0,) = track(sentence + rng.normal(0, noise * sentence.std(), 16000))
    assert_allclose(np.flatnonzero(np.diff(f0 > 0)), [20, 60, 80, 120, 140, 180], atol=3)


def test_silence_noise_and_whisper_are_unvoiced(track, rng):
    white = rng.normal(0, 0.1, 32000)
    rumble = signal.lfilter([0.1], [1, -0.99], white)
    whisper = sum(signal.lfilter(*signal.iirpeak(hz, 4, 16000), white) for hz in (600, 1400))
    silent, *noisy = track(np.zeros(8000), white, rumble, whisper)
    assert not silent.any()
    assert max(np.mean(f0 > 0) for f0 in noisy) < 0.05


@pytest.mark.parametrize("mains", [50, 60, 100, 120])
def test_faint_hum_in_long_pauses_is_unvoiced(track, sentence, mains):
    phase = 2 * np.pi * mains * np.arange(80000) / 16000
    hum = 0.03 * sentence.std() * (np.sin(phase) + np.sin(3 * phase) / 3)
    (f0,) = track(np.pad(sentence, 32000) + hum)
    assert not f0[:415].any() and not f0[585:].any()
    assert np.count_nonzero(f0) > 110


def test_a_held_note_is_not_taken_for_hum(track, vowel):
    (f0,) = track(vowel(100, 3))
    assert_allclose(f0[5:-5], 100, rtol=0.005)


def test_a_quiet_sentence_between_loud_ones_is_tracked_as_well(track, sentence):
    (f0,) = track(np.r_[sentence, sentence / 10**1.5, sentence])
    loud, quiet, _ = f0.reshape(3, 200)
    assert np.count_nonzero(loud) > 110
    assert np.count_nonzero(abs(quiet - loud) > 0.1) <= 4


def test_gain_and_a_click_change_nothing(track, sentence):
    clicked = sentence / 100
    clicked[5600] = 1
    usual, *others = track(sentence, sentence / 1e4, sentence * 1e3, clicked)
    assert usual.any()
    for f0 in others:
        assert_allclose(f0, usual, rtol=1e-3)


@pytest.mark.parametrize("rate", [16000, 22050])
def test_neighbours_and_chunks_change_nothing(track, sentence, vowel, shrink_chunks, rate):
    waves = [vowel(300, 0.055), sentence[2000:13001] / 1000, np.zeros(801), vowel(70, 0.21)]
    alone = [track(wave, rate=rate)[0] for wave in waves]
    shrink_chunks(2**16)
    for together, f0 in zip(track(*waves, rate=rate), alone, strict=True):
        assert_allclose(together, f0, rtol=1e-4)


@pytest.mark.parametrize("samples", [1, 50, 800])
def test_the_shortest_recordings_get_their_frames(track, vowel, samples):
    (f0,) = track(vowel(200)[:samples])
    assert len(f0) == (samples + 40) // 80
    assert_allclose(f0[3:-3], 200, rtol=0.01)


@given(st.integers(40, 1000), st.integers(40, 400), st.integers(20, 600))
def test_limits_are_kept(track, vowel, pitch, low, width):
    (f0,) = track(vowel(pitch, 0.25), limits=(low, low + width))
    assert np.all((f0 == 0) | ((low <= f0) & (f0 <= low + width)))
    if low <= pitch <= low + width:
        assert_allclose(f0[10:-10], pitch, rtol=0.01)


@given(st.integers(1, 7), st.integers(1, 3), st.integers(0, 1000))
def test_the_best_path_is_the_best_of_all(tensor, moves, states, seed):
    scores = np.random.default_rng(seed).integers(0, 4, (moves, states, states))  # with ties

    def total(path):
        return scores[range(moves), path[:-1], path[1:]].sum()

    found = best_path(tensor(scores.astype(float))).tolist()
    assert total(found) == max(map(total, product(range(states), repeat=moves + 1)))


@pytest.mark.parametrize(
    ("name", "low", "high"),
    [("clean", 70, 170), ("high_pitch", 170, 400), ("sung_330hz", 290, 360)],
)
def test_real_voices_stay_in_their_octave(track, real_data, name, low, high):
    (f0,) = track(soundfile.read(real_data / f"faults/{name}.wav")[0])
    assert np.mean(f0 > 0) > 0.5
    assert low < f0[f0 > 0].min() and f0.max() < high


def test_a_real_whisper_is_unvoiced(track, real_data):
    (f0,) = track(soundfile.read(real_data / "faults/whisper.wav")[0])
    assert np.mean(f0 > 0) < 0.05
