import shutil
import subprocess
import sys

import pytest

from vtorch import open_corpus
from vtorch.corpus import write_demo_corpus
from vtorch.errors import SettingsError


@pytest.fixture
def folders(tmp_path):
    write_demo_corpus(tmp_path / "made", sentences=3)
    return {"source": tmp_path / "made/synthetic_low", "target": tmp_path / "made/synthetic_high"}


def test_notes_say_how_files_paired_and_which_did_not(touch):
    source = touch("ann/wav", ["ann_1.wav", "ann_2.wav", "ann_3.wav", "cough.wav"])
    corpus = open_corpus(source=source, target=touch("bob/wav", ["bob_1.wav", "bob_2.wav"]))
    assert (corpus.source.name, corpus.target.name, corpus.synthetic) == ("ann", "bob", False)
    assert "ann_1.wav and bob_1.wav" in corpus.notes[0] and "ann_3, cough" in corpus.notes[1]
    assert len(corpus.source.recordings) == 4
    assert corpus.source.layout is None and "no EMA files" in corpus.source.no_ema_reason


def test_numeric_folder_names(touch, tmp_path, monkeypatch):
    touch("1", ["a.wav"]), touch("2", ["a.wav"])
    monkeypatch.chdir(tmp_path)
    corpus = open_corpus(source=1, target=2)
    assert (corpus.source.name, corpus.notes, len(corpus.split()[0].pairs)) == ("1", (), 1)


def test_both_folders_are_needed():
    with pytest.raises(SettingsError, match=r"corpus\.target=DIR"):
        open_corpus(source="somewhere")


def test_each_speaker_has_a_layout(folders):
    corpus = open_corpus(**folders, target_ema="none")
    assert corpus.synthetic and corpus.source.layout.name == "mocha"
    assert corpus.target.layout is None and corpus.pairs[0].target.ema is None


def test_one_damaged_file_doesnt_hide_the_layout(folders):
    files = sorted(folders["source"].glob("*.ema"))
    files[0].write_bytes(b"")
    assert open_corpus(**folders).source.layout.name == "mocha"
    for file in files:
        file.write_bytes(b"")
    corpus = open_corpus(**folders)
    assert corpus.source.layout is None and files[0].name in corpus.notes[-1]


def test_a_stray_ema_file_doesnt_shrink_the_corpus(folders):
    for file in sorted(folders["source"].glob("*.ema"))[1:]:
        file.unlink()
    assert "Only 1 of" in open_corpus(**folders).source.no_ema_reason
    assert open_corpus(**folders, ema="mocha").source.layout.name == "mocha"


def test_digest_follows_content_not_place(folders, tmp_path):
    corpus = open_corpus(**folders)
    moved = {side: shutil.copytree(path, tmp_path / side) for side, path in folders.items()}
    assert open_corpus(**moved).digest() == corpus.digest()
    changes = [{}, {"channel": 1}, {"ema": "none"}, {"group": "^s"}]
    digests = [open_corpus(**folders, **change).digest() for change in changes]
    digests += [corpus.reversed().digest(), corpus.with_pairs(corpus.pairs[1:]).digest()]
    for file in (corpus.pairs[2].target.audio, corpus.pairs[2].source.ema):
        file.write_bytes(file.read_bytes()[:-4] + b"edit")
        digests.append(corpus.digest())
    assert len(set(digests)) == len(digests)


def test_opening_loads_nothing_heavy(folders):
    code = (
        "import sys; from vtorch import open_corpus;"
        "open_corpus(source=sys.argv[1], target=sys.argv[2]);"
        "assert not {'torch', 'scipy', 'urllib.request'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, *folders.values()], check=True)
