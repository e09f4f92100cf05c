import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import soundfile

from vtorch.analysis.acoustics import Analyser
from vtorch.analysis.cache import FeatureCache
from vtorch.analysis.grid import Grid
from vtorch.corpus import Recording
from vtorch.errors import DataError
from vtorch.workspace import Workspace

ANALYSER = Analyser(Grid("baseline", 16000), "rapt", (60.0, 400.0))


class Ranges:
    """A computation that notes what it is asked for."""

    def __init__(self):
        self.calls = []

    def __call__(self, sizes):
        self.calls.append(sizes)
        return [{"x": np.arange(size)} if size else DataError("empty") for size in sizes]


def test_only_missing_entries_are_computed_and_in_one_call(tmp_path):
    compute = Ranges()
    FeatureCache(tmp_path).fetch("kind", {"b": 2}, compute)
    found = FeatureCache(tmp_path).fetch("kind", {"a": 1, "b": 2, "c": 3}, compute)
    assert compute.calls == [[2], [1, 3]]
    assert [found[key]["x"].tolist() for key in "abc"] == [[0], [0, 1], [0, 1, 2]]


def test_a_problem_is_returned_but_not_kept(tmp_path):
    cache, compute = FeatureCache(tmp_path), Ranges()
    for _ in range(2):
        assert isinstance(cache.fetch("kind", {"a": 0, "b": 2}, compute)["a"], DataError)
    assert compute.calls == [[0, 2], [0]]


DAMAGE = {
    "emptied": lambda content: b"",
    "cut short": lambda content: content[:-100],
    "overwritten": lambda content: b"not an archive",
    "one value changed": lambda content: content[:4000] + b"\xff" + content[4001:],
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_entry_is_computed_again_and_mended(tmp_path, damage):
    cache, compute = FeatureCache(tmp_path), Ranges()
    cache.fetch("kind", {"entry": 1000}, compute)
    (file,) = tmp_path.glob("entry.*")
    file.write_bytes(DAMAGE[damage](file.read_bytes()))
    for _ in range(2):
        found = cache.fetch("kind", {"entry": 1000}, compute)
        assert found["entry"]["x"].tolist() == list(range(1000))
    assert len(compute.calls) == 2


def test_jobs_that_start_together_compute_an_entry_once(tmp_path):
    compute = Ranges()

    def slowly(sizes):
        time.sleep(0.05)
        return compute(sizes)

    def job(_):
        return FeatureCache(tmp_path).fetch("kind", {"a": 2}, slowly)["a"]["x"].tolist()

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(job, range(3))) == [[0, 1]] * 3
    assert compute.calls == [[2]]


def test_a_cache_that_cannot_be_written_says_what_to_set(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(DataError, match="cache=DIR"):
        FeatureCache(tmp_path / "file" / "cache").fetch("kind", {"a": 1}, Ranges())


def test_analyses_are_keyed_by_content_and_settings_and_not_by_name(tmp_path, device, vowel):
    def analyse(name, analyser=ANALYSER, channel=1):
        recording = Recording(name, tmp_path / name, channel=channel)
        (found,) = Workspace(device, tmp_path / "cache").utterances([recording], analyser)
        return found, len(list(tmp_path.rglob("*.npz")))

    stereo = np.c_[vowel(120, 0.2), vowel(200, 0.2)]
    soundfile.write(tmp_path / "a.wav", stereo, 16000)
    shutil.copy(tmp_path / "a.wav", tmp_path / "copy.wav")
    first, _ = analyse("a.wav")
    copy, entries = analyse("copy.wav")
    assert entries == 1
    assert copy.mcep.equal(first.mcep) and copy.mcep.device.type == device.type

    assert analyse("a.wav", channel=2)[1] == 2
    assert analyse("a.wav", replace(ANALYSER, f0_range=(70.0, 400.0)))[1] == 3
    assert analyse("a.wav", replace(ANALYSER, grid=Grid("world", 16000)))[1] == 4
    soundfile.write(tmp_path / "a.wav", stereo[:, ::-1], 16000)
    assert analyse("a.wav")[0].f0.median().item() == pytest.approx(200, rel=0.02)
