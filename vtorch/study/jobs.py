"""A job is one training of a sweep or a study, with the runs that share its model."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import vtorch
from vtorch.corpus.names import some_of
from vtorch.errors import TrainingError, VtorchError
from vtorch.files.atomic import write_atomically
from vtorch.results.cells import group_by
from vtorch.results.store import CONFIG, FINISHED, LOG
from vtorch.study.run import Run

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    name: str
    runs: list[Run]  # they differ in generation and synthesis alone
    # Rounding depends on the number of threads, and training magnifies it as it does a new seed.
    threads: int | None = None

    def status(self) -> str:
        return next((status for run in self.runs if (status := run.status()) != FINISHED), FINISHED)

    def execute(self, workspace: Callable[[], "vtorch.Workspace"]) -> None:
        """Do the unfinished runs. A failure is recorded, and stops no other run or job."""
        converter = None
        for run in self.runs:
            try:
                # A job from an earlier start of the command may be running, or have just finished.
                with run.store.claimed(wait=True), _logged(run), _threads(self.threads):
                    if run.status() != FINISHED:
                        logger.info("%s", self.name)
                        converter = run.execute(workspace(), converter)
            except Exception as error:
                with suppress(VtorchError):  # the disk may be full
                    run.store.record_failure(error)
        logger.info("%s: %s", self.name, self.status().partition(":")[0])  # causes come at the end


def queue(jobs: Sequence[Job], overwrite: bool = False) -> list[Job]:
    """Mark the runs that are still to do, and return their jobs in the order to do them."""
    waiting = []
    for job in jobs:
        if runs := [run for run in job.runs if overwrite or run.status() != FINISHED]:
            waiting.append(replace(job, runs=runs))
        for run in runs:
            run.store.queue(run.code)
            if run.config and not run.store.path(CONFIG).exists():
                write_atomically(run.store.path(CONFIG), run.config)
    splits = list(dict.fromkeys(job.runs[0].split.digest for job in waiting))

    def reuse(job: Job) -> tuple[Any, ...]:
        """A sort key: consecutive jobs then reuse their analysis, frames and first alignment."""
        settings, split = job.runs[0].settings, splits.index(job.runs[0].split.digest)
        frames = settings.analysis, settings.rate, split, settings.cleanup.first_frame
        return *frames, settings.align.features, settings.feature, repr(settings.cleanup)

    ordered = enumerate(sorted(waiting, key=reuse), 1)
    return [replace(job, name=f"[{n}/{len(waiting)}] {job.name}") for n, job in ordered]


def require_finished(jobs: Sequence[Job], folder: Path) -> None:
    """The error gives each cause once."""
    statuses = group_by(jobs, Job.status)
    if count := len(jobs) - len(statuses.pop(FINISHED, [])):
        lines = "".join(
            f"\n  {some_of([job.name for job in alike], 1)}: {status}"
            for status, alike in statuses.items()
        )
        raise TrainingError(
            f"{count} of {len(jobs)} jobs did not finish. Each failure.txt in {folder} has the "
            f"whole cause. Run again with that folder as out= to redo only those.{lines}"
        )


@contextmanager
def logging_to(handler: logging.Handler) -> Iterator[None]:
    """Send the library's log to `handler` alone."""
    root = logging.getLogger("vtorch")
    before = root.handlers, root.level, root.propagate
    root.handlers, root.propagate = [handler], False
    root.setLevel(logging.INFO)
    try:
        yield
    finally:
        handler.close()
        root.handlers, level, root.propagate = before
        root.setLevel(level)


def _logged(run: Run) -> AbstractContextManager[None]:
    (path := run.store.path(LOG)).parent.mkdir(exist_ok=True)
    handler = logging.FileHandler(path, encoding="utf-8", errors="backslashreplace")
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    return logging_to(handler)


@contextmanager
def _threads(count: int | None) -> Iterator[None]:
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(count or before)
    try:
        yield
    finally:
        torch.set_num_threads(before)
