import csv
import os
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

from vtorch.cli import jobs, launch
from vtorch.cli.arguments import Arguments
from vtorch.cli.compose import Composer, Machine

TRAIN = Path(__file__).parents[2] / "train.py"


def table(folder):
    with Path(folder, "results.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def written(folder):
    return {p.parent.name: p.stat().st_mtime_ns for p in Path(folder).glob("*/metrics.json")}


def test_a_killed_sweep_resumes_to_the_same_table(vtorch, quick):
    words = ["-m", *quick, "seed=0,1,2,3"]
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
    assert len(table("whole")) == 4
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
    monkeypatch.setattr("vtorch.runs.Run.execute", lambda *_: seen.append(torch.get_num_threads()))
    torch.set_num_threads(3)
    vtorch("train", "-m", *quick)
    seen.append(torch.get_num_threads())
    torch.set_num_threads(before)
    assert seen == [1, 3]


def test_a_failed_job_stops_no_other_and_is_not_hidden(vtorch, quick):
    result = vtorch("train", "-m", *quick, "gmm.M=4000,2", "out=sweep")
    assert result.status == 1
    assert "1 failed, 1 finished" in result.err
    assert "(gmm.M=4000): failed" in result.out
    assert "(gmm.M=2): finished" in result.out
    [failed] = Path("sweep").glob("*M4000*")
    assert "gmm.M" in (failed / "failure.txt").read_text().splitlines()[0]
    assert "Traceback" in (failed / "train.log").read_text()
    assert len(written("sweep")) == 1
    assert Path("sweep/report.html").exists()


@pytest.mark.parametrize("mistake", ["seed=0,-1", "corpus.source=low,absent", "ema=auto,none"])
def test_a_mistake_in_any_job_is_found_before_the_first_starts(vtorch, quick, speakers, mistake):
    Path("low").symlink_to(speakers[0])
    assert vtorch("train", "-m", *quick, "feature=ema", mistake, "out=sweep").status == 1
    assert not Path("sweep").exists()


def test_a_search_trial_returns_its_mcd(vtorch, quick, metrics):
    from hydra.core.hydra_config import HydraConfig

    from vtorch.cli.sweep import search_trial

    config = Composer(Arguments("train", [*quick, "hydra.sweep.dir=search"])).compose()
    HydraConfig.instance().set_config(config)
    assert search_trial(config) == metrics(next(Path("search").iterdir()))["mcd"]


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


class NoMachine(Machine):
    def workspace(self):
        return None


@dataclass(frozen=True)
class Errand:
    """A job without torch, which notes its GPU, fails or is killed."""

    name: str
    machine = NoMachine()

    @property
    def failure_files(self):
        return [Path(f"{self.name}.failure")]

    def finished(self):
        return Path(self.name).exists()

    def run(self, workspace):
        if self.name == "killed":
            os.kill(os.getpid(), signal.SIGKILL)
        if self.name == "fails":
            raise ValueError("the cause")
        Path(self.name).write_text(os.environ.get("CUDA_VISIBLE_DEVICES", ""))


@pytest.fixture
def launched(tmp_path, monkeypatch):
    """Launches errands by name, and returns each one's status."""
    from joblib.externals.loky import get_reusable_executor

    def call(names, *words):
        composer = Composer(Arguments("train", list(words)))
        errands = [Errand(name) for name in names]
        launch.launch(errands, composer, composer.compose(), tmp_path / "a, b")
        return [jobs.status(errand) for errand in errands]

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(TRAIN.parent))
    yield call
    get_reusable_executor().shutdown()


def test_local_workers_outlive_a_killed_one_and_share_the_gpus(launched, monkeypatch):
    pytest.importorskip("hydra_plugins.hydra_joblib_launcher")
    monkeypatch.setattr(launch, "_visible_gpus", lambda: ("3", "5"))
    killed, fails, good = launched(["killed", "fails", "good"], "launcher=local")
    assert killed.startswith("failed: TerminatedWorkerError")
    assert (fails, good) == ("failed: ValueError: the cause", "finished")
    assert Path("good").read_text() in ("3", "5")


def test_workers_take_the_gpus_in_turn(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    held, taken = [], []
    for _ in range(3):
        held.append(jobs._claim_gpu.__wrapped__(("3", "5"), tmp_path))
        taken.append(os.environ["CUDA_VISIBLE_DEVICES"])
    assert taken == ["3", "5", "3"]


def test_under_slurm_a_failed_job_fails_its_process(tmp_path, monkeypatch):
    handlers = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SUBMITIT_FOLDER", "logs")
    monkeypatch.setattr(jobs.atexit, "register", lambda *call: handlers.append(call))
    assert jobs.attempt(Errand("good")) is None
    assert not handlers
    assert isinstance(jobs.attempt(Errand("fails")), ValueError)
    assert handlers == [(os._exit, 1)]
