"""`vtorch live`: from a microphone or a pipe, through a stream, to headphones or a pipe."""

import gc
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from vtorch.cli.arguments import Arguments
from vtorch.cli.compose import command_values
from vtorch.live import require_live
from vtorch.live.ports import Device, Headphones, Microphone, Pipe, csv_lines, portaudio
from vtorch.live.recorder import recorded_files, recorder
from vtorch.rendering.settings import ConversionSettings
from vtorch.settings.config import require, require_within
from vtorch.study.values import take
from vtorch.tasks import task_of
from vtorch.voice.header import stored_settings

if TYPE_CHECKING:
    from vtorch.live.stream import Stream

_METER_SECONDS = 0.2


@dataclass(frozen=True)
class Options:
    model: Path | None
    microphone: str | None
    headphones: str | None
    input: str | None
    out: str | None
    rate: int | None
    buffer_ms: float
    pitch_shift: float
    record: Path | None

    def __post_init__(self) -> None:
        for pipe, device in ("input", "microphone"), ("out", "headphones"):
            value = getattr(self, pipe)
            require(
                value in (None, "-"),
                f"{pipe}={value} can only be -, a pipe. For files, use `vtorch convert`.",
            )
            require(
                not (value and getattr(self, device)),
                f"{pipe}=- takes the place of {device}=. Leave one out.",
            )
        require_within("buffer_ms", self.buffer_ms, 5, 500)


def main(arguments: Arguments) -> None:
    options = take(Options, command_values(arguments))
    if not options.model:
        require(not arguments.words, "Name a model that was trained with live=true: model=RUN.")
        print(str(portaudio().query_devices()) or "No sound device was found. Plug one in.")
        return
    settings = stored_settings(options.model)
    require_live(settings)
    task = task_of(settings)
    task.check_options(ConversionSettings(pitch_shift=options.pitch_shift))
    require(
        task.makes_speech or not options.headphones,
        f"This model (task={task.name}) makes no sound. Leave headphones= out.",
    )
    suffix = ".wav" if task.makes_speech else task.suffix
    paths = recorded_files(options.record, suffix) if options.record else None
    source = Pipe(sys.stdin.buffer) if options.input else Microphone(options.microphone)
    piped = options.out or not task.makes_speech
    sink = Pipe(sys.stdout.buffer) if piped else Headphones(options.headphones)
    devices = [each for each in (source, sink) if isinstance(each, Device)]
    rate = (
        next((each.rate for each in devices), settings.rate)
        if options.rate is None
        else options.rate
    )

    import torch

    from vtorch import Converter

    converter = Converter.load(options.model, "cpu")
    stream = converter.stream(rate, options.pitch_shift)
    with ExitStack() as stack:
        # A block is too small to share among threads, and a collection could outlast it.
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(1)
        gc.freeze()
        converter.stream(rate)(np.zeros(rate // 10))  # the first blocks are slow
        for device in devices[::-1]:
            stack.enter_context(device.opened(rate, options.buffer_ms / 1000))
        record = stack.enter_context(recorder(paths, rate, stream.columns)) if paths else None
        if stream.columns:
            sys.stdout.buffer.write(csv_lines([stream.columns]))
        if len(devices) == 2:
            _say("Wear headphones: a loudspeaker would feed back into the microphone.")
        meter = Meter(stream, source, sink)
        stack.callback(meter.finish, options.record)
        with suppress(KeyboardInterrupt):  # the usual way to stop
            _run(stream, source, sink, [meter, record] if record else [meter])


def _run(
    stream: "Stream",
    source: Microphone | Pipe,
    sink: Headphones | Pipe,
    observers: list[Callable[[np.ndarray, np.ndarray], None]],
) -> None:
    # When a pipe ends, silence brings out what is still in the stream.
    for block, in_time in chain(source.blocks(), [(np.zeros(stream.delay, np.float32), True)]):
        output = stream(block) if in_time else stream.skip(len(block))
        for observer in observers:
            observer(block, output)
        if in_time:
            sink.write(output, wait=isinstance(source, Pipe))
    if isinstance(sink, Headphones):
        sink.drain()


class Meter:
    """The delay once, and in a terminal the peak levels and dropouts as they change."""

    def __init__(self, stream: "Stream", *ports: Device | Pipe) -> None:
        self.ports, self.rate, self.samples = ports, stream.rate, 0
        self.peaks, self.shown = np.zeros(2), time.monotonic()
        own, devices = 1000 * stream.delay / stream.rate, 1000 * sum(p.latency for p in ports)
        names = " to ".join(getattr(port, "name", "a pipe") for port in ports)
        _say(f"From {names} at {stream.rate} Hz. Ctrl-C stops.")
        _say(f"Delay: {own + devices:.0f} ms, of which the sound devices take {devices:.0f} ms.")

    @property
    def dropouts(self) -> int:
        return sum(port.dropouts for port in self.ports)

    def __call__(self, block: np.ndarray, output: np.ndarray) -> None:
        self.samples += len(block)
        sounds = [each for each in (block, output) if each.ndim == 1]
        self.peaks = np.fmax(self.peaks[: len(sounds)], [abs(s).max(initial=0) for s in sounds])
        if time.monotonic() - self.shown < _METER_SECONDS:
            return
        if sys.stderr.isatty():
            decibels = zip(("in", "out"), 20 * np.log10(self.peaks + 2e-5), strict=False)
            levels = "  ".join(f"{name} {level:3.0f} dB" for name, level in decibels)
            print(f"{levels}  dropouts {self.dropouts}", end="\r", file=sys.stderr, flush=True)
        self.peaks, self.shown = np.zeros(2), time.monotonic()

    def finish(self, record: Path | None) -> None:
        saved = f" The recording is in {record}." if record else ""
        _say(f"\nConverted {self.samples / self.rate:.1f} s. Dropouts: {self.dropouts}.{saved}")


def _say(line: str) -> None:
    print(line, file=sys.stderr)  # standard output may be the pipe
