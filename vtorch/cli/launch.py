"""Handing planned jobs to one of Hydra's launchers, and telling how they ended."""

import os
import secrets
import shlex
import shutil
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from hydra._internal.callbacks import Callbacks
from hydra.core.plugins import Plugins
from hydra.plugins.launcher import Launcher
from hydra.types import HydraContext
from omegaconf import DictConfig

from vtorch.cli.compose import Composer
from vtorch.cli.jobs import FINISHED, UNFINISHED, Job, Worker, attempt, record_failure, status
from vtorch.cli.overrides import escaped, quoted
from vtorch.cli.report import print_report
from vtorch.errors import TrainingError
from vtorch.settings.config import require

# What joblib and Ray raise when a worker dies, as when the system kills it for lack of memory.
WORKER_DEATHS = {"TerminatedWorkerError", "WorkerCrashedError", "OutOfMemoryError"}


def launcher_name(config: DictConfig) -> str:
    return str(config.hydra.runtime.choices["hydra/launcher"])


def check_launcher(config: DictConfig) -> None:
    require(
        launcher_name(config) != "submitit_slurm" or bool(shutil.which("sbatch")),
        "launcher=slurm needs sbatch, which is not here. Use a login node, or launcher=local.",
    )


def hydra_context(composer: Composer, config: DictConfig, folder: Path) -> HydraContext:
    """What Hydra's plugins work with, after pointing `config` and its jobs at `folder`."""
    config.hydra.sweep.dir = escaped(str(folder.absolute()))
    config.hydra.overrides.hydra.append(f"hydra.sweep.dir={quoted(str(folder.absolute()))}")
    return HydraContext(composer.loader, Callbacks(config))


def launch(jobs: Sequence[Job], composer: Composer, config: DictConfig, folder: Path) -> None:
    """Run `jobs` to their end, in this process unless a launcher is chosen."""
    name = launcher_name(config)
    if name == "basic" or not jobs:
        for number, job in enumerate(jobs, 1):
            attempt(job, f"[{number}/{len(jobs)}] ")
        return
    config.hydra.job.config_name, config.hydra.overrides.hydra = "job", []
    context = hydra_context(composer, config, folder)
    with tempfile.TemporaryDirectory() as gpu_locks:
        gpus = _size_local_pool(config, jobs) if name == "joblib" else ()
        if name.startswith("submitit"):  # a folder for this launch, to find its jobs by
            config.hydra.launcher.submitit_folder = (
                f"{config.hydra.sweep.dir}/.submitit/{secrets.token_hex(4)}"
            )
        if name == "ray":
            os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        worker = Worker(jobs, gpus, Path(gpu_locks))
        launcher = Plugins.instance().instantiate_launcher(context, worker, config)
        _launch_some(launcher, config, jobs, list(range(len(jobs))))


def conclude(jobs: Sequence[Job], folder: Path) -> None:
    """Print the report and, unless all went well, each job's status; then fail."""
    statuses = [status(job) for job in jobs]
    print_report(folder)
    counts = Counter(text.partition(":")[0] for text in statuses)
    if counts.keys() - {FINISHED}:
        print("\n".join(["", *(f"{j.name}: {s}" for j, s in zip(jobs, statuses, strict=True))]))
        tally = ", ".join(f"{count} {kind}" for kind, count in sorted(counts.items()))
        raise TrainingError(
            f"Jobs: {tally}. Each failure.txt has the whole cause. Run again with "
            f"out={shlex.quote(str(folder))} to redo only those that didn't finish."
        )


def _launch_some(
    launcher: Launcher, config: DictConfig, jobs: Sequence[Job], chosen: list[int]
) -> None:
    """Launch the jobs at `chosen`. Launchers give up when a job is killed; this goes on."""
    try:
        launcher.launch([[f"job={at}"] for at in chosen], initial_job_idx=0)
    except Exception as error:
        if type(error).__name__ in WORKER_DEATHS:
            # Nothing says whose worker died, so halve what is left until that job is alone.
            left = [at for at in chosen if status(jobs[at]) == UNFINISHED]
            if len(chosen) > 1:
                for half in filter(None, (left[: len(left) // 2], left[len(left) // 2 :])):
                    _launch_some(launcher, config, jobs, half)
                return
        elif launcher_name(config) == "submitit_slurm":
            _wait_for_slurm(Path(config.hydra.launcher.submitit_folder))
        for at in chosen:
            if status(jobs[at]) == UNFINISHED:
                record_failure(jobs[at], error)


def _wait_for_slurm(folder: Path) -> None:
    from submitit import SlurmJob

    for file in folder.glob("*_submitted.pkl"):
        SlurmJob(folder, file.name.removesuffix("_submitted.pkl")).wait()


def _size_local_pool(config: DictConfig, jobs: Sequence[Job]) -> tuple[str, ...]:
    """Set the number of workers, among which joblib divides the cores; return their GPUs."""
    from joblib import effective_n_jobs

    gpus = _visible_gpus() if any(job.machine.device != "cpu" for job in jobs) else ()
    asked = config.hydra.launcher.n_jobs
    require(asked != 0, "hydra.launcher.n_jobs=0 must be 1 or more, or -1 to fill the machine.")
    workers = len(gpus) if gpus and asked == -1 else effective_n_jobs(asked)
    config.hydra.launcher.n_jobs = min(workers, len(jobs))
    return gpus


def _visible_gpus() -> tuple[str, ...]:
    import torch

    count = torch.cuda.device_count()
    listed = os.environ.get("CUDA_VISIBLE_DEVICES") or ",".join(map(str, range(count)))
    return tuple(listed.split(",")[:count])
