"""Two speakers in one folder, against one speaker in several moods."""

from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from vtorch.analysis.analyser import Analyser
from vtorch.analysis.grid import Grid
from vtorch.analysis.waveform import on_tape
from vtorch.checks.speakers import check_one_speaker
from vtorch.corpus.demo import acoustics, gestures
from vtorch.corpus.demo.voices import VOICES
from vtorch.files.audio import Audio, read_audio

LOW, HIGH = VOICES.values()


def said(voice, seed):
    rng = np.random.default_rng(seed)
    movements = gestures.articulate(gestures.make_sentence(rng), voice, rng)
    return Audio(np.float32(acoustics.speak(movements, voice, rng)), acoustics.RATE)


def findings(audio, device, grid=None):
    grid = grid or Grid("world", 16000)
    recordings = [SimpleNamespace(audio=Path(f"{number}.wav")) for number in range(len(audio))]
    measured = Analyser(grid).analyse(on_tape(audio, grid, device))
    return check_one_speaker("ann", recordings, measured, grid)


@pytest.mark.parametrize("grid", [Grid("world", 16000), Grid("baseline", 8000)], ids=str)
def test_a_shorter_vocal_tract_is_another_speaker(device, grid):
    voices = [HIGH, LOW, HIGH, LOW, HIGH, LOW, LOW, LOW]
    [finding] = findings([said(voice, seed) for seed, voice in enumerate(voices)], device, grid)
    assert finding.effect == "refused"
    assert "(1.wav, 3.wav, 5.wav and 2 more)" in finding.cause
    assert finding.cause.endswith("(0.wav, 2.wav, 4.wav)")


def test_a_raised_voice_is_not(device):
    voices = [LOW, replace(LOW, f0_hz=220, tilt=0.7, tempo=0.9)] * 4
    assert not findings([said(voice, seed) for seed, voice in enumerate(voices)], device)


def test_one_recording_or_silence_is_not(device):
    silence = Audio(np.zeros(8000, np.float32), 16000)
    assert not findings([said(LOW, 0), silence], device)
    assert not findings([silence, silence], device)


def test_real_speakers_and_their_emotions(device, real_data):
    man, woman = (
        [read_audio(path) for path in sorted(real_data.glob(f"data/stem/{name}/*0[1-3].flac"))]
        for name in ("DPM", "CXYF")
    )
    assert [len(findings(each, device)) for each in (man, woman, man + woman)] == [0, 0, 1]
