"""The stages' inputs, from the recordings, and the race itself."""

from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from benchmarks.bench import Bench
from benchmarks.data import RATE, Sentences, wav_files
from benchmarks.report import Check, Race
from benchmarks.timing import Timing
from vtorch.align import dtw
from vtorch.analysis.analyser import Analyser
from vtorch.analysis.grid import Grid
from vtorch.analysis.level import speech
from vtorch.analysis.streams import Streams
from vtorch.analysis.waveform import on_tape
from vtorch.analysis.waves import Waves
from vtorch.batch import Batch
from vtorch.files.audio import read_audio

GRID = Grid("baseline", RATE)
_MODULES = {"scikit-learn": "sklearn"}

Call = Callable[[], Any]


def race(
    bench: Bench,
    work: str,
    ours: Timing,
    peer: str,
    target: float,
    ways: Callable[[], list[Call]],
    agrees: Callable[[Any], Check],
) -> Race:
    """`ways` imports the peer and sets up its ways to do the work. The fastest right one counts."""
    if find_spec(_MODULES.get(peer, peer)) is None:
        return Race(work, ours, peer, target, check=Check(False, f"{peer} is not installed"))
    timings = [bench.time(way) for way in ways()]
    checked = [(timing, agrees(timing.result)) for timing in timings]
    theirs, check = min(checked, key=lambda each: (not each[1].passed, each[0].seconds))
    return Race(work, ours, peer, target, theirs, check)


def waves(folder: Path) -> Waves:
    return on_tape([read_audio(path) for path in wav_files(folder)], GRID, torch.device("cpu"))


@cache
def analysed(folder: Path) -> Streams:
    return Analyser(GRID).analyse(waves(folder))


def vectors(streams: Streams) -> Batch:
    """(N, 48) c1 to c24 and their deltas."""
    return Batch(streams["mcep"][:, 1:], streams.lengths).with_deltas()


def speech_vectors(folder: Path) -> Batch:
    return vectors(analysed(folder).where(speech(analysed(folder))))


def aligned_vectors(sentences: Sentences) -> tuple[Tensor, Tensor]:
    """(K, 48) each speaker's vectors at every step of the DTW paths."""
    source, target = speech_vectors(sentences.source), speech_vectors(sentences.target)
    paths = dtw(source, target)
    return source.values[paths.source], target.values[paths.target]
