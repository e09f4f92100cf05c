"""Small live models, trained on the synthetic demo corpus."""

from functools import cache

import pytest
import soundfile

from vtorch import Converter, Settings, Workspace, open_corpus, train
from vtorch.corpus import write_demo_corpus

SMALL = {"gmm.M": 2, "mapper": "gmm", "align.realignments": 0, "room.steps": 0}
SMALL |= {"learned.units": 16, "learned.steps": 3}
STUDENT = {"live": True, "stream.units": 48, "stream.steps": 150}


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("live")
    write_demo_corpus(folder, sentences=8)
    return folder


@pytest.fixture(scope="session")
def split(home):
    return open_corpus(source=home / "synthetic_low", target=home / "synthetic_high").split(1)


@pytest.fixture(scope="session")
def speech(split):
    """A sentence at 16 kHz that no model was trained on."""
    return soundfile.read(split[1].pairs[0].source.audio, dtype="float32")[0]


@pytest.fixture(scope="session")
def teacher(home, split):
    """The file of a voice with no live part."""
    workspace = Workspace("cpu", home / "cache")
    train(split[0], Settings.create(**SMALL), workspace).save(home / "teacher.safetensors")
    return home / "teacher.safetensors"


@pytest.fixture(scope="session")
def model(home, split, teacher):
    """The file of that voice with a live part of some delay."""

    @cache
    def trained(delay_ms=None):
        settings = Settings.create(**SMALL | STUDENT | {"stream.delay_ms": delay_ms})
        path = home / f"{delay_ms}.safetensors"
        train(split[0], settings, Workspace("cpu", home / "cache"), init=teacher).save(path)
        return path

    return trained


@pytest.fixture
def voice(model, device):
    return Converter.load(model(), device)


@pytest.fixture(scope="session")
def ema_model(home):
    """Its file, and a held-out recording."""
    training, test = open_corpus(target=home / "synthetic_low").split(1)
    small = {"conv.units": 16, "conv.steps": 60, "conv.members": 1, "conv.independent": False}
    settings = Settings.create(task="speech_to_ema", **small | STUDENT)
    train(training, settings, Workspace("cpu", home / "cache")).save(home / "ema.safetensors")
    return home / "ema.safetensors", test.pairs[0].source
