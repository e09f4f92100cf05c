"""A stream of the default voice at 48 kHz on one thread, given the test sentences over and over.

Each block of 10 ms is timed by the clock, with no wait between blocks. Memory is that of a whole
`vtorch live` process between two pipes, for a minute of speech and for an hour.
"""

import shlex
import time
from collections.abc import Iterator
from itertools import cycle, islice

import numpy as np
import soundfile
import torch
from scipy.signal import resample_poly

from benchmarks.bench import Bench
from benchmarks.report import Check, Solo
from benchmarks.timing import Timing, time_process
from vtorch import Converter

_RATE, _BLOCK = 48000, 480
_MOST_GROWTH = 10e6  # bytes


def rows(bench: Bench) -> Iterator[Solo]:
    voice, model, minutes = bench.folder(), bench.folder(), 2 if bench.quick else 60
    yield Solo("Train the voice", bench.run_train(bench.train, voice))
    training = bench.run_train(bench.train, model, f"init={voice}", "live=true")
    yield Solo("Add its live part", training)

    waves = [soundfile.read(file)[0] for file in sorted(bench.test.source.iterdir())]
    speech = resample_poly(np.concatenate(waves), _RATE, 16000).astype(np.float32)
    minute = np.resize(speech, 60 * _RATE)
    stream, threads = Converter.load(model, "cpu").stream(_RATE), torch.get_num_threads()
    torch.set_num_threads(1)
    seconds, power, start = [], 0.0, time.process_time()
    for block in islice(cycle(minute.reshape(-1, _BLOCK)), 1000 if bench.quick else 30_000):
        before = time.perf_counter()
        output = stream(block)
        seconds.append(time.perf_counter() - before)
        power += output @ output / (minute.var() * _BLOCK)
    cores = (time.process_time() - start) / sum(seconds)
    torch.set_num_threads(threads)
    gain = 10 * np.log10(power / len(seconds))
    check = Check(abs(gain) < 6, f"{len(seconds):,} blocks, at {gain:+.1f} dB from the input")
    for name, spent, most in [
        ("on average", float(np.mean(seconds)), 0.0015),
        ("at most, in 999 of 1,000", float(np.quantile(seconds, 0.999)), 0.01),
    ]:
        timing = Timing(spent, cores * spent, None)
        yield Solo(f"A block, {name}", timing, f"{1000 * most:g} ms", spent <= most, check)

    (file := bench.folder() / "minute.pcm").write_bytes((minute * 16384).astype("<i2").tobytes())
    live = shlex.join(
        [bench.command, "live", f"model={model}", "input=-", "out=-", f"rate={_RATE}"]
    )
    least = None
    for count in 1, minutes:
        size = bench.folder() / "size"
        script = f"{shlex.join(['cat', *[str(file)] * count])} | {live} | wc -c > {size}"
        timing = time_process(["sh", "-c", script], bench.scratch, {})
        least = least or timing.peak_bytes or 0
        growth, samples = (timing.peak_bytes or 0) - least, int(size.read_text()) // 2
        yield Solo(
            f"Stream {count} min",
            timing,
            f"constant memory ({growth / 1e6:+.1f} MB)",
            growth < _MOST_GROWTH,
            Check(samples == count * len(minute) + stream.delay, f"{samples:,} samples out"),
        )
