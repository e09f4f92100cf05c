"""Speech to EMA and EMA to speech, as whole processes with a cold cache.

A quarter of the speaker's recordings is held out, and training scores them. The check is that the
error there is under that of the mean. Converting takes all the recordings. FestVox trains on
DATA_DIR's pairs, as a yardstick of the machine.
"""

import json
from collections.abc import Iterator
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.festvox import run_festvox
from benchmarks.report import Check, Race, Solo
from benchmarks.timing import Timing
from vtorch import Settings
from vtorch.corpus import find_recordings, write_demo_corpus
from vtorch.study.launch import fetch_encoders
from vtorch.tasks import task_named

_DEMO_SENTENCES, _QUICK_SENTENCES = 120, 8  # the first give about five minutes
_TARGET = 2  # times faster than FestVox


def rows(bench: Bench) -> Iterator[Race | Solo]:
    fetch_encoders([Settings.create("encoder")])
    speaker, layout = _speaker(bench)
    count, kind = len(find_recordings(speaker)), "" if bench.ema else " synthetic"
    corpus = "corpus=folders", f"corpus.target={speaker}", f"ema={layout}"

    def train(task: str, method: str) -> tuple[Timing, Check, Path]:
        out, by = bench.folder(), task_named(task).measure
        words = f"task={task}", f"method={method}", *corpus, f"corpus.test={count // 4}"
        words += "generation=mlpg", f"out={out}", "overwrite=true"
        timing = bench.repeat(lambda: bench.run(bench.command, "train", *words))
        metrics = json.loads((out / "metrics.json").read_bytes())
        ours, mean = metrics[by.figure], metrics[by.baseline]
        return timing, Check(ours < mean, f"{ours:.2f} / {mean:.2f} {by.unit}"), out

    festvox, solos = run_festvox(bench), []
    for method in "default", "encoder":
        timing, check, model = train("speech_to_ema", method)
        work = f"speech to EMA, `method={method}`"
        if festvox:
            yield Race(f"Train {work}", timing, "FestVox", _TARGET, festvox[0], check)
        else:
            missing = Check(False, "FestVox is not installed")
            yield Race(f"Train {work}", timing, "FestVox", _TARGET, check=missing)
        predicted = bench.folder()
        solos.append(
            Solo(f"Convert {count}{kind} files, {work}", _convert(bench, model, speaker, predicted))
        )
    yield from solos
    timing, check, model = train("ema_to_speech", "default")
    yield Solo("Train EMA to speech", timing, check=check)
    timing = _convert(bench, model, predicted, bench.folder())
    yield Solo(f"Convert {count}{kind} files, predicted EMA to speech", timing)


def _speaker(bench: Bench) -> tuple[Path, str]:
    if bench.ema:
        return Path(bench.ema[0]).absolute(), bench.ema[1]
    write_demo_corpus(
        folder := bench.folder(), _QUICK_SENTENCES if bench.quick else _DEMO_SENTENCES
    )
    return folder / "synthetic_high", "auto"


def _convert(bench: Bench, model: Path, given: Path, out: Path) -> Timing:
    return bench.repeat(lambda: bench.run_convert(model, given, out))
