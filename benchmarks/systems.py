"""Whole systems, from WAV files to WAV files. Training has a cold cache and holds nothing out.

The peers run their own scripts, a file at a time, and train once. The check is the MCD of each
system's audio against the target's recordings: vtorch's may be at most 0.2 dB above the peer's.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.festvox import run_festvox
from benchmarks.report import Check, Race, Solo
from benchmarks.sprocket import run_sprocket
from benchmarks.timing import Timing, time_process
from vtorch import Converter, Workspace
from vtorch.corpus import find_recordings, pair_recordings
from vtorch.errors import DataError
from vtorch.evaluate.audio import evaluate_audio
from vtorch.settings.config import require

_MARGIN_DB = 0.2


def rows(bench: Bench) -> Iterator[Race | Solo]:
    paper_model, default_model = bench.folder(), bench.folder()
    paper, default, loaded = bench.folder(), bench.folder(), bench.folder()
    train_paper = bench.repeat(lambda: bench.run_train(bench.train, paper_model, "method=paper"))
    train_default = bench.repeat(lambda: bench.run_train(bench.train, default_model))
    source = bench.test.source
    convert_paper = bench.repeat(lambda: bench.run_convert(paper_model, source, paper))
    convert_default = bench.repeat(lambda: bench.run_convert(default_model, source, default))
    converter = Converter.load(paper_model, bench.device)
    convert_loaded = bench.time(lambda: convert_folder(converter, source, loaded))
    peers = {"FestVox": run_festvox(bench), "sprocket": run_sprocket(bench)}

    workspace = Workspace(bench.device, bench.folder())

    def mcd(converted: Path) -> float:
        pairs, unpaired = pair_recordings(*map(find_recordings, (converted, bench.test.target)))
        require(not unpaired, f"A system left {len(unpaired)} files unconverted.")
        return evaluate_audio(pairs, workspace).mcd

    for work, ours, audio, peer, target in (
        ("Train, `method=paper`", train_paper, paper, "FestVox", 20),
        ("Train, default method", train_default, default, "FestVox", 5),
        ("Train, default method", train_default, default, "sprocket", 15),
        ("Convert, `method=paper`", convert_paper, paper, "FestVox", 6),
        ("Convert, `method=paper`, model loaded", convert_loaded, loaded, "FestVox", 20),
        ("Convert, default method", convert_default, default, "sprocket", 8),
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
