import json
from types import SimpleNamespace

import pytest

from vtorch.cli import run
from vtorch.corpus.demo import write_demo_corpus


@pytest.fixture(scope="session")
def speakers(tmp_path_factory):
    """The folders of two synthetic speakers, under a name that Hydra's grammar can't take."""
    folder = tmp_path_factory.mktemp("cli") / "Zoë's [1, 2] #3 ${x}"
    write_demo_corpus(folder, sentences=8)
    return folder / "synthetic_low", folder / "synthetic_high"


@pytest.fixture(scope="session")
def data(speakers):
    """The words that name that corpus and its cache."""
    source, target = speakers
    folders = ["corpus=folders", f"corpus.source={source}", f"corpus.target={target}"]
    return [*folders, "corpus.test=1", f"cache={source.parent / 'cache'}", "device=cpu"]


@pytest.fixture(scope="session")
def quick(data):
    """The words for a quick training."""
    return [*data, "method=paper", "gmm.M=2", "gmm.iterations=3", "align.realignments=0"]


@pytest.fixture(scope="session")
def trained(quick, tmp_path_factory):
    """The folder of a finished run with EMA."""
    folder = tmp_path_factory.mktemp("trained") / "run"
    assert run(["train", *quick, "feature=emamcep", f"out={folder}"]) == 0
    return folder


@pytest.fixture
def vtorch(capfd, tmp_path, monkeypatch):
    """Runs a command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("VTORCH_CACHE", str(tmp_path / "default-cache"))

    def call(*words):
        capfd.readouterr()
        status = run([str(word) for word in words])
        out, err = capfd.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return call


@pytest.fixture
def metrics():
    return lambda folder: json.loads((folder / "metrics.json").read_text())


@pytest.fixture
def contents():
    """Every file under a folder, to see that nothing changed."""
    return lambda folder: {p: p.read_bytes() for p in folder.rglob("*") if p.is_file()}
