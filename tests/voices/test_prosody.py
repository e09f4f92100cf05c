"""What training lacked keeps its character: song, a shout, a whisper, an aside."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile

from vtorch import Converter
from vtorch.corpus.demo import acoustics, gestures
from vtorch.corpus.demo.voices import VOICES

LOW = VOICES["synthetic_low"]


def spoken(**changes):
    rng = np.random.default_rng(7)
    said = gestures.articulate(gestures.make_sentence(rng), LOW, rng)
    return acoustics.speak(said, replace(LOW, **changes), rng)


def decibels(samples):
    return 20 * np.log10(samples.std())


def distance(one, other):
    return 10 / np.log(10) * np.sqrt(2 * ((one - other)[:, 1:] ** 2).sum(1))


@pytest.fixture(params=["default", "paper", "format 1"])
def any_voice(request, voice, device):
    if request.param == "format 1":
        released = Path(__file__).with_name("released") / "1-default.safetensors"
        converter = Converter.load(released, device)
    else:
        converter = voice(request.param)
    return lambda samples, **more: converter.convert(samples, rate=16000, without_ema=True, **more)


@pytest.mark.parametrize("semitones", [12, 19])
def test_a_raised_voice_stays_raised(any_voice, semitones):
    usual, raised = (any_voice(spoken(f0_hz=110 * 2 ** (up / 12))).f0 for up in (0, semitones))
    rise = 12 * np.log2(np.median(raised[raised > 0]) / np.median(usual[usual > 0]))
    assert rise == pytest.approx(semitones, abs=2)


@pytest.mark.parametrize("shift", [0, 3])
def test_a_melody_keeps_every_interval(any_voice, shift):
    notes = 110 * 2 ** (np.array([0, 4, 7, 12, 19, 5]) / 12)
    phase = 2 * np.pi * np.cumsum(np.repeat(notes, 8000)) / 16000
    song = sum(np.sin(k * phase) / (8 * k) for k in range(1, 24))
    f0 = any_voice(song, pitch="melody", pitch_shift=shift, force=True).f0.reshape(6, 100)[:, 20:80]
    assert np.abs(12 * np.log2(f0 / notes[:, None]) - shift).max() < 0.2


def test_a_whisper_stays_unvoiced(any_voice):
    whisper = spoken(breath=100)
    assert (any_voice(0.3 * whisper / np.abs(whisper).max()).f0 > 0).mean() < 0.15


def test_a_drop_in_level_within_a_sentence_is_kept(any_voice):
    def gap(samples):
        return decibels(samples[:middle]) - decibels(samples[middle:])

    even = spoken()
    middle = len(even) // 2
    uneven = np.r_[even[:middle], even[middle:] * 10**-0.5]
    first, second = (gap(any_voice(each).audio.samples) for each in (even, uneven))
    assert second - first == pytest.approx(10, abs=2)


def test_a_quiet_aside_converts_as_a_loud_sentence_does(any_voice):
    sentence = spoken()
    sentence = sentence[: len(sentence) // 160 * 160]
    even, aside = (any_voice(np.r_[sentence, gain * sentence, sentence]) for gain in (1, 10**-1.5))
    frames = slice(len(even.f0) // 3, 2 * len(even.f0) // 3)
    assert np.median(distance(even.mcep, aside.mcep)[frames]) < 0.15
    loud, quiet = (np.split(made.audio.samples, 3)[1] for made in (even, aside))
    assert decibels(loud) - decibels(quiet) == pytest.approx(30, abs=2)


def test_digital_silence_around_a_sentence_changes_nothing(any_voice):
    sentence = spoken()
    plain, padded = any_voice(sentence), any_voice(np.pad(sentence, 48000))
    assert distance(plain.mcep, padded.mcep[600:][: len(plain.f0)])[plain.f0 > 0].mean() < 0.15


def test_a_brief_peak_does_not_set_the_level(any_voice):
    sentence = 0.2 * spoken()
    knocked = sentence.copy()
    knocked[800:1440] = np.random.default_rng(0).choice([-3.9, 3.9], 640)
    plain, made = (any_voice(each).audio.samples for each in (sentence, knocked))
    assert np.abs(made).max() < 0.981
    assert decibels(made[16000:]) == pytest.approx(decibels(plain[16000:]), abs=1.5)


@pytest.mark.parametrize(("name", "hertz"), [("high_pitch", 271), ("sung_330hz", 330)])
def test_real_high_notes_are_tracked(real_data, any_voice, name, hertz):
    f0 = any_voice(soundfile.read(real_data / f"faults/{name}.wav")[0], pitch="melody").f0
    assert np.median(f0[f0 > 0]) == pytest.approx(hertz, rel=0.05)
