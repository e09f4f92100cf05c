import shutil

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose

from vtorch.analysis import native
from vtorch.conversion import pieces
from vtorch.corpus import find_recordings, pair_recordings
from vtorch.errors import DataError, SettingsError
from vtorch.evaluate.audio import evaluate_audio
from vtorch.files.ema import EmaLayout, read_ema
from vtorch.settings import parts

both_methods = pytest.mark.parametrize("method", ["default", "paper"])


def measured_pitch(conversion):
    """The median, by a tracker that conversion doesn't use."""
    f0, _ = native.load("pyworld").dio(conversion.audio.samples.astype(float), 16000)
    return np.median(f0[f0 > 0])


def decibels_apart(one, other):
    """Frame by frame, between two mel-cepstra."""
    return 10 / np.log(10) * np.sqrt(2 * ((one - other)[:, 1:] ** 2).sum(1))


@pytest.mark.parametrize("synthesis", parts.BUILT_IN["synthesis"])
def test_each_synthesis_keeps_the_length_and_the_loudness(voice, sentence, synthesis):
    source, _ = soundfile.read(sentence)
    made = voice().convert(sentence, synthesis=synthesis)
    assert len(made.audio.samples) == len(source)
    assert abs(20 * np.log10(made.audio.samples.std() / source.std())) < 4
    assert measured_pitch(made) == pytest.approx(
        110 if synthesis == "differential" else 205, rel=0.15
    )


@both_methods
def test_the_audio_has_the_targets_spectrum(voice, held_out, workspace, tmp_path, method):
    for pair in held_out.pairs:
        voice(method).convert(pair.source.audio).save(tmp_path / pair.target.audio.name)
    pairs, _ = pair_recordings(find_recordings(tmp_path), [p.target for p in held_out.pairs])
    assert evaluate_audio(pairs, workspace).mcd < evaluate_audio(held_out.pairs, workspace).mcd - 1


@both_methods
def test_pitch_shift_and_strength(voice, sentence, method):
    usual, higher, untouched = (
        voice(method).convert(sentence, **options)
        for options in ({}, {"pitch_shift": 7}, {"strength": 0})
    )
    assert measured_pitch(higher) / measured_pitch(usual) == pytest.approx(2 ** (7 / 12), rel=0.03)
    assert measured_pitch(untouched) == pytest.approx(110, rel=0.15)
    half = voice(method).convert(sentence, strength=0.5)
    whole = decibels_apart(usual.mcep, untouched.mcep).mean()
    for end in usual, untouched:
        assert 0.35 * whole < decibels_apart(half.mcep, end.mcep).mean() < 0.75 * whole


def test_no_strength_in_a_differential_filter_returns_the_input(voice, sentence):
    made = voice().convert(sentence, synthesis="differential", strength=0)
    assert_allclose(made.audio.samples, soundfile.read(sentence)[0], atol=2e-3)
    with pytest.raises(SettingsError, match="keeps the pitch"):
        voice().convert(sentence, synthesis="differential", pitch_shift=2)


@both_methods
def test_loud_input_is_lowered_and_not_clipped(voice, sentence, wav, method):
    source, _ = soundfile.read(sentence)
    loud = np.clip(20 * source, -1, 1)
    made, faint = (voice(method).convert(wav(gain * loud)).audio.samples for gain in (1, 1 / 64))
    assert np.abs(made).max() == pytest.approx(0.98, abs=1e-3)
    peaks = np.abs(faint) > 0.9 * np.abs(faint).max()  # a clipped wave would be flat there
    assert_allclose(made[peaks], faint[peaks] * 0.98 / np.abs(faint).max(), atol=0.01)


ODD_SOUNDS = {
    "digital silence": np.zeros(8000),
    "noise": np.random.default_rng(0).normal(0, 0.05, 8000),
    "a pure tone": 0.3 * np.sin(2 * np.pi * 200 / 16000 * np.arange(8000)),
    "a click": np.eye(1, 8000, 4000)[0] / 2,
    "the shortest file": np.random.default_rng(0).normal(0, 0.05, 801),
}


@pytest.mark.parametrize("name", ODD_SOUNDS)
@pytest.mark.parametrize(
    ("method", "synthesis"), [("default", None), ("default", "world"), ("paper", None)]
)
def test_odd_sounds_can_be_forced_and_give_finite_ones(voice, wav, name, method, synthesis):
    sound = ODD_SOUNDS[name]
    made = voice(method).convert(wav(sound), synthesis=synthesis, force=True)
    assert len(made.audio.samples) == len(sound)
    assert made.audio.samples.std() <= 4 * sound.std() + 1e-6
    assert made.f0.any() == (name == "a pure tone")


@both_methods
def test_a_folder_converts_as_its_files_do_alone(voice, demo, method):
    for recording, together in voice(method).convert_all(
        find_recordings(demo / "synthetic_low")[:3]
    ):
        alone = voice(method).convert(recording.audio)
        assert decibels_apart(alone.mcep, together.mcep).mean() < 0.02


def test_cutting_a_long_recording_leaves_no_seam(voice, held_out, wav, monkeypatch):
    said = [soundfile.read(pair.source.audio)[0] for pair in held_out.pairs]
    path = wav(np.concatenate(said * 2))
    # This synthesis has no noise or pulses of its own, so the very samples should agree.
    whole = voice().convert(path, synthesis="differential")
    monkeypatch.setattr(pieces, "LONGEST_FRAMES", 700)
    cut = voice().convert(path, synthesis="differential")
    assert decibels_apart(whole.mcep, cut.mcep).mean() < 0.1
    assert np.abs(whole.audio.samples - cut.audio.samples).max() < 0.1 * whole.audio.samples.max()


@pytest.mark.parametrize("synthesis", parts.BUILT_IN["synthesis"])
def test_no_synthesis_leaves_a_gap_or_a_click_at_a_seam(voice, monkeypatch, synthesis):
    phase = 2 * np.pi * 110 / 16000 * np.arange(6 * 16000)  # one note, with no pause to cut in
    note = sum(np.sin(k * phase) / (9 * k) for k in range(1, 70))
    monkeypatch.setattr(pieces, "LONGEST_FRAMES", 500)
    samples = (
        voice().convert(note, rate=16000, synthesis=synthesis, force=True).audio.samples[8000:-8000]
    )
    blocks = np.lib.stride_tricks.sliding_window_view(samples, 800)[::80]
    level, jump = 20 * np.log10([blocks.std(1), np.abs(np.diff(blocks)).max(1)])
    assert np.abs(level - np.median(level)).max() < 2.5
    assert jump.max() - np.median(jump) < 4


def test_a_differential_conversion_reports_the_pitch_that_it_has(voice, sentence):
    made = voice().convert(sentence, synthesis="differential")
    assert np.median(made.f0[made.f0 > 0]) == pytest.approx(measured_pitch(made), rel=0.03)


@pytest.mark.parametrize(("seconds", "rumble"), [(5, 0), (70, 0), (40, 0.02)])
def test_long_pauses_do_not_change_the_speech(voice, sentence, wav, seconds, rumble):
    source, _ = soundfile.read(sentence)
    pause = np.resize(source[:1200], seconds * 16000)
    long = np.r_[source, pause]
    long += rumble * np.sin(2 * np.pi * 20 / 16000 * np.arange(len(long)))
    alone, paused = (voice().convert(wav(each)) for each in (long[: len(source)], long))
    speech = alone.f0 > 0
    assert decibels_apart(alone.mcep, paused.mcep[: len(speech)])[speech].mean() < 0.1


@pytest.mark.parametrize("mapper", ["gmm", "gmm_net", "tree"])
def test_a_model_with_ema_does_without_only_when_asked(voice, sentence, tmp_path, mapper):
    converter, lone = voice(feature="emamcep", mapper=mapper), shutil.copy(sentence, tmp_path)
    with pytest.raises(DataError, match="without_ema=true"):
        converter.convert(lone)
    assert_allclose(
        *(converter.convert(p, without_ema=True).mcep for p in (lone, sentence)), atol=1e-4
    )
    usual, source = converter.convert(sentence), converter.convert(sentence, strength=0)
    without = converter.convert(lone, without_ema=True)
    gap = decibels_apart(without.mcep, usual.mcep).mean()
    assert 0 < gap < decibels_apart(source.mcep, usual.mcep).mean() / 2


def test_the_targets_ema_is_predicted_by_name_in_mm(voice, held_out):
    pair = held_out.pairs[0]
    made = voice("paper", feature="emamcep").convert(pair.source.audio)
    real = read_ema(pair.target.ema, EmaLayout.named("mocha"))
    assert made.ema.sensors == real.sensors
    assert len(made.ema.times) == len(made.mcep)  # though the source's EMA ends early
    assert_allclose(made.ema.positions.mean(0), real.positions.mean(0), atol=1.5)


def test_a_click_does_not_silence_the_voicing_of_a_quiet_recording(voice, sentence, wav):
    quiet = soundfile.read(sentence)[0] / 100
    clean = voice("paper").convert(wav(quiet)).f0 > 0
    quiet[400:404] = 0.9
    assert ((voice("paper").convert(wav(quiet)).f0 > 0) == clean).mean() > 0.95


def test_a_folder_may_be_given_by_its_path(voice, sentence, tmp_path):
    shutil.copy(sentence, tmp_path)
    [(recording, made)] = voice("paper").convert_all(str(tmp_path))
    assert (recording.name, len(made.mcep)) == (sentence.stem, len(made.f0))
    with pytest.raises(SettingsError, match="channel=0"):
        voice("paper").convert(sentence, channel=0)
