"""Whole processes with a cold cache, each run once. Peak memory is the host's.

Growth counts as linear if a sentence takes at most a quarter longer than at the size before.
"""

import math
from collections.abc import Iterator

import soundfile

from benchmarks.bench import Bench
from benchmarks.data import write_long_recording
from benchmarks.report import Check, Solo
from vtorch import Converter

_METHODS = ("paper", "default")
_LINEAR = 1.25


def rows(bench: Bench) -> Iterator[Solo]:
    sizes, components = ((6, 12, 18), 8) if bench.quick else ((50, 414, 4000), 128)
    corpora = {size: bench.sentences(size) for size in sizes}
    for method in _METHODS:
        before = math.inf
        for size, sentences in corpora.items():
            model = bench.folder()
            timing = bench.run_train(sentences, model, f"method={method}", f"gmm.M={components}")
            pace, used = timing.seconds / size, len(Converter.load(model, "cpu").trained_on)
            yield Solo(
                f"Train, `method={method}`, M={components}, {size:,} sentences",
                timing,
                f"4 GB; linear ({1000 * pace:.0f} ms a sentence)",
                (timing.peak_bytes or 0) < 4e9 and pace <= _LINEAR * before,
                Check(used >= 0.95 * size, f"{used:,} used"),
            )
            before = pace

    recording, minutes = bench.folder() / "long.wav", 1 if bench.quick else 60
    write_long_recording(recording, bench.test.source, 60 * minutes)
    for method in _METHODS:
        model, out = bench.folder(), bench.folder()
        bench.run_train(bench.train, model, f"method={method}")
        timing = bench.run_convert(model, recording, out)
        seconds = soundfile.info(out / recording.name).duration
        yield Solo(
            f"Convert, `method={method}`, one recording of {minutes} min",
            timing,
            "2 GB",
            (timing.peak_bytes or 0) < 2e9,
            Check(seconds == 60 * minutes, f"{seconds:g} s written"),
        )
