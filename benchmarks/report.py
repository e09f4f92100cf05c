"""The rows of a table, and their Markdown."""

import os
import platform
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

import torch

from benchmarks.bench import PATIENCE_SECONDS, REPEATS, Bench
from benchmarks.data import audio_seconds
from benchmarks.timing import Timing

_PACKAGES = (
    *("vtorch", "torch", "numpy", "pyworld", "pysptk", "diffsptk", "dtaidistance", "librosa"),
    *("scikit-learn", "torchgmm", "nnmnkwii"),
)


@dataclass(frozen=True)
class Check:
    """Whether the results are right, and the figure that says so."""

    passed: bool = True
    evidence: str = ""

    def __str__(self) -> str:
        return self.evidence if self.passed else f"**FAILED**: {self.evidence}"


@dataclass(frozen=True)
class Race:
    """vtorch against one peer. `theirs` is None if the peer isn't installed."""

    work: str
    ours: Timing
    peer: str
    target: float  # times faster
    theirs: Timing | None = None
    check: Check = Check()

    def cells(self) -> dict[str, str]:
        theirs = self.theirs
        ratio = theirs.seconds / self.ours.seconds if theirs else 0
        return {
            "Work": self.work,
            "vtorch (s)": _figure(self.ours.seconds),
            "Peer": self.peer,
            "Peer (s)": _figure(theirs.seconds) if theirs else "not run",
            "Ratio": f"{ratio:.1f}x" if theirs else "",
            "Target": _verdict(f"{self.target:g}x", not theirs or ratio >= self.target),
            "Cores": f"{self.ours.cores:.1f} / " + (f"{theirs.cores:.1f}" if theirs else "-"),
            "Check": str(self.check),
        }


@dataclass(frozen=True)
class Solo:
    """Work that has no peer."""

    work: str
    ours: Timing
    target: str = ""
    met: bool = True
    check: Check = Check()

    def cells(self) -> dict[str, str]:
        peak = self.ours.peak_bytes
        return {
            "Work": self.work,
            "Seconds": _figure(self.ours.seconds),
            "Cores": f"{self.ours.cores:.1f}",
            "Peak (GB)": f"{peak / 1e9:.2f}" if peak else "",
            "Target": _verdict(self.target, self.met),
            "Check": str(self.check),
        }


def _figure(seconds: float) -> str:
    return f"{seconds:.3g}" if seconds < 100 else f"{seconds:.0f}"


def _verdict(target: str, met: bool) -> str:
    return target if met else f"{target}, **missed**"


def print_table(name: str, remarks: str, rows: Iterable[Race | Solo]) -> bool:
    """Print each row as it is measured, and return whether every check passed."""
    print(f"\n### {name}\n\n{remarks.strip()}")
    header, passed = None, True
    for row in rows:
        cells = row.cells()
        if list(cells) != header:
            header = list(cells)
            print(f"\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
        print(f"| {' | '.join(cells.values())} |", flush=True)
        passed &= row.check.passed
    return passed


def describe_machine(bench: Bench) -> str:
    processor, versions = platform.machine(), [f"Python {platform.python_version()}"]
    with suppress(OSError, IndexError):
        processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions.append(f"{package} {metadata.version(package)}")
    device = torch.cuda.get_device_name(bench.device) if bench.device.type == "cuda" else "cpu"
    training = audio_seconds(bench.train.source) + audio_seconds(bench.train.target)
    method = (
        "**A quick check: these times are not measurements.**"
        if bench.quick
        else f"Each time is the median of up to {REPEATS} runs after one to warm up. Repeats stop "
        f"after {PATIENCE_SECONDS} s, so longer work runs once."
    )
    lines = (
        f"Hardware: {processor}, {os.cpu_count()} logical cores, {platform.system()}; "
        f"torch has {torch.get_num_threads()} threads; device: {device}.",
        f"Versions: {', '.join(versions)}.",
        f"Data: {' to '.join(bench.speakers)}; {len(bench.train)} pairs to train on "
        f"({training:.0f} s of audio), {len(bench.test)} files to convert "
        f"({audio_seconds(bench.test.source):.0f} s).",
        method,
        "Cores are CPU time over wall time: vtorch's, then the peer's.",
    )
    return "\n".join(f"- {line}" for line in lines)
