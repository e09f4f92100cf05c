"""Timing one call or one process."""

import os
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from vtorch import VtorchError


@dataclass(frozen=True)
class Timing:
    seconds: float
    cpu_seconds: float
    result: Any  # what a call returned, or what a process printed
    peak_bytes: float | None = None  # of a process

    @property
    def cores(self) -> float:
        return self.cpu_seconds / self.seconds


def time_call(call: Callable[[], object], device: torch.device) -> Timing:
    torch.get_device_module(device).synchronize(device)
    start, cpu_start = time.perf_counter(), time.process_time()
    result = call()
    torch.get_device_module(device).synchronize(device)
    return Timing(time.perf_counter() - start, time.process_time() - cpu_start, result)


def time_process(
    command: Sequence[object],
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    status: int | None = 0,
) -> Timing:
    """The process with its children. It must end with `status`, unless that is None."""
    words = [str(word) for word in command]
    done = subprocess.run(
        [sys.executable, "-I", "-S", str(Path(__file__).with_name("stopwatch.py")), *words],
        cwd=cwd,
        env={**os.environ, **(env or {})},
        capture_output=True,
        text=True,
        errors="replace",
    )
    figures = [float(figure) for figure in done.stdout.split()]
    if not figures or status not in (None, figures[0]):
        raise VtorchError(f"{shlex.join(words)} failed:\n{done.stderr[-2000:]}")
    return Timing(figures[1], figures[2], done.stderr, figures[3])
