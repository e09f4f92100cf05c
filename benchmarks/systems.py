"""Whole systems, from WAV files to WAV files. Training has a cold cache and holds nothing out.

The peers run their own scripts, a file at a time, and train once. The check is the MCD of each
system's audio against the target's recordings: vtorch's may be at most 0.2 dB above the peer's.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.bench import Bench
from benchmarks.festvox import run_festvox
from benchmarks.report import Check, Race, Solo
from benchmarks.sprocket import run_sprocket
from benchmarks.timing import Timing, time_process
from vtorch import Converter, Settings, Workspace
from vtorch.corpus import find_recordings, pair_recordings
from vtorch.errors import DataError
from vtorch.evaluate.audio import evaluate_audio
from vtorch.settings.config import require
from vtorch.study.launch import fetch_encoders

_MARGIN_DB = 0.2


class _System(NamedTuple):
    training: Timing
    conversion: Timing
    model: Path
    audio: Path


def rows(bench: Bench) -> Iterator[Race | Solo]:
    fetch_encoders([Settings.create("encoder")])
    # The peers come first, so that a broken installation is told of soon.
    peers = {"FestVox": run_festvox(bench), "sprocket": run_sprocket(bench)}
    paper, default = _system(bench, "method=paper"), _system(bench)
    mixed = _system(bench, "synthesis=mixed")
    encoder = _system(bench, "method=encoder", "corpus.source=null")
    source, loaded = bench.test.source, bench.folder()
    converter = Converter.load(paper.model, bench.device)
    convert_loaded = bench.time(lambda: convert_folder(converter, source, loaded))

    workspace = Workspace(bench.device, bench.folder())

    def mcd(converted: Path) -> float:
        pairs, unpaired = pair_recordings(*map(find_recordings, (converted, bench.test.target)))
        require(not unpaired, f"A system left {len(unpaired)} files unconverted.")
        return evaluate_audio(pairs, workspace).mcd

    for work, ours, audio, peer, target in (
        ("Train, `method=paper`", paper.training, paper.audio, "FestVox", 20),
        ("Train, default method", default.training, default.audio, "FestVox", 2),
        ("Train, default with `synthesis=mixed`", mixed.training, mixed.audio, "FestVox", 5),
        ("Train, default with `synthesis=mixed`", mixed.training, mixed.audio, "sprocket", 15),
        ("Train, `method=encoder`, target alone", encoder.training, encoder.audio, "FestVox", 2),
        ("Convert, `method=paper`", paper.conversion, paper.audio, "FestVox", 6),
        ("Convert, `method=paper`, model loaded", convert_loaded, loaded, "FestVox", 20),
        ("Convert, default method", default.conversion, default.audio, "sprocket", 15),
        ("Convert, `method=encoder`", encoder.conversion, encoder.audio, "sprocket", 10),
    ):
        if found := peers[peer]:
            training, conversion, their_audio = found
            our_mcd, their_mcd = mcd(audio), mcd(their_audio)
            check = Check(our_mcd <= their_mcd + _MARGIN_DB, f"{our_mcd:.2f} / {their_mcd:.2f} dB")
            theirs = training if work.startswith("Train") else conversion
            yield Race(work, ours, peer, target, theirs, check)
        else:
            yield Race(work, ours, peer, target, check=Check(False, f"{peer} is not installed"))

    yield _without_torch(bench, ["train", "--help"], status=0)
    yield _without_torch(bench, ["train", "gmm.N=32"], status=1)


def _system(bench: Bench, *settings: str) -> _System:
    model, audio = bench.folder(), bench.folder()
    training = bench.repeat(lambda: bench.run_train(bench.train, model, *settings))
    conversion = bench.repeat(lambda: bench.run_convert(model, bench.test.source, audio))
    return _System(training, conversion, model, audio)


def convert_folder(converter: Converter, recordings: Path, out: Path) -> None:
    for recording, conversion in converter.convert_all(find_recordings(recordings)):
        if isinstance(conversion, DataError):
            raise conversion
        conversion.save(out / f"{recording.name}.wav")


def _without_torch(bench: Bench, words: list[str], status: int) -> Solo:
    def run(**env: str) -> Timing:
        return time_process([bench.command, *words], bench.scratch, env, status)

    imported = re.findall(r"(?m)^import time:.*\| +(\S+)$", run(PYTHONPROFILEIMPORTTIME="1").result)
    check = Check(bool(imported) and "torch" not in imported, f"{len(imported)} modules imported")
    return Solo(f"`vtorch {' '.join(words)}`", bench.repeat(run), "no torch", check.passed, check)
