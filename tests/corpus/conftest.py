from pathlib import Path

import pytest

from vtorch import open_corpus
from vtorch.corpus import Recording


@pytest.fixture(scope="session")
def named():
    """Recordings with these names, and no files behind them."""
    return lambda folder, names: [Recording(name, Path(folder, f"{name}.wav")) for name in names]


@pytest.fixture
def touch(tmp_path):
    """Make a folder of empty files: opening a corpus must not read audio."""

    def make(folder, names):
        for name in names:
            path = tmp_path / folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
        return tmp_path / folder

    return make


@pytest.fixture
def emotions(touch):
    """Open a corpus of twelve sentences, each said in three emotions."""
    keys = [f"{emotion}{number:02}" for emotion in ("IA", "MS", "NE") for number in range(1, 13)]
    source = touch("CXYF", [f"CXYF{key}.wav" for key in keys])
    target = touch("DPM", [f"DPM{key}.flac" for key in keys])
    return lambda **changes: open_corpus(source=source, target=target, **changes)


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("VTORCH_CACHE", str(tmp_path_factory.getbasetemp() / "corpus-cache"))
