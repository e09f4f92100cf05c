"""`released/` holds folders as each release wrote them from the synthetic demo corpus.

`format-2` came between the two releases, and `movements` is a sweep of speech to EMA. Reports are
left out, but for their CSV files, and so are most models and samples.
`run-mcep.npy` is what 0.2.0 converted the run's sample to.
"""

import json
import shutil
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest

from vtorch import Converter
from vtorch.cli import run
from vtorch.corpus import write_demo_corpus

RELEASED = Path(__file__).with_name("released")
DATA = "corpus=folders corpus.source=voices/synthetic_low corpus.target=voices/synthetic_high"
SETTINGS = "corpus.test=1 rate=8000 gmm.iterations=3 align.realignments=0 device=cpu cache=cache"


@pytest.fixture(autouse=True)
def copies(tmp_path, monkeypatch):
    shutil.copytree(RELEASED / "0.1.0", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("folder", "version", "clips"),
    [
        ("0.1.0/sweep", "0.1.0", 4),
        ("0.1.0/study", "0.1.0", 4),
        ("format-2/sweep", "0.1.0", 0),
        ("format-2/study", "0.1.0", 0),
        ("0.2.0/sweep", "0.2.0", 0),
        ("0.2.0/study", "0.2.0", 4),
        ("0.2.0/movements", "0.1.0", 0),
        ("0.3.0/sweep", "0.3.0", 0),
        ("0.3.0/study", "0.3.0", 0),
    ],
)
def test_a_report_gives_what_the_release_gave(folder, version, clips, read_csv, capsys):
    copy = Path(shutil.copytree(RELEASED / folder, "copy"))
    tables = [path.name for path in copy.glob("*.csv")]
    for name in tables:
        (copy / name).unlink()
    assert run(["report", "copy"]) == 0
    for name in tables:
        for old, new in zip(read_csv(RELEASED / folder, name), read_csv(copy, name), strict=True):
            assert old.items() <= new.items()
    assert "from other code" in capsys.readouterr().out or version == metadata.version("vtorch")
    page = (copy / "report.html").read_text(encoding="utf-8")
    assert page.count("<audio") == clips
    assert f"with vtorch {version}. Report" in page
    assert (copy / "tables/mcd-1.tex").exists()
    assert "gmm.covariance=" in page and "tree.leaf" not in page and "vtorch.code" not in page


def test_a_released_runs_folder_reports_and_converts_as_it_did(read_csv, drawn):
    folder = Path(shutil.copytree(RELEASED / "0.2.0/run", "runs/run"))
    assert run(["report", "runs"]) == 0
    stored, [row] = json.loads((folder / "metrics.json").read_bytes()), read_csv(Path("runs"))
    assert float(row["mcd_mean"]) == pytest.approx(stored["mcd"], abs=1e-4)
    assert Path("runs/report.html").read_text(encoding="utf-8").count("<audio") == 3
    made = Converter.load(folder, "cpu").convert(folder / stored["sample"]["source"])
    assert np.abs(made.mcep - np.load(RELEASED / "0.2.0/run-mcep.npy")).mean() < 0.005


def test_an_old_runs_test_sentence_is_rightly_named(capsys):
    [file] = Path("sweep").glob("*mcep*/metrics.json")
    metrics = json.loads(file.read_bytes()) | {"left_out": {"a": "noisy", "b": "silent"}}
    metrics["corpus"]["test"] += 1
    file.write_text(json.dumps(metrics))
    run(["report", "sweep"])
    assert "of training: a. noisy\nLeft out of the test set: b. silent" in capsys.readouterr().out


def test_an_old_sweep_run_again_shows_only_the_new_figures(read_csv):
    write_demo_corpus(Path("voices"), sentences=8)
    words = f"train -m {DATA} {SETTINGS} method=paper gmm.M=2 out=sweep"
    assert run(words.split()) == 0
    new, *old = read_csv(Path("sweep"))
    assert (new["feature"], new["status"]) == ("mcep", "done")
    assert {(row["status"], row["mcd_mean"]) for row in old} == {("made by other code", "")}


def test_an_old_study_run_again_is_trained_afresh(read_csv):
    write_demo_corpus(Path("voices"), sentences=8)
    Path("tiny.yaml").write_text("{directions: forward, tables: {one: {grid: {gmm.M: [2]}}}}")
    assert run(f"study study=tiny.yaml {DATA} {SETTINGS} method=paper out=study".split()) == 0
    assert [row["status"] for row in read_csv(Path("study"))] == ["done"]
    assert len(list(Path("study/results").iterdir())) == 3


def test_old_runs_stand_beside_new_ones_that_have_more_settings(write_run_folder, read_csv):
    [file] = Path("sweep").glob("*mcep*/metrics.json")
    old = json.loads(file.read_bytes())
    more = {"settings": old["settings"] | {"added": 1}}
    write_run_folder("sweep/new", [5.0], corpus=old["corpus"], other=more)
    assert run(["report", "sweep"]) == 0
    rows = read_csv(Path("sweep"))
    assert sorted(row["added"] for row in rows) == ["", "", "1"]
    assert sum("0.1.0" in row["label"] for row in rows) == 2
