"""Everyday work on the synthetic demo corpus, by script, console command and library.

Training is by `method=paper`, has its features cached, and also scores the held-out sentences. As
a process, it writes a run folder too. Evaluation has a cold cache.
"""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.bench import Bench
from benchmarks.ema_files import SENSORS, write_every_format
from benchmarks.report import Check, Solo
from benchmarks.timing import time_process
from vtorch import Converter, Settings, Workspace, open_corpus, train
from vtorch.corpus import find_recordings, pair_recordings
from vtorch.corpus.demo import write_demo_corpus
from vtorch.evaluate.audio import evaluate_audio
from vtorch.files.ema import read_ema
from vtorch.settings.config import entries
from vtorch.study import StudySettings, TableSettings, run_study, write_report

ONE_CELL = StudySettings(
    "one_cell",
    {"only": TableSettings(grid={"feature": ("emamcep",)})},
    settings={"method": "paper", "gmm.M": 4},
)
_REPOSITORY = Path(__file__).parents[1]


def rows(bench: Bench) -> Iterator[Solo]:
    folder, cache, out = bench.folder(), bench.folder(), bench.folder()
    write_demo_corpus(folder, 6 if bench.quick else 60)
    source, target = sorted(folder.iterdir())
    corpus = open_corpus(source=source, target=target)
    training, test = corpus.split()

    def each_way(work: str, call: Callable[[], object], name: str, *words: str) -> Iterator[Solo]:
        call()  # fills the cache
        yield Solo(f"{work}: library", bench.time(call))
        script = [sys.executable, _REPOSITORY / f"{name}.py"]
        for way, command in ("command", [bench.command, name]), ("script", script):
            run = partial(bench.run, *command, *words, "overwrite=true", cache=cache)
            yield Solo(f"{work}: {way}", bench.repeat(run))

    def fit(key: str, value: str) -> Converter:
        workspace = Workspace(bench.device, cache)
        converter = train(training, Settings.create("paper").changed({key: value}), workspace)
        converter.score(test, workspace)
        return converter

    folders = "corpus=folders", f"corpus.source={source}", f"corpus.target={target}"
    for key, value in [*(("feature", name) for name in entries("feature")), ("mapper", "tree")]:
        words = *folders, "method=paper", f"{key}={value}", f"out={bench.folder()}"
        yield from each_way(f"Train, `{key}={value}`", partial(fit, key, value), "train", *words)

    model, short = bench.folder() / "model.safetensors", test.pairs[0].source.audio
    train(training, Settings.create(), Workspace(bench.device, cache)).save(model)
    yield from each_way(
        "Load a default model and convert one short file",
        lambda: Converter.load(model, bench.device).convert(short).save(out / "short.wav"),
        *("convert", f"model={model}", f"input={short}", f"out={out}"),
    )

    def evaluate() -> object:
        pairs, _ = pair_recordings(find_recordings(source), find_recordings(target))
        return evaluate_audio(pairs, Workspace(bench.device, bench.folder()))

    work, command = f"Evaluate {len(corpus.pairs)} files", (bench.command, "evaluate")
    yield Solo(f"{work}: library", bench.time(evaluate))
    run = partial(bench.run, *command, f"converted={source}", f"target={target}")
    yield Solo(f"{work}: command", bench.repeat(run))

    study, results = ONE_CELL if bench.quick else StudySettings.named("paper"), bench.folder()
    run_study(study, corpus, results, Workspace(bench.device, cache))
    work = f"Report on `study={study.name}`"
    yield Solo(f"{work}: library", bench.time(lambda: write_report(results)))
    run = partial(time_process, [bench.command, "report", results])
    yield Solo(f"{work}: command", bench.repeat(run))

    yield from _readers(bench)


def _readers(bench: Bench) -> Iterator[Solo]:
    """A minute of made-up movement, in mm at 200 Hz."""
    speeds = np.random.default_rng(0).uniform(0.02, 0.2, (SENSORS, 2))
    positions = 20 + 5 * np.sin(np.arange(12_000)[:, None, None] * speeds)
    for name, (path, layout) in write_every_format(bench.folder(), positions).items():
        timing = bench.time(partial(read_ema, path, layout))
        error = np.abs(timing.result.positions - positions).max()
        check = Check(error < 1e-3, f"within {error:.0e} mm")
        yield Solo(f"Read a minute of EMA, {name}: library", timing, check=check)
