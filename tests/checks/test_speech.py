"""Speech detection, on sounds that are made here and on real speech."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch
from scipy import signal

from vtorch.analysis.analyser import Analyser
from vtorch.analysis.grid import Grid
from vtorch.analysis.waveform import on_tape
from vtorch.checks.speech import detect_speech, holds_speech, no_speech, non_speech
from vtorch.corpus.demo import acoustics, gestures
from vtorch.corpus.demo.voices import VOICES
from vtorch.files.audio import Audio, read_audio

RATE = 16000
TIMES = np.arange(3 * RATE) / RATE
GRID = Grid("world", RATE)


def noise(samples=3 * RATE, slope=0.0):
    spectrum = np.fft.rfft(np.random.default_rng(samples).standard_normal(samples))
    shaped = np.fft.irfft(spectrum / np.arange(40, 40 + len(spectrum)) ** slope, samples)
    return shaped / shaped.std()


def harmonics(hertz, count, times=TIMES):
    return sum(np.sin(2 * np.pi * k * hertz * times) / k for k in range(1, count + 1))


def melody(seconds, decay, chord=(0,)):
    times = TIMES[: round(seconds * RATE)]
    shape = np.exp(-decay * times) * np.minimum(1, 100 * times[::-1])
    steps = np.resize([0, 4, 7, 2, 9, 5, 12], round(3 / seconds))
    notes = [sum(harmonics(196 * 2 ** ((s + c) / 12), 8, times) for c in chord) for s in steps]
    return np.concatenate([note * shape for note in notes])


def vowel(hertz, formants, tremor):
    wave = harmonics(hertz, 30, TIMES + tremor / 30 * np.sin(30 * TIMES))
    for formant in formants:
        wave = signal.lfilter([1], [1, -1.96 * np.cos(2 * np.pi * formant / RATE), 0.96], wave)
    return wave


@cache
def sentence(voice="synthetic_low", seed=0, **changes):
    rng = np.random.default_rng(seed)
    said = gestures.articulate(gestures.make_sentence(rng), VOICES[voice], rng)
    wave = acoustics.speak(said, replace(VOICES[voice], **changes), rng)
    return wave / wave.std()


def reverberant(wave, seconds=0.6):
    return signal.fftconvolve(wave, noise(RATE) * 1e-3 ** (TIMES[:RATE] / seconds))[: len(wave)]


def analysed(waves, device, grid=GRID):
    audio = [Audio(np.float32(0.3 * w / (np.abs(w).max() + 1e-9)), RATE) for w in waves]
    return Analyser(grid).analyse(on_tape(audio, grid, device))


NOT_SPEECH = {
    "digital silence": 0 * TIMES,
    "white noise": noise(),
    "rumble": noise(slope=1),
    "bursts": noise() * (TIMES % 0.5 < 0.25),
    "clicks": 1.0 * (np.arange(3 * RATE) % 4000 == 0),
    "hum": harmonics(50, 7),
    "buzz": harmonics(100, 40),
    "tone": harmonics(220, 1),
    "beeps": harmonics(1000, 1) * (TIMES % 0.4 < 0.2),
    "sweep": signal.chirp(TIMES, 80, 3, 6000, "log"),
    "plucked melody": melody(0.25, 6),
    "organ chords": melody(0.6, 0, (0, 4, 7)),
}


def kinds_of_speech():
    low, high = sentence(), sentence("synthetic_high")
    return {
        "low": low,
        "high": high,
        "whisper": sentence(breath=20),
        "whispered word": sentence(breath=20)[3500:13500],
        "one syllable": low[3500:7500],
        "a few frames": low[6000:6400],
        "in noise at 5 dB": high + 0.56 * noise(len(high), 0.5),
        "in a room": reverberant(low),
        "over music": low + 0.2 * NOT_SPEECH["organ chords"][: len(low)],
        "telephone": signal.sosfilt(signal.butter(8, [300, 3400], "band", False, "sos", RATE), low),
        "steady [a]": vowel(110, (730, 1090, 2440), 0),
        "sustained [u]": vowel(210, (320, 870, 2240), 0.01),
        "after long noise": np.r_[0.3 * noise(), high],
    }


@pytest.mark.parametrize("grid", [GRID, Grid("baseline", 8000), Grid("baseline", 48000)], ids=str)
def test_speech_is_told_from_other_sounds(device, grid):
    speech = kinds_of_speech()
    sounds = NOT_SPEECH | speech
    found = holds_speech(analysed(sounds.values(), device, grid), grid)
    assert [name for name, holds in zip(sounds, found, strict=True) if holds] == list(speech)


def test_pauses_breaths_and_held_vowels_are_not_marked(device):
    held = vowel(110, (730, 1090, 2440), 0.01)
    between = [0.003 * noise(2 * RATE), 0.1 * noise(RATE // 2), held / held.std(), np.zeros(4000)]
    waves = [np.r_[sentence(), each, sentence(seed=1)] for each in between]
    assert not non_speech(analysed(waves, device), GRID).any()


@pytest.mark.parametrize("name", ["digital silence", "white noise", "tone", "plucked melody"])
def test_a_stretch_within_speech_is_marked_and_the_speech_is_not(device, name):
    stretch = NOT_SPEECH[name] / (NOT_SPEECH[name].std() + 1e-9)
    wave = np.r_[sentence(), stretch, sentence(seed=1)]
    marked = non_speech(analysed([sentence(), wave], device), GRID)[-GRID.frames(len(wave)) :]
    start, stop = GRID.frames(len(sentence())), GRID.frames(len(sentence()) + len(stretch))
    assert marked[start + 200 : stop - 200].min() == 1  # 1 s from either end
    assert not marked[: start - 60].any() and not marked[stop + 35 :].any()  # but for their pauses
    assert marked.diff().abs().max() < 0.2


def test_a_recording_is_not_influenced_by_its_neighbours(device):
    waves = [NOT_SPEECH["tone"][:12000], sentence(), NOT_SPEECH["hum"], NOT_SPEECH["tone"][:9000]]
    alone = torch.cat([non_speech(analysed([wave], device), GRID) for wave in waves])
    holds, marked = detect_speech(analysed(waves, device), GRID)
    assert holds.tolist() == [False, True, False, False]
    assert torch.equal(marked, alone)


def test_the_finding_names_the_file():
    finding = no_speech("takes/a.wav", "a")
    assert str(finding).startswith("takes/a.wav holds no speech")
    assert (finding.effect, finding.recording) == ("left out", "a")


def test_real_speech_passes_untouched(device, real_data):
    patterns = "faults/[whb][ohir]*.wav", "faults/sung*", "data/stem/*/*01.flac", "data/mngu0/*ac"
    speech = [path for pattern in patterns for path in sorted(real_data.glob(pattern))]
    others = sorted(real_data.glob("faults/no_speech*"))
    audio = [read_audio(path) for path in (*speech, *others)]
    measured = Analyser(GRID).analyse(on_tape(audio, GRID, device))
    assert holds_speech(measured, GRID) == [True] * len(speech) + [False] * len(others)
    assert not non_speech(measured.part(slice(len(speech))), GRID).any()
