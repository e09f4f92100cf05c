import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Barrier

import numpy as np
import pytest
import soundfile
import torch

from vtorch import Workspace
from vtorch.analysis import workspace
from vtorch.analysis.analyser import Analyser
from vtorch.analysis.cache import FeatureCache
from vtorch.analysis.grid import Grid
from vtorch.analysis.streams import Streams
from vtorch.cli import run
from vtorch.corpus import Recording
from vtorch.errors import DataError

ANALYSER = Analyser(Grid("baseline", 16000))


class Counting:
    calls = 0

    def __call__(self):
        time.sleep(0.05)
        self.calls += 1
        return Streams({"x": torch.arange(1000)}, (400, 600))


DAMAGE = {
    "emptied": lambda content: b"",
    "cut short": lambda content: content[:-100],
    "overwritten": lambda content: b"not an archive",
    "one value changed": lambda content: content[:4000] + b"\xff" + content[4001:],
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_entry_is_computed_again_and_mended(tmp_path, damage):
    cache, compute = FeatureCache(tmp_path), Counting()
    cache.fetch("entry", compute)
    (file,) = tmp_path.glob("features/*")
    file.write_bytes(DAMAGE[damage](file.read_bytes()))
    for _ in range(2):
        found = cache.fetch("entry", compute)
        assert (found["x"].tolist(), found.lengths) == (list(range(1000)), (400, 600))
    assert compute.calls == 2


def test_jobs_that_start_together_compute_an_entry_once(tmp_path):
    compute = Counting()
    with ThreadPoolExecutor(3) as pool:
        found = pool.map(lambda _: FeatureCache(tmp_path).fetch("a", compute).lengths, range(3))
    assert (list(found), compute.calls) == ([(400, 600)] * 3, 1)


def test_entries_under_other_keys_do_not_wait_for_each_other(tmp_path):
    both = Barrier(2, timeout=30)

    def compute():
        return Streams({"place": torch.tensor(both.wait())}, ())

    with ThreadPoolExecutor(2) as pool:
        found = pool.map(lambda key: FeatureCache(tmp_path).fetch(key, compute), ["aa1", "aa2"])
    assert {int(each["place"]) for each in found} == {0, 1}
    assert FeatureCache(tmp_path).fetch("aa1", compute)["place"].shape == ()


@pytest.fixture
def recordings(tmp_path, vowel):
    for hertz in range(100, 220, 20):
        soundfile.write(tmp_path / f"{hertz}.wav", vowel(hertz, hertz / 200), 16000)
    return [Recording(file.stem, file) for file in sorted(tmp_path.glob("*.wav"))]


@pytest.fixture
def batches(monkeypatch):
    """The number of recordings in each batch that is analysed."""
    sizes, analyse = [], Analyser.__call__

    def counted(self, waves):
        sizes.append(len(waves.lengths))
        return analyse(self, waves)

    monkeypatch.setattr(Analyser, "__call__", counted)
    return sizes


def test_only_a_new_recording_is_analysed(tmp_path, device, recordings, batches):
    def analyse(some, cache="cache"):
        return Workspace(device, tmp_path / cache).analysed(some, ANALYSER)

    analyse(recordings[:2] + recordings[3:])
    grown, key = analyse(recordings)
    assert analyse(recordings[::-1] + recordings[:1])[1] != key
    assert batches == [5, 1]
    fresh, same = analyse(recordings, "other")
    assert (same, fresh.lengths, list(fresh)) == (key, grown.lengths, list(grown))
    for name, values in fresh.items():  # on a GPU, a recording's batch affects its rounding
        slack = 1e-5 if device.type == "cpu" else 1e-2
        torch.testing.assert_close(grown[name], values, atol=slack, rtol=1e-6)


def test_jobs_that_start_together_analyse_each_recording_once(tmp_path, recordings, batches):
    with ThreadPoolExecutor(3) as pool:
        workspaces = [Workspace("cpu", tmp_path / "cache") for _ in range(3)]
        keys = set(pool.map(lambda each: each.analysed(recordings, ANALYSER)[1], workspaces))
    assert (len(keys), batches) == (1, [6])


def test_a_bad_file_is_named_and_no_other_gets_a_wrong_entry(tmp_path, recordings):
    recordings[2].audio.write_bytes(b"not audio")
    with pytest.raises(DataError, match=r"140\.wav"):
        Workspace("cpu", tmp_path / "cache").analysed(recordings, ANALYSER)
    del recordings[2]
    found, _ = Workspace("cpu", tmp_path / "cache").analysed(recordings, ANALYSER)
    hertz = [f0.median().item() for f0 in found.batch("f0").split()]
    assert hertz == pytest.approx([100, 120, 160, 180, 200], rel=0.02)


@pytest.mark.parametrize("fault", ["no folder", "full"])
def test_a_cache_that_cannot_be_written_is_done_without(
    tmp_path, recordings, caplog, monkeypatch, fault
):
    def full(*_):
        raise OSError(28, "No space left on device")

    if fault == "full":
        monkeypatch.setattr(type(tmp_path), "write_bytes", full)
    else:
        (tmp_path / "cache").touch()
    workspace = Workspace("cpu", tmp_path / "cache")
    assert len(workspace.analysed(recordings, ANALYSER)[0].lengths) == 6
    assert workspace.cache.fetch("a", Counting()).lengths == (400, 600)
    assert caplog.text.count("cache=DIR") == 1 and ".wav" not in caplog.text


def test_clearing_the_cache_removes_only_entries_and_cuts(tmp_path, recordings, capsys):
    cache = tmp_path / "cache"
    Workspace("cpu", cache).analysed(recordings, ANALYSER)
    kept = [cache / "features/mine.bin", cache / "corpora/mocha/a.wav", cache / "notes.txt"]
    for file in [*kept, cache / f"features/{'0' * 32}.npz", cache / "corpora/takes-0/a.wav"]:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    assert run(["cache", f"cache={cache}"]) == 0 and " 7 entries" in capsys.readouterr().out
    assert run(["cache", "clear", f"cache={cache}"]) == 0
    assert {file for file in cache.rglob("*") if file.is_file()} == set(kept)


def test_analyses_are_keyed_by_all_that_decides_them_and_not_by_name(
    tmp_path, device, vowel, monkeypatch
):
    def analyse(*names, analyser=ANALYSER, channel=1):
        recordings = [Recording(name, tmp_path / name, channel=channel) for name in names]
        found, _ = Workspace(device, tmp_path / "cache").analysed(recordings, analyser)
        return found, len(list(tmp_path.rglob("*.bin")))

    stereo = np.c_[vowel(120, 0.2), vowel(200, 0.2)]
    soundfile.write(tmp_path / "a.wav", stereo, 16000)
    shutil.copy(tmp_path / "a.wav", tmp_path / "copy.wav")
    first, _ = analyse("a.wav")
    copy, entries = analyse("copy.wav")
    assert entries == 1
    assert copy["mcep"].equal(first["mcep"]) and copy.device.type == device.type

    assert analyse("a.wav", channel=2)[1] == 2
    assert analyse("a.wav", analyser=replace(ANALYSER, grid=Grid("world", 16000)))[1] == 3
    assert analyse("a.wav", "copy.wav")[1] == 3
    monkeypatch.setattr(torch, "get_num_threads", lambda: 99)
    assert analyse("a.wav")[1] == 4
    monkeypatch.setattr(workspace, "code_digest", lambda *_: "edited")
    assert analyse("a.wav")[1] == 5
    soundfile.write(tmp_path / "a.wav", stereo[:, ::-1], 16000)
    assert analyse("a.wav")[0]["f0"].median().item() == pytest.approx(200, rel=0.02)
