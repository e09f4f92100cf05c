import json
from types import SimpleNamespace

import numpy as np
import pytest

from vtorch.files.audio import Audio, write_audio
from vtorch.listening import ListeningSettings, write_listening_test

# Each folder's prefix, rate, amplitude, seconds and pitch.
VOICES = {
    "zebra": ("ann_", 16000, 0.02, 0.10, 200),
    "quokka": ("ann_to_bob_", 22050, 0.6, 0.12, 300),
    "bob": ("bob_", 48000, 0.2, 0.14, 400),
}


@pytest.fixture(scope="session")
def record():
    """Writes a folder of brief tones, in which a pitch stands for a voice."""

    def write(folder, numbers, voice=None):
        prefix, rate, amplitude, seconds, pitch = voice or VOICES[folder.name]
        for number in numbers:
            time = np.arange(round(rate * (seconds + 0.002 * (number % 10)))) / rate
            tone = amplitude * np.sin(2 * np.pi * pitch * time)
            write_audio(folder / f"{prefix}{number:03}.wav", Audio(tone, rate))
        return folder

    return write


@pytest.fixture(scope="session")
def folders(record, tmp_path_factory):
    root = tmp_path_factory.mktemp("listening") / "Zoë's #3 ${x}"
    return SimpleNamespace(**{name: record(root / name, range(1, 14)) for name in VOICES})


@pytest.fixture(scope="session")
def written(folders, tmp_path_factory):
    """A test of two systems on 12 sentences."""
    folder, settings = tmp_path_factory.mktemp("test"), ListeningSettings(sentences=12, trials=9)
    write_listening_test([folders.zebra, folders.quokka], folders.bob, folder, settings=settings)
    return folder


@pytest.fixture(scope="session")
def key_of():
    return lambda test: json.loads((test / "key.json").read_text())


@pytest.fixture(scope="session")
def simulate(key_of):
    """What the page would save for a simulated listener, who likes bob best and zebra least."""

    def saved(test, number, missed=0, **changes):
        key, rng, answers = key_of(test), np.random.default_rng(number), []
        quality, strictness = dict(zip(key["systems"], (2, 3, 4, 3), strict=False)), rng.normal()
        for part in key["parts"]:
            points = {"naturalness": 5, "similarity": 4, "preference": 2}[part["question"]]
            for sounds in part["lists"][(number - 1) % len(part["lists"])]:
                facts = [key["sounds"][name] for name in sounds]
                if beeps := facts[0].get("beeps"):
                    answer, missed = beeps % points + 1 if missed > 0 else beeps, missed - 1
                elif points == 2:
                    answer = 1 + np.argmax([rng.normal(quality[f["system"]]) for f in facts])
                else:
                    felt = rng.normal(quality[facts[-1]["system"]] - strictness / 2, 0.7)
                    answer = np.clip(round(felt), 1, points)
                trial = {"question": part["question"], "sounds": sounds, "milliseconds": 4000}
                answers.append(trial | {"answer": int(answer)})
        about = {"format": 1, "test": key["test"], "number": number, "numbered": True}
        return about | {"sitting": f"s{number}", "simulated": True, "answers": answers} | changes

    return saved
