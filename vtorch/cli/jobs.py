"""What a launcher's worker does with one job of a sweep or a study."""

import atexit
import itertools
import os
import sys
import traceback
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from filelock import BaseFileLock, FileLock, Timeout
from omegaconf import DictConfig

from vtorch.cli.compose import Machine
from vtorch.errors import VtorchError
from vtorch.files.atomic import write_atomically
from vtorch.study.store import read_cause

if TYPE_CHECKING:
    from vtorch import Workspace

FINISHED, UNFINISHED = "finished", "not finished"


class Job(Protocol):
    """Its state is kept in files alone, so that any process can tell it, now or next week."""

    @property
    def name(self) -> str: ...
    @property
    def machine(self) -> Machine: ...
    @property
    def failure_files(self) -> list[Path]:
        """One for each result that is still missing."""

    def finished(self) -> bool: ...
    def run(self, workspace: "Workspace") -> None: ...


def status(job: Job) -> str:
    if job.finished():
        return FINISHED
    causes = [read_cause(file) for file in job.failure_files if file.exists()]
    return f"failed: {causes[0]}" if causes else UNFINISHED


def record_failure(job: Job, error: BaseException) -> None:
    """The cause on one line, then the traceback."""
    cause = str(error) if isinstance(error, VtorchError) else f"{type(error).__name__}: {error}"
    text = f"{' '.join(cause.split())[:1000]}\n\n{''.join(traceback.format_exception(error))}"
    for file in job.failure_files:
        if not file.exists():
            write_atomically(file, text)


def attempt(job: Job, progress: str = "") -> Exception | None:
    """Run the job, and return what stopped it. That is recorded, and stops no other job."""
    try:
        job.run(_shared_workspace(job.machine))
    except Exception as error:
        with suppress(VtorchError):  # the disk may be full
            record_failure(job, error)
        print(f"{progress}{job.name}: failed: {error}", file=sys.stderr, flush=True)
        if "SUBMITIT_FOLDER" in os.environ:
            # Hydra swallows a job's errors, and the process's status is all that Slurm records.
            atexit.register(os._exit, 1)
        return error
    print(f"{progress}{job.name}: {FINISHED}", file=sys.stderr, flush=True)
    return None


@dataclass(frozen=True)
class Worker:
    """The task function that Hydra's launchers ship to their processes."""

    jobs: Sequence[Job]
    gpus: tuple[str, ...] = ()  # to share out, where the launcher doesn't
    gpu_locks: Path = Path()
    directory: Path = field(default_factory=Path.cwd)  # that the jobs' paths are relative to

    def __call__(self, config: DictConfig) -> None:
        os.chdir(self.directory)
        if self.gpus:
            _claim_gpu(self.gpus, self.gpu_locks)
        attempt(self.jobs[config.job], f"[{config.job + 1}/{len(self.jobs)}] ")


@lru_cache(maxsize=1)
def _shared_workspace(machine: Machine) -> "Workspace":
    """A process's jobs share the analysed recordings that it holds in memory."""
    return machine.workspace()


@cache
def _claim_gpu(gpus: tuple[str, ...], locks: Path) -> BaseFileLock:
    """Take the first free seat for as long as this process lives. Seats go round the GPUs."""
    for seat in itertools.count():
        with suppress(Timeout):
            (lock := FileLock(locks / str(seat))).acquire(timeout=0)
            break
    os.environ["CUDA_VISIBLE_DEVICES"] = gpus[seat % len(gpus)]
    return lock
