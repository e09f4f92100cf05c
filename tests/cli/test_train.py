import errno
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from vtorch.runs import claimed


def test_the_script_trains_and_its_printed_command_converts(quick, tmp_path, metrics, vtorch):
    script = Path(__file__).parents[2] / "train.py"
    done = subprocess.run(
        [sys.executable, script, *quick], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "Warning" not in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["runs"]
    [folder] = (tmp_path / "runs").iterdir()
    names = sorted(path.name for path in folder.iterdir())
    assert names == ["config.yaml", "metrics.json", "model.safetensors", "samples"]
    assert len(list((folder / "samples").iterdir())) == 3
    assert yaml.safe_load((folder / "config.yaml").read_bytes())["gmm"]["M"] == 2

    found = metrics(folder)
    assert found["mcd"] < found["mcd_unconverted"]
    assert (found["corpus"]["train"], found["corpus"]["test"]) == (7, 1)
    assert found["seconds"]["total"] > 0
    for text in "synthetic", "method=paper", found["recipe"], f"{found['mcd']:.2f} (":
        assert text in done.stdout

    _, converter, *words = shlex.split(done.stdout.splitlines()[-1])
    assert Path(converter) == script.with_name("convert.py")
    assert vtorch("convert", *words).status == 0
    assert len(list((folder / "converted").glob("*.wav"))) == 1


def test_a_finished_run_is_replaced_only_when_asked(vtorch, quick, trained, contents, metrics):
    folder = Path(shutil.copytree(trained, "run"))
    (folder / "samples/notes.txt").write_text("mine")
    before = contents(folder)
    refused = vtorch("train", *quick, "out=run")
    assert refused.status == 1
    assert "overwrite=true" in refused.err
    assert contents(folder) == before

    replaced = vtorch("train", *quick, "out=run", "corpus.test=0", "overwrite=true")
    assert "no MCD" in replaced.out
    assert metrics(folder)["mcd"] is None
    assert [path.name for path in (folder / "samples").iterdir()] == ["notes.txt"]


@pytest.mark.parametrize(
    ("stop", "status", "message"),
    [(KeyboardInterrupt(), 130, "Interrupted"), (OSError(errno.ENOSPC, "No space"), 1, "No space")],
)
def test_a_run_stopped_while_writing_changes_nothing(
    vtorch, quick, trained, contents, monkeypatch, stop, status, message
):
    def fail(*_):
        raise stop

    monkeypatch.setattr("vtorch.runs.run.write_audio", fail)
    before = contents(Path(shutil.copytree(trained, "old")))
    for out in "old", "new/run":
        result = vtorch("train", *quick, f"out={out}", "overwrite=true")
        assert result.status == status
        assert message in result.err
    assert contents(Path("old")) == before
    assert not Path("new").exists()


def test_two_runs_never_share_a_folder(vtorch, quick):
    with claimed(Path("run")):
        result = vtorch("train", *quick, "out=run", "overwrite=true")
        assert "another run is writing" in result.err
        assert [path.name for path in Path("run").iterdir()] == [".lock"]


def test_missing_ema_is_refused_with_its_cause(vtorch, quick, tmp_path):
    result = vtorch("train", *quick, "feature=emamcep", "ema=none")
    assert result.status == 1
    assert "ema=none" in result.err
    assert not list(tmp_path.iterdir())


def test_bad_held_out_files_are_listed_with_the_others_before_training(vtorch, quick, speakers):
    copy = shutil.copytree(speakers[0], Path("copy"))
    Path("test.txt").write_text("synthetic_low_001")
    for name in "synthetic_low_001.ema", "synthetic_low_002.wav":
        (copy / name).write_bytes(b"")
    result = vtorch("train", *quick, "corpus.source=copy", "corpus.test=test.txt")
    assert result.status == 1
    assert "2 files can't be used" in result.err
    assert "Analysing" not in result.err
