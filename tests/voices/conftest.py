"""Whole voices, trained on the synthetic demo corpus."""

import shutil
from functools import cache

import pytest
import soundfile

from vtorch import Converter, Settings, Workspace, open_corpus, train
from vtorch.corpus import write_demo_corpus
from vtorch.settings.config import merged

SMALL = {"gmm": {"M": 4}, "net": {"units": 32, "steps": 200}, "align": {"realignments": 1}}
SMALL |= {"learned": {"units": 16, "steps": 3}, "room": {"steps": 0}}
SMALL |= {"neighbours": {"units": 16, "steps": 20}, "conv": {"units": 16, "steps": 60}}


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("speakers")
    write_demo_corpus(folder, sentences=14)
    return folder


@pytest.fixture(scope="session")
def cache_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def workspace(device, cache_folder):
    return Workspace(device, cache_folder / device.type)


@pytest.fixture(scope="session")
def opened():
    def open_(folder, **changes):
        speakers = {"source": folder / "synthetic_low", "target": folder / "synthetic_high"}
        return open_corpus(**speakers, **{"test": 3} | changes)

    return open_


@pytest.fixture(scope="session")
def small():
    return lambda method="default", **changes: Settings.create(method, **merged(SMALL, changes))


@pytest.fixture
def copy(demo, tmp_path):
    """The speakers' folders, to be tampered with."""
    return shutil.copytree(demo, tmp_path / "copy")


@pytest.fixture(scope="session")
def held_out(demo, opened):
    return opened(demo).split()[1]


@pytest.fixture(scope="session")
def sentence(held_out):
    """The path of a source's recording that no voice was trained on."""
    return held_out.pairs[0].source.audio


@pytest.fixture(scope="session")
def model_file(demo, opened, small, cache_folder):
    @cache
    def trained(device, method, **changes):
        workspace = Workspace(device, cache_folder / device.type)
        path = cache_folder / f"{trained.cache_info().misses}.safetensors"
        train(opened(demo).split()[0], small(method, **changes), workspace).save(path)
        return path

    return trained


@pytest.fixture
def voice(model_file, device):
    """A small voice, trained once for each choice of settings and read back from its file."""
    return lambda method="default", **changes: Converter.load(
        model_file(device, method, **changes), device
    )


@pytest.fixture
def wav(tmp_path):
    def write(samples, rate=16000, name="made.wav"):
        soundfile.write(tmp_path / name, samples, rate, "FLOAT")
        return tmp_path / name

    return write
