"""Training independent parts side by side.

Their matrices are too small for one operation to use several cores well, and torch lets go of
Python's lock while it computes. Each part has generators of its own, so no order matters.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from contextlib import suppress

import torch

from vtorch.progress import progress
from vtorch.runtime import full_precision


def side_by_side(jobs: Sequence[Callable[[], None]], device: torch.device) -> None:
    """Share out torch's threads among the jobs. The first runs in the caller's own thread."""
    threads = torch.get_num_threads()
    if len(jobs) == 1 or threads == 1 or device.type != "cpu":  # one Python thread feeds a GPU
        for job in jobs:
            job()
        return
    stop, show = threading.Event(), progress.get()

    def unless_stopped(steps: range, label: str) -> Iterator[int]:
        for step in show(steps, label):
            if stop.is_set():
                raise CancelledError
            yield step

    @full_precision()
    def run(job: Callable[[], None]) -> None:
        torch.set_num_threads(max(1, threads // len(jobs)))
        progress.set(unless_stopped)
        job()

    with ThreadPoolExecutor(len(jobs) - 1) as pool:
        try:
            others = [pool.submit(run, job) for job in jobs[1:]]
            for other in others:
                other.add_done_callback(lambda done: stop.set() if done.exception() else None)
            with suppress(CancelledError):  # another's error is then raised below
                run(jobs[0])
            for other in as_completed(others):
                with suppress(CancelledError):
                    other.result()
        finally:
            stop.set()  # after an error or Ctrl-C, the others end at their next step
            pool.shutdown()
            torch.set_num_threads(threads)
            progress.set(show)
