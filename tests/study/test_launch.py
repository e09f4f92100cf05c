"""Launchers. Slurm and Ray are stand-ins: no test starts or calls either."""

import os
import signal
import sys
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from omegaconf import OmegaConf

from vtorch.cli.arguments import Arguments
from vtorch.cli.compose import compose
from vtorch.results.store import FINISHED, Store
from vtorch.study import launch, sweep
from vtorch.study.hydra_adapter import Config
from vtorch.study.values import Machine


@dataclass(frozen=True)
class Errand:
    """A job of one run without torch, which notes its GPU, fails or is killed."""

    name: str

    @property
    def runs(self):
        return [self]

    @property
    def store(self):
        return Store(Path("failures", self.name))

    def status(self):
        return FINISHED if Path(self.name).exists() else self.store.read()

    def execute(self, workspace):
        if self.name == "killed":
            os.kill(os.getpid(), signal.SIGKILL)
        if self.name == "fails":
            raise ValueError("the cause")
        Path(self.name).write_text(os.environ.get("CUDA_VISIBLE_DEVICES", ""))


def config(*words):
    return compose(Arguments("train", list(words), multirun=True))


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    monkeypatch.setattr(launch, "_visible_gpus", lambda: ["3", "5"])
    for module in launch, sweep:
        monkeypatch.setattr(module, "fetch_encoders", lambda wanted: None)


def test_local_workers_outlive_a_killed_one_and_share_the_gpus():
    pytest.importorskip("hydra_plugins.hydra_joblib_launcher")
    from joblib.externals.loky import get_reusable_executor

    errands = [Errand(name) for name in ("killed", "fails", "good")]
    launch.launch(errands, config("launcher=local"), Path("a, b"))
    get_reusable_executor().shutdown()
    killed, fails, good = (errand.status() for errand in errands)
    assert killed.startswith("failed: TerminatedWorkerError")
    assert (fails, good) == ("failed: ValueError: the cause", "finished")
    assert Path("good").read_text() in ("3", "5")


def test_workers_take_the_gpus_in_turn(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    held, taken = [], []
    for _ in range(3):
        held.append(launch._claim_gpu.__wrapped__(("3", "5"), tmp_path))
        taken.append(os.environ["CUDA_VISIBLE_DEVICES"])
    assert taken == ["3", "5", "3"]


def test_a_named_gpu_gets_one_local_worker_and_keeps_its_number(monkeypatch):
    pytest.importorskip("hydra_plugins.hydra_joblib_launcher")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,5")
    with launch.workers(composed := config("launcher=local", "device=cuda:1"), 8) as worker:
        assert worker(lambda _: os.environ["CUDA_VISIBLE_DEVICES"], {}) == "3,5"
    assert composed.hydra.launcher.n_jobs == 1


def test_a_searchs_local_trials_take_a_gpu_each(monkeypatch):
    pytest.importorskip("hydra_plugins.hydra_joblib_launcher")
    monkeypatch.setattr(sweep, "plan_run", Mock())
    monkeypatch.setattr(sweep, "_trial", Mock())
    monkeypatch.setattr(launch, "_claim_gpu", claim := Mock())
    monkeypatch.setattr(Config, "search", lambda self, task, folder: task({}))
    sweep.run_search(composed := config("launcher=local"), Path("search"))
    assert (claim.call_args.args[0], composed.hydra.launcher.n_jobs) == (("3", "5"), 2)


@pytest.mark.parametrize(
    ("device", "cluster", "asked", "reserved"),
    [
        ("auto", {"GPU": 4}, None, 1),
        ("auto", {"CPU": 4}, None, 0),
        ("cpu", {"GPU": 4}, None, 0),
        ("cuda", {}, None, 1),
        ("auto", {"GPU": 4}, 0.5, 0.5),
    ],
)
def test_a_ray_job_reserves_a_gpu_if_it_will_use_one(device, cluster, asked, reserved, monkeypatch):
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setitem(sys.modules, "ray", Mock(cluster_resources=lambda: cluster))
    hydra = OmegaConf.load(Path(__file__).parents[2] / "conf/launcher/ray.yaml").hydra
    if asked:
        hydra.launcher.ray.remote.num_gpus = asked
    with launch.workers(SimpleNamespace(values={"device": device}, hydra=hydra, launcher="ray"), 4):
        assert hydra.launcher.ray.remote.num_gpus == reserved


@pytest.mark.parametrize(
    ("answer", "count", "arrays"),
    [
        ("MaxArraySize            = 4\n", 9, [4, 4, 1]),
        ("MaxArraySize = 99\nSchedulerParameters = max_array_tasks=5\n", 9, [5, 4]),
        (FileNotFoundError(), 1003, [1001, 2]),
    ],
)
def test_more_jobs_than_slurm_takes_go_in_several_arrays(answer, count, arrays, monkeypatch):
    pytest.importorskip("hydra_plugins.hydra_submitit_launcher")
    sizes = []

    def array(self, task, size, folder):
        sizes.append(size)
        for at in range(size):
            task({"job": at})

    monkeypatch.setattr(launch.subprocess, "check_output", Mock(side_effect=[answer]))
    monkeypatch.setattr(Config, "launch", array)
    errands = [Errand(str(number)) for number in range(count)]
    launch.launch(errands, config("launcher=slurm"), Path("sweep"))
    assert sizes == arrays
    assert {errand.status() for errand in errands} == {FINISHED}


def test_under_slurm_a_failed_job_fails_its_process(monkeypatch):
    monkeypatch.setenv("SUBMITIT_FOLDER", "logs")
    monkeypatch.setattr(launch, "atexit", handlers := Mock())
    launch.execute_on_worker(Errand("good"), Machine())
    handlers.register.assert_not_called()
    launch.execute_on_worker(Mock(status=lambda: "failed: the cause"), Machine())
    handlers.register.assert_called_once_with(os._exit, 1)
