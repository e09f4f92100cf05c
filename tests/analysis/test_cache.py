import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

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
    (file,) = tmp_path.glob("entry.*")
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


def test_a_cache_that_cannot_be_written_says_what_to_set(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(DataError, match="cache=DIR"):
        FeatureCache(tmp_path / "file" / "cache").fetch("a", Counting())


def test_analyses_are_keyed_by_all_that_decides_them_and_not_by_name(
    tmp_path, device, vowel, monkeypatch
):
    def analyse(*names, analyser=ANALYSER, channel=1):
        recordings = [Recording(name, tmp_path / name, channel=channel) for name in names]
        found, _ = Workspace(device, tmp_path / "cache").analysed(recordings, analyser)
        return found, len(list(tmp_path.rglob("*.npz")))

    stereo = np.c_[vowel(120, 0.2), vowel(200, 0.2)]
    soundfile.write(tmp_path / "a.wav", stereo, 16000)
    shutil.copy(tmp_path / "a.wav", tmp_path / "copy.wav")
    first, _ = analyse("a.wav")
    copy, entries = analyse("copy.wav")
    assert entries == 1
    assert copy["mcep"].equal(first["mcep"]) and copy.device.type == device.type

    assert analyse("a.wav", channel=2)[1] == 2
    assert analyse("a.wav", analyser=replace(ANALYSER, grid=Grid("world", 16000)))[1] == 3
    assert analyse("a.wav", "copy.wav")[1] == 4
    monkeypatch.setattr(torch, "get_num_threads", lambda: 99)
    assert analyse("a.wav")[1] == 5
    monkeypatch.setattr(workspace, "code_digest", lambda: "edited")
    assert analyse("a.wav")[1] == 6
    soundfile.write(tmp_path / "a.wav", stereo[:, ::-1], 16000)
    assert analyse("a.wav")[0]["f0"].median().item() == pytest.approx(200, rel=0.02)
