"""The recordings, written again as plain 16-bit WAV files that every system can read."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile

from vtorch.files.audio import AUDIO_SUFFIXES, Audio, read_audio, write_audio
from vtorch.settings.config import require

RATE = 16000
_PAUSE_SECONDS = (0.2, 0.5, 1, 0.2, 10)


@dataclass(frozen=True)
class Sentences:
    """Two folders of equally named files."""

    source: Path
    target: Path

    def __len__(self) -> int:
        return len(wav_files(self.source))


def wav_files(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.wav"))


def audio_seconds(folder: Path) -> float:
    return sum(soundfile.info(path).duration for path in wav_files(folder))


def find_sentences(folder: Path, speakers: Sequence[str]) -> list[tuple[Path, Path]]:
    source, target = (folder / speaker for speaker in speakers)
    recordings = sorted(path for path in source.glob("*") if path.suffix in AUDIO_SUFFIXES)
    return [(path, target / path.name) for path in recordings]


def stage(pairs: list[tuple[Path, Path]], count: int, folder: Path) -> Sentences:
    """The first `count` pairs. When they run out, perturbed copies follow."""
    staged, rng = Sentences(folder / "source", folder / "target"), np.random.default_rng(0)
    for number in range(count):
        pair = pairs[number % len(pairs)]
        for path, place in zip(pair, (staged.source, staged.target), strict=True):
            audio = read_audio(path)
            require(audio.rate == RATE, f"{path}: resample it to {RATE} Hz, as FestVox needs.")
            samples = audio.samples if number < len(pairs) else _perturbed(audio.samples, rng)
            write_audio(place / f"{number:04}.wav", Audio(samples, RATE))
    return staged


def _perturbed(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A little faster or slower, and softer."""
    places = np.arange(0, len(samples) - 1, rng.uniform(0.96, 1.04))
    return (rng.uniform(0.7, 1) * np.interp(places, np.arange(len(samples)), samples)).astype("f4")


def write_long_recording(path: Path, sentences: Path, seconds: int) -> None:
    """The sentences over and over, with faint noise in the pauses between them."""
    rng, left = np.random.default_rng(0), seconds * RATE
    speech = itertools.cycle(read_audio(file).samples for file in wav_files(sentences))
    pauses = (rng.normal(0, 1e-4, round(s * RATE)) for s in itertools.cycle(_PAUSE_SECONDS))
    with soundfile.SoundFile(path, "w", RATE, 1, "PCM_16") as file:
        while left > 0:
            part = np.concatenate([next(speech), next(pauses)])[:left]
            file.write(part)
            left -= len(part)
