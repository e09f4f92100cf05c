"""`released/` holds a sweep and a study as 0.1.0 wrote them, each with its results.csv.

`movements/` is a sweep of speech to EMA by 0.2.0, less its models and samples.
"""

import json
import shutil
from pathlib import Path

import pytest

from vtorch.cli import run
from vtorch.corpus import write_demo_corpus

RELEASED = Path(__file__).with_name("released")
DATA = "corpus=folders corpus.source=voices/synthetic_low corpus.target=voices/synthetic_high"
SETTINGS = "corpus.test=1 rate=8000 gmm.iterations=3 align.realignments=0 device=cpu cache=cache"


@pytest.fixture(autouse=True)
def copies(tmp_path, monkeypatch):
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("kind", ["sweep", "study"])
def test_a_report_gives_what_the_first_release_gave(kind, read_csv, capsys):
    Path(kind, "results.csv").unlink()
    assert run(["report", kind]) == 0
    for old, new in zip(read_csv(RELEASED / kind), read_csv(Path(kind)), strict=True):
        assert old.items() <= new.items()
    assert "from other code" in capsys.readouterr().out
    assert Path(kind, "report.html").read_text(encoding="utf-8").count("<audio") == 4
    assert "Trained with vtorch 0.1.0." in Path(kind, "report.html").read_text(encoding="utf-8")
    assert {path.name for path in Path(kind).glob("*/mcd-1.*")} == {
        f"mcd-1.{suffix}" for suffix in ("tex", "pdf", "svg")
    }


def test_a_sweep_of_movements_gives_what_it_gave(read_csv):
    Path("movements/results.csv").unlink()
    assert run(["report", "movements"]) == 0
    for old, new in zip(read_csv(RELEASED / "movements"), read_csv(Path("movements")), strict=True):
        assert old.items() <= new.items()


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
