"""Handing jobs to a launcher's workers, each with a GPU of its own if there are any."""

import atexit
import itertools
import logging
import os
import re
import secrets
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock, Timeout

from vtorch.encoder.fetching import fetched
from vtorch.results.store import FINISHED, PENDING
from vtorch.settings import Settings
from vtorch.settings.config import require
from vtorch.study.hydra_adapter import Config, Task, plain
from vtorch.study.jobs import Job, logging_to
from vtorch.study.values import Machine, take

# What joblib and Ray raise when a worker dies, as when the system kills it for lack of memory.
WORKER_DEATHS = {"TerminatedWorkerError", "WorkerCrashedError", "OutOfMemoryError"}
SLURM = "submitit_slurm"

Worker = Callable[[Task, dict[str, Any]], Any]
_shared_workspace = lru_cache(maxsize=1)(Machine.workspace)  # by a worker's jobs


def execute_on_worker(job: Job, machine: Machine) -> None:
    job.execute(partial(_shared_workspace, machine))
    if "SUBMITIT_FOLDER" in os.environ and job.status() != FINISHED:
        # Hydra swallows a job's errors, and the process's status is all that Slurm records.
        atexit.register(os._exit, 1)


def check_launcher(config: Config) -> None:
    require(
        config.launcher != SLURM or bool(shutil.which("sbatch")),
        "launcher=slurm needs sbatch, which is not here. Use a login node, or launcher=local.",
    )


def fetch_encoders(wanted: Iterable[Settings]) -> None:
    """Once, and here: a cluster's nodes may have no network."""
    for name in sorted({str(each.encoder.name) for each in wanted if each.uses_encoder}):
        fetched(name)


def launch(jobs: Sequence[Job], config: Config, folder: Path) -> None:
    """Run `jobs` to their end, in this process unless a launcher is chosen."""
    fetch_encoders(run.settings for job in jobs for run in job.runs)
    if config.launcher == "basic" or not jobs:
        workspace = cache(take(Machine, config.values).workspace)
        for job in jobs:
            job.execute(workspace)
        return
    size = _largest_array() if config.launcher == SLURM else len(jobs)
    with workers(config, len(jobs)) as worker:
        for start in range(0, len(jobs), size):
            _launch_some(jobs[start : start + size], worker, config, folder)


@contextmanager
def workers(config: Config, most: int) -> Iterator[Worker]:
    """Set the launcher up for `most` jobs at a time, and yield what calls a task in a worker."""
    machine, settings = take(Machine, config.values), config.hydra.launcher
    any_gpu, gpus = machine.device in ("auto", "cuda"), []
    if config.launcher.startswith("submitit"):  # a folder for this launch, to find its jobs by
        settings.submitit_folder = f"${{hydra.sweep.dir}}/.submitit/{secrets.token_hex(4)}"
    if config.launcher == "ray":
        import ray

        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        if plain(settings.ray.remote).get("num_gpus", 0) is None:
            ray.init(**plain(settings.ray.init) | {"ignore_reinit_error": True})
            found = machine.device == "cuda" or "GPU" in ray.cluster_resources()
            settings.ray.remote.num_gpus = int(any_gpu and found)
    if config.launcher == "joblib":  # which divides the cores among the workers
        from joblib import effective_n_jobs

        asked, gpus = settings.n_jobs, _visible_gpus() if any_gpu else []
        require(asked != 0, "hydra.launcher.n_jobs=0 must be 1 or more, or -1 to fill the machine.")
        if asked == -1 and (gpus or machine.device.startswith("cuda")):
            asked = len(gpus) or 1
        settings.n_jobs = min(effective_n_jobs(asked), most)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as locks:  # workers hold them
        yield partial(_in_worker, Path.cwd(), tuple(gpus), Path(locks))


def _in_worker(cwd: Path, gpus: tuple[str, ...], locks: Path, task: Task, values: dict) -> Any:
    os.chdir(cwd)  # plugins and the jobs' paths are relative to it
    if gpus:  # joblib doesn't assign them
        _claim_gpu(gpus, locks)
    with logging_to(logging.StreamHandler()):
        return task(values)


def _launch_some(jobs: Sequence[Job], worker: Worker, config: Config, folder: Path) -> None:
    """A launcher gives up when a worker is killed, so launch the jobs that are left again."""
    task = partial(_nth_job, jobs, take(Machine, config.values))
    try:
        config.launch(partial(worker, task), len(jobs), folder)
    except Exception as error:
        if type(error).__name__ in WORKER_DEATHS and len(jobs) > 1:
            # The error doesn't name the job, so bisect the unfinished ones until it is alone.
            left = [job for job in jobs if PENDING in (run.status() for run in job.runs)]
            for half in filter(None, (left[: len(left) // 2], left[len(left) // 2 :])):
                _launch_some(half, worker, config, folder)
            return
        if config.launcher == SLURM:
            _wait_for_slurm(Path(config.hydra.launcher.submitit_folder))
        for run in (run for job in jobs for run in job.runs):
            run.store.record_failure(error)


def _nth_job(jobs: Sequence[Job], machine: Machine, values: dict[str, Any]) -> None:
    execute_on_worker(jobs[values["job"]], machine)


def _largest_array() -> int:
    """The most tasks that Slurm takes in one array: 1001, unless the cluster says otherwise."""
    settings = ""
    with suppress(OSError, subprocess.SubprocessError):
        settings = subprocess.check_output(["scontrol", "show", "config"], text=True, timeout=60)
    limits = re.findall(r"(?:MaxArraySize|max_array_tasks) *= *(\d+)", settings)
    return max(1, min(map(int, limits), default=1001))


def _wait_for_slurm(folder: Path) -> None:
    from submitit import SlurmJob

    for file in folder.glob("*_submitted.pkl"):
        SlurmJob(folder, file.name.removesuffix("_submitted.pkl")).wait()


def _visible_gpus() -> list[str]:
    import torch

    count = torch.cuda.device_count()
    listed = os.environ.get("CUDA_VISIBLE_DEVICES") or ",".join(map(str, range(count)))
    return listed.split(",")[:count]


@cache
def _claim_gpu(gpus: tuple[str, ...], locks: Path) -> BaseFileLock:
    """Lock the first free slot for as long as this process lives. GPUs are dealt round-robin."""
    for slot in itertools.count():
        with suppress(Timeout):
            (lock := FileLock(locks / str(slot))).acquire(timeout=0)
            break
    os.environ["CUDA_VISIBLE_DEVICES"] = gpus[slot % len(gpus)]
    return lock
