import csv
import json
from dataclasses import asdict

import numpy as np
import pytest

from vtorch.evaluate.score import PhoneScore, Score, SentenceScore
from vtorch.files.audio import Audio, write_audio
from vtorch.files.ema import Articulation, write_ema_csv
from vtorch.reports import exhibits, samples
from vtorch.results.store import ROLES
from vtorch.settings import Settings
from vtorch.settings.code import code_digest

RATE = 16000


@pytest.fixture(autouse=True)
def no_drawing(request, monkeypatch):
    """Drawing takes most of a report's time, so only tests that ask for `drawn` do it."""
    if "drawn" not in request.fixturenames:
        for name in "score_chart", "difference_chart", "phone_chart":
            monkeypatch.setattr(exhibits, name, lambda *_, **__: None)
        monkeypatch.setattr(samples, "spectrogram_picture", lambda *_: b"")


@pytest.fixture
def drawn():
    pass


@pytest.fixture(scope="session")
def make_score():
    def make(mcds, steps=None, first=0, phones=None):
        """A score with one sentence in each group."""
        steps = [100] * len(mcds) if steps is None else steps
        sentences = tuple(
            SentenceScore(f"s{index}", f"g{index}", int(count), float(mcd), 1.5, 8.0, 2.0, 100)
            for index, (mcd, count) in enumerate(zip(mcds, steps, strict=True), first)
        )
        for name, own in (phones or {}).items():  # MCDs in the first few sentences
            for sentence, mcd in zip(sentences, own, strict=False):
                sentence.phones[name] = PhoneScore(2, 20, float(mcd))
        return Score(sentences, "the recipe")

    return make


@pytest.fixture
def write_run_folder(tmp_path, make_score):
    def write(name, mcds, corpus=None, left_out=None, other=None, phones=None, **changes):
        """What `vtorch train` leaves in `tmp_path / name`, with made-up figures."""
        score, folder = make_score(mcds, phones=phones), tmp_path / name
        tone = Audio(np.sin(np.arange(1600, dtype=np.float32)) / 2, RATE)
        for role in ROLES:
            write_audio(folder / "samples" / f"s0.{role}.wav", tone)
        data = {"name": "folders", "synthetic": False, "source": "ann", "target": "bob"}
        metrics = {
            "mcd": score.mcd,
            "recipe": score.recipe,
            "sentences": [asdict(sentence) for sentence in score.sentences],
            "settings": Settings.create(**changes).values(),
            "corpus": data | {"train": 50, "test": len(mcds), "digest": "abc"} | (corpus or {}),
            "left_out": left_out or {},
            "left_out_of_test": {},
            "notes": [],
            "sample": {"name": "s0"} | {role: f"samples/s0.{role}.wav" for role in ROLES},
            "uses_ema": True,
            "versions": {"vtorch": "9.9"},
            "code": {"vtorch": code_digest()},
        } | (other or {})
        (folder / "metrics.json").write_text(json.dumps(metrics))

    return write


@pytest.fixture(scope="session")
def read_csv():
    def read(folder, name="results.csv"):
        with (folder / name).open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file))

    return read


@pytest.fixture(scope="session")
def write_planted():
    """Two speakers, of whom only the second has a resonance that follows a hidden track.

    Their EMA is that track, or else each speaker's own noise with the same statistics.
    """
    times = np.arange(int(0.6 * RATE)) / RATE

    def wander(random):
        return np.interp(times, np.linspace(0, 0.6, 7), random.uniform(-1, 1, 7))

    def voice(f0, *resonances):
        harmonics = np.arange(f0, 7000, f0)[:, None]
        gains = 0.03 + sum(np.exp(-(((harmonics - hz) / 350) ** 2)) for hz in resonances)
        return (0.04 * (gains * np.sin(2 * np.pi * harmonics * times)).sum(0)).astype(np.float32)

    def write(folder, informative, sentences=24):
        random = np.random.default_rng(0)
        for number in range(sentences):
            shared, hidden = wander(random), wander(random)
            voices = {
                "ann": voice(170, 900 + 500 * shared),
                "bob": voice(130, 800 + 500 * shared, 2800 + 700 * hidden),
            }
            for speaker, wave in voices.items():
                path = folder / speaker / f"{speaker}_{number:02}.wav"
                hiss = random.normal(0, 1e-3, len(wave)).astype(np.float32)
                write_audio(path, Audio(wave + hiss, RATE))
                track = 5 * (hidden if informative else wander(random))[::80, None, None]
                positions = track + random.normal(0, 0.1, (len(track), 1, 2))
                tongue = Articulation(("tongue",), positions, times[::80])
                write_ema_csv(path.with_suffix(".csv"), tongue)
        return {"source": folder / "ann", "target": folder / "bob"}

    return write
