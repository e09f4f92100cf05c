"""`method=paper` through the library, with features cached on disk. The targets are an H100's.

The device is synchronised around each run. The study's corpus is synthetic, of MOCHA's size.
"""

from collections.abc import Iterator
from copy import copy
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.data import Sentences, audio_seconds
from benchmarks.interfaces import ONE_CELL
from benchmarks.report import Check, Solo
from benchmarks.systems import convert_folder
from benchmarks.timing import time_call
from vtorch import Converter, Settings, Workspace, open_corpus, train
from vtorch.conversion.pipeline import Pipeline
from vtorch.corpus import Corpus, find_recordings
from vtorch.corpus.demo import write_demo_corpus
from vtorch.rendering.settings import ConversionSettings
from vtorch.study import StudySettings, run_study

_TOLERANCE_DB = 0.02


def rows(bench: Bench) -> Iterator[Solo]:
    size, components = (6, 8) if bench.quick else (414, 128)
    sentences, cache = bench.sentences(size), bench.folder()
    corpus, settings = _open(sentences), Settings.create("paper", gmm={"M": components})

    def training() -> Converter:
        return train(corpus, settings, Workspace(bench.device, cache))

    training()  # fills the cache
    timing = bench.time(training)
    check = _same_on_cpu(bench, timing.result)
    yield Solo(
        f"Train, {size} sentences, M={components}", timing, "3 s", timing.seconds <= 3, check
    )
    yield _study(bench)
    yield from _conversions(bench, timing.result, sentences.source)


def _open(sentences: Sentences) -> Corpus:
    return open_corpus(source=sentences.source, target=sentences.target)


def _same_on_cpu(bench: Bench, converter: Converter) -> Check:
    converter.save(model := bench.folder() / "model.safetensors")
    here, on_cpu = (
        each.score(_open(bench.test), Workspace(each.device, bench.folder())).mcd
        for each in (converter, Converter.load(model, "cpu"))
    )
    return Check(abs(here - on_cpu) < _TOLERANCE_DB, f"{here:.3f} dB; on the CPU {on_cpu:.3f}")


def _study(bench: Bench) -> Solo:
    size, held_out = (12, 2) if bench.quick else (460, 46)
    folder, cache = bench.folder(), bench.folder()
    write_demo_corpus(folder, size)
    source, target = sorted(folder.iterdir())
    corpus = open_corpus(source=source, target=target, test=held_out)

    def run(study: StudySettings) -> str:
        return run_study(study, corpus, bench.folder(), Workspace(bench.device, cache))

    run(ONE_CELL)  # fills the cache
    study = ONE_CELL if bench.quick else StudySettings.named("paper")
    timing = time_call(lambda: run(study), bench.device)
    work = f"`study={study.name}`, {size - held_out} sentences and {held_out} held out"
    return Solo(work, timing, "120 s", timing.seconds <= 120)


def _conversions(bench: Bench, converter: Converter, folder: Path) -> Iterator[Solo]:
    pipeline = Pipeline(converter.voice, ConversionSettings(), converter.device)
    inputs = [pipeline.reader.recording(each) for each in find_recordings(folder)]
    seconds, out = audio_seconds(folder), bench.folder()
    timing = bench.time(lambda: pipeline.convert([copy(each) for each in inputs]))
    speed = seconds / timing.seconds
    work = f"Convert {seconds:.0f} s, waveforms to waveforms: {speed:,.0f}x real time"
    yield Solo(work, timing, "2,000x", speed >= 2000)
    timing = bench.time(lambda: convert_folder(converter, folder, out))
    yield Solo(f"The same, files to files: {seconds / timing.seconds:,.0f}x real time", timing)
