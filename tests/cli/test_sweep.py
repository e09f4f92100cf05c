import csv
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from vtorch.reports import exhibits, samples

TRAIN = Path(__file__).parents[2] / "train.py"


@pytest.fixture(autouse=True)
def no_drawing(monkeypatch):
    """It takes most of a report's time, and tests/study looks at the pictures."""
    for name in "score_chart", "difference_chart", "phone_chart":
        monkeypatch.setattr(exhibits, name, lambda *_, **__: None)
    monkeypatch.setattr(samples, "spectrogram_picture", lambda *_: b"")


def table(folder):
    with Path(folder, "results.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def written(folder):
    return {p.parent.name: p.stat().st_mtime_ns for p in Path(folder).glob("*/metrics.json")}


def test_a_killed_sweep_resumes_to_the_same_table(vtorch, quick):
    words = ["-m", *quick, "seed=0,1,2"]
    process = subprocess.Popen([sys.executable, TRAIN, *words, "hydra.sweep.dir=killed"])
    while process.poll() is None and not written("killed"):
        time.sleep(0.005)
    process.kill()
    assert process.wait() == -signal.SIGKILL
    early = written("killed")
    assert "not finished" in vtorch("report", "killed").out

    assert vtorch("train", *words, "hydra.sweep.dir=killed").status == 0
    assert early.items() < written("killed").items()
    assert vtorch("train", *words, "out=whole").status == 0
    assert len(table("whole")) == 3
    assert table("killed") == table("whole")


def test_changed_settings_or_data_are_never_taken_for_finished(vtorch, quick, speakers):
    shutil.copytree(speakers[0], "low")
    words = ["train", "-m", *quick, "corpus.source=low", "out=sweep"]
    vtorch(*words)
    first = written("sweep")
    assert "2 jobs in sweep; 1 already" in vtorch(*words, "generation=means,mlpg_gv").err
    assert first.items() < written("sweep").items()
    with Path("low/synthetic_low_001.wav").open("r+b") as file:
        file.seek(5000)
        file.write(b"changed!")
    assert "0 already finished" in vtorch(*words).err
    assert not first.items() & written("sweep").items()


def test_a_job_trains_on_one_thread_whatever_its_process_has(vtorch, quick, monkeypatch):
    import torch

    seen, before = [], torch.get_num_threads()
    monkeypatch.setattr(
        "vtorch.study.run.Run.execute", lambda *_: seen.append(torch.get_num_threads())
    )
    torch.set_num_threads(3)
    vtorch("train", "-m", *quick)
    seen.append(torch.get_num_threads())
    torch.set_num_threads(before)
    assert seen == [1, 3]


def test_a_failed_job_stops_no_other_and_is_not_hidden(vtorch, quick):
    result = vtorch("train", "-m", *quick, "gmm.M=4000,2", "out=sweep")
    assert result.status == 1
    assert "1 of 2 jobs did not finish" in result.err
    assert "(gmm.M=4000): failed" in result.err
    assert "(gmm.M=2): finished" in result.err
    [failed] = Path("sweep").glob("*M4000*")
    assert "gmm.M" in (failed / "failure.txt").read_text().splitlines()[0]
    cause = (failed / "failure.txt").read_text().splitlines()[0]
    assert (result.out + result.err).count(cause) == vtorch("report", "sweep").out.count(cause) == 1
    assert "Traceback" in (failed / "failure.txt").read_text()
    assert len(written("sweep")) == 1
    assert Path("sweep/report.html").exists()


@pytest.mark.parametrize("mistake", ["seed=0,-1", "corpus.source=low,absent", "ema=auto,none"])
def test_a_mistake_in_any_job_is_found_before_the_first_starts(vtorch, quick, speakers, mistake):
    Path("low").symlink_to(speakers[0])
    assert vtorch("train", "-m", *quick, "feature=ema", mistake, "out=sweep").status == 1
    assert not Path("sweep").exists()


def test_edited_code_redoes_jobs_and_no_old_figure_passes_for_new(vtorch, quick, monkeypatch):
    words = ["train", "-m", *quick, "out=sweep"]
    vtorch(*words, "gmm.M=1,2")
    first = written("sweep")
    monkeypatch.setattr("vtorch.settings.code._job_digest", lambda: "edited")
    assert "from other code or libraries" in vtorch("report", "sweep").out

    with monkeypatch.context() as broken:
        broken.setattr("vtorch.train", lambda *_: 1 / 0, raising=False)
        assert vtorch(*words).status == 1
    assert written("sweep") == first
    assert [row["mcd_mean"] for row in table("sweep")] == ["", ""]

    assert "Not shown, since the sweep has been started with other code" in vtorch(*words).out
    assert [(r["M"], r["status"]) for r in table("sweep")] == [
        ("2", "done"),
        ("", "made by other code"),
    ]
    assert "1 already finished" in vtorch(*words, "gmm.M=1,2").err
    assert [row["status"] for row in table("sweep")] == ["done", "done"]


def test_a_job_that_is_being_redone_keeps_but_hides_its_result(vtorch, quick, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    words = ["train", "-m", *quick, "out=sweep"]
    vtorch(*words)
    first = written("sweep")
    monkeypatch.setattr("vtorch.train", interrupt, raising=False)
    assert vtorch(*words, "overwrite=true").status == 130
    assert written("sweep") == first
    assert "No run has a score yet" in vtorch("report", "sweep").out


def test_a_search_ends_with_the_lowest_mcd(vtorch, quick):
    pytest.importorskip("hydra_plugins.hydra_optuna_sweeper")
    search = ["hydra/sweeper=optuna", "hydra.sweeper.n_trials=3", "gmm.M=choice(1,2)"]
    result = vtorch("train", *(w for w in quick if w != "gmm.M=2"), *search, "out=search")
    assert result.status == 0, result.err
    best = float(result.out.rpartition("best_value:")[2])
    assert best == pytest.approx(min(float(row["mcd_mean"]) for row in table("search")), abs=1e-4)


def test_a_study_takes_typed_changes_and_resumes(vtorch, data):
    Path("mine.yaml").write_text(
        "directions: forward\nsettings: {method: paper, gmm.M: 2}\n"
        "tables: {one: {grid: {feature: [mcep, lip_distance]}}}\n"
    )
    words = ["study", "study=mine.yaml", *data, "align.realignments=0", "out=study"]
    assert vtorch(*words).status == 0
    assert {row["M"] for row in table("study")} == {"2"}
    assert "0 jobs to run" in vtorch(*words).err
    assert "0 jobs to run" not in vtorch(*words, "gmm.iterations=2").err


def test_a_study_scores_a_voice_from_the_target_alone(vtorch, data, tiny_encoder):
    Path("mine.yaml").write_text("tables: {one: {grid: {encoder.detail: [0, 0.5]}}}")
    words = [word for word in data if not word.startswith("corpus.source")]
    words += ["method=encoder", f"encoder.name={tiny_encoder()}", "encoder.copies=0"]
    result = vtorch("study", "study=mine.yaml", *words, "neighbours.steps=2", "out=study")
    assert result.status == 0, result.err
    assert "for synthetic_high's voice" in result.out
    assert len({row["mcd_mean"] for row in table("study")}) == 2
