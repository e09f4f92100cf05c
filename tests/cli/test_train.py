import errno
import shlex
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import yaml
from filelock import FileLock

from vtorch import Converter
from vtorch.errors import DataError
from vtorch.results.store import Store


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
    assert names == [
        "config.yaml",
        "mcd_by_phone.csv",
        "metrics.json",
        "model.safetensors",
        "samples",
    ]
    assert len(list((folder / "samples").iterdir())) == 3
    assert yaml.safe_load((folder / "config.yaml").read_bytes())["gmm"]["M"] == 2

    found = metrics(folder)
    assert found["mcd"] < found["mcd_unconverted"]
    assert (found["corpus"]["train"], found["corpus"]["test"]) == (7, 1)
    assert found["seconds"]["total"] > 0
    assert f"{found['duration_error_timed']:.2f} s with timing=target" in done.stdout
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

    monkeypatch.setattr("vtorch.study.run.write_atomically", fail)
    before = contents(Path(shutil.copytree(trained, "old")))
    for out in "old", "new/run":
        result = vtorch("train", *quick, f"out={out}", "overwrite=true")
        assert result.status == status
        assert message in result.err
    assert contents(Path("old")) == before
    assert not Path("new").exists()


@pytest.mark.parametrize(
    ("step", "message"),
    [("score", "There is no MCD: scoring failed. Silent."), ("convert_all", "Samples are missing")],
)
def test_a_model_is_kept_whatever_fails_after_training(vtorch, quick, monkeypatch, step, message):
    def fail(*_, **__):
        raise DataError("Silent.")

    monkeypatch.setattr(Converter, step, fail)
    result = vtorch("train", *quick, "out=run")
    assert result.status == 0
    assert message in result.out
    assert Converter.load("run").settings.gmm.M == 2
    assert vtorch("train", "-m", *quick, "out=sweep").status == int(step == "score")
    assert len(list(Path("sweep").glob("*/model.safetensors"))) == 1


def test_the_summary_tells_test_sentences_from_training_ones(vtorch, quick, metrics, monkeypatch):
    score = Converter.score
    monkeypatch.setattr(Converter, "notes", ("Could not check.",), raising=False)
    monkeypatch.setattr(
        Converter, "score", lambda *a, **k: replace(score(*a, **k), left_out={"x": "silent"})
    )
    text = vtorch("train", *quick, "out=run").out
    assert "Left out of the test set: x. silent\n  Could not check." in text
    found = metrics(Path("run"))
    assert (found["left_out"], found["notes"]) == ({}, ["Could not check."])


def test_a_lock_is_released_before_it_is_removed(tmp_path, monkeypatch):
    unlink, free = Path.unlink, []

    def checked(path, **options):
        if path.name == ".lock" and not free:
            free.append(path)
            with FileLock(path, timeout=0):  # fails if it is held, as removing it does on Windows
                free.append(True)
        unlink(path, **options)

    monkeypatch.setattr(Path, "unlink", checked)
    with Store(tmp_path / "new").claimed():
        pass
    assert True in free
    assert not list(tmp_path.iterdir())


def test_two_runs_never_share_a_folder(vtorch, quick):
    with Store(Path("run")).claimed():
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
    assert "Aligning" not in result.err
