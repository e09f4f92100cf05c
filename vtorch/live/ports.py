"""Where live sound comes from and goes: sound devices, through PortAudio, and pipes.

A device's callback only moves samples to or from a queue. So a sound server never holds a backlog
of its own, which would add to the delay unseen.
"""

import csv
import io
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Condition
from typing import IO, Any, ClassVar

import numpy as np

from vtorch.errors import DataError, SettingsError

BLOCK_SECONDS = 0.005  # that a device is read in; a longer block would add to the delay
_PATIENCE_SECONDS = 3.0
_WATCHED_BLOCKS = 100  # over which the output's queue is seen to be too long
_PIPE_BYTES = 2**15
_LONGEST_QUEUE = 2**20  # samples


def pcm(samples: np.ndarray) -> bytes:
    """16-bit, little-endian."""
    return np.rint(np.nan_to_num(samples) * 32768).clip(-32768, 32767).astype("<i2").tobytes()


def csv_lines(rows: Any) -> bytes:
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
    return text.getvalue().encode()


def encoded(output: np.ndarray) -> bytes:
    """A stream's samples as PCM, or its rows as CSV."""
    return pcm(output) if output.ndim == 1 else csv_lines(output.round(4).tolist())


class Pipe:
    """It waits for the other end, and so never drops anything."""

    latency, dropouts = 0.0, 0

    def __init__(self, file: IO[bytes]) -> None:
        self.file = file

    def blocks(self) -> Iterator[tuple[np.ndarray, bool]]:
        """Samples as soon as they come, each block with True: it is in time."""
        data = b""
        while more := self.file.read1(_PIPE_BYTES):  # type: ignore[attr-defined]
            data += more
            whole = len(data) // 2
            yield np.frombuffer(data, "<i2", whole) / np.float32(32768), True
            data = data[2 * whole :]
        if data:
            raise DataError("input=-: ended in the middle of a sample. Send mono 16-bit PCM.")

    def write(self, output: np.ndarray, wait: bool = True) -> None:
        self.file.write(encoded(output))
        self.file.flush()


def portaudio() -> Any:
    try:
        import sounddevice
    except ImportError as error:
        raise SettingsError(
            "Sound devices need an extra. In vtorch's folder, run: pip install '.[live]'"
        ) from error
    except OSError as error:
        raise SettingsError(
            f"{error}. Install it; on Debian or Ubuntu: sudo apt install libportaudio2"
        ) from error
    return sounddevice


class Device:
    """Chosen by its number or a part of its name; None is the system's default."""

    setting: ClassVar[str]
    kind: ClassVar[str]

    def __init__(self, choice: str | None) -> None:
        self.library, self.dropouts = portaudio(), 0
        try:
            number = int(choice) if choice and choice.isdecimal() else choice
            found = self.library.query_devices(number, self.kind)
        except (ValueError, self.library.PortAudioError) as error:
            several = "Multiple" in str(error)
            problem = f"matches several {self.kind} devices" if several else "was not found"
            name = f"{self.setting}={choice}" if choice else f"A default {self.kind} device"
            raise DataError(
                f"{name} {problem}. Plug it in, or choose another with {self.setting}=; "
                "`vtorch live` lists them."
            ) from error
        self.number, self.name = found["index"], found["name"]
        self.rate = round(found["default_samplerate"])

    @contextmanager
    def opened(self, rate: int, buffer_seconds: float) -> Iterator[None]:
        self.block, self.buffer = round(BLOCK_SECONDS * rate), round(buffer_seconds * rate)
        self.queue, self.changed = np.zeros(0, np.float32), Condition()
        self.called = time.monotonic()
        kind = getattr(self.library, f"{self.kind.title()}Stream")
        try:
            stream = kind(
                rate, self.block, self.number, 1, "float32", buffer_seconds, callback=self._callback
            )
            stream.start()
        except self.library.PortAudioError as error:
            raise DataError(
                f"{self.name}: can't be opened at {rate} Hz ({error.args[0]}). Close other "
                f"programs that use it, or choose another rate= or {self.setting}=."
            ) from error
        # In seconds: what the driver reports, and what waits in the output's queue.
        self.latency: float = stream.latency + buffer_seconds * (self.kind == "output")
        try:
            yield
        finally:
            stream.close()

    def _callback(self, data: np.ndarray, count: int, times: Any, troubled: Any) -> None:
        with self.changed:
            self._exchange(data[:, 0])
            self.dropouts += bool(troubled)
            self.called = time.monotonic()
            self.changed.notify()

    def _exchange(self, data: np.ndarray) -> None:
        raise NotImplementedError

    def _wait(self, ready: Callable[[], object]) -> None:
        """With the lock held. A device that is unplugged just stops calling."""
        if not self.changed.wait_for(ready, _PATIENCE_SECONDS):
            raise DataError(
                f"{self.name}: has stopped, and may be unplugged. Plug it in and start again, or "
                f"choose another with {self.setting}=."
            )


class Microphone(Device):
    setting, kind = "microphone", "input"

    def _exchange(self, data: np.ndarray) -> None:
        # The limit is for a pipe whose reader has stopped; so late a backlog is dropped anyway.
        self.queue = np.concatenate([self.queue[-_LONGEST_QUEUE:], data])

    def blocks(self) -> Iterator[tuple[np.ndarray, bool]]:
        """Each with whether it is in time. A backlog of several buffers is not."""
        while True:
            with self.changed:
                self._wait(lambda: len(self.queue))
                block, self.queue = self.queue, self.queue[:0]
                late = len(block) > 2 * self.buffer + self.block
                self.dropouts += late
            yield block, not late


class Headphones(Device):
    setting, kind = "headphones", "output"
    _playing, _calls, _shortest = False, 0, 0

    def _exchange(self, data: np.ndarray) -> None:
        played, self.queue = np.split(self.queue, [len(data)])
        data[: len(played)], data[len(played) :] = played, 0
        if self._playing and len(played) < len(data):
            self._playing, self.dropouts = False, self.dropouts + 1
        # Catching up, or a faster clock in the microphone, leaves more queued than was meant.
        self._calls, self._shortest = self._calls + 1, min(self._shortest, len(self.queue))
        if self._calls % _WATCHED_BLOCKS == 0:
            if (excess := self._shortest - self.buffer) >= self.block:
                self.queue, self.dropouts = self.queue[excess:], self.dropouts + 1
            self._shortest = _LONGEST_QUEUE

    def write(self, samples: np.ndarray, wait: bool) -> None:
        """With `wait`, for a pipe's sound, it returns when only a buffer is left to play."""
        with self.changed:
            self._wait(lambda: time.monotonic() - self.called < _PATIENCE_SECONDS)
            if not self._playing:
                self.queue, self._playing = np.zeros(self.buffer, np.float32), True
            for start in range(0, len(samples), self.block):
                self.queue = np.concatenate([self.queue, samples[start : start + self.block]])
                self._wait(lambda: not wait or len(self.queue) <= self.buffer)

    def drain(self) -> None:
        with self.changed:
            self._playing = False
            self._wait(lambda: not len(self.queue))
        time.sleep(self.latency)
