"""Where live sound comes from and goes: sound devices, through PortAudio, and pipes."""

import csv
import io
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, ClassVar

import numpy as np

from vtorch.errors import DataError, SettingsError

BLOCK_SECONDS = 0.005  # that a device is read in; a longer block would add to the delay
_POLL_SECONDS, _PATIENCE_SECONDS = 0.0005, 3.0
_PIPE_BYTES = 2**15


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

    def write(self, output: np.ndarray) -> None:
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
        self.rate, self.block = rate, round(BLOCK_SECONDS * rate)
        kind = getattr(self.library, f"{self.kind.title()}Stream")
        try:
            self.stream = kind(rate, self.block, self.number, 1, "float32", buffer_seconds)
            self.stream.start()
        except self.library.PortAudioError as error:
            raise DataError(
                f"{self.name}: can't be opened at {rate} Hz ({error.args[0]}). Close other "
                f"programs that use it, or choose another rate= or {self.setting}=."
            ) from error
        self.latency: float = self.stream.latency  # in seconds, as the driver reports it
        try:
            yield
        finally:
            self.stream.close()

    @contextmanager
    def _plugged_in(self) -> Iterator[None]:
        try:
            yield
        except (self.library.PortAudioError, TimeoutError) as error:
            raise DataError(
                f"{self.name}: has stopped, and may be unplugged. Plug it in and start again, or "
                f"choose another with {self.setting}=."
            ) from error

    def _ready(self, attribute: str, samples: int) -> int:
        """Polled, since PortAudio's own wait can't be interrupted and may never end."""
        for _ in range(round(_PATIENCE_SECONDS / _POLL_SECONDS)):
            if (available := getattr(self.stream, attribute)) >= samples:
                return available
            time.sleep(_POLL_SECONDS)
        raise TimeoutError


class Microphone(Device):
    setting, kind = "microphone", "input"

    def blocks(self) -> Iterator[tuple[np.ndarray, bool]]:
        """Each with whether it is in time. What has waited longer than the buffer is not."""
        while True:
            with self._plugged_in():
                waiting = self._ready("read_available", self.block) - self.block
                late = waiting > self.latency * self.rate + self.block
                samples, overflowed = self.stream.read(waiting if late else self.block)
            self.dropouts += late or overflowed
            yield samples[:, 0], not late


class Headphones(Device):
    setting, kind = "headphones", "output"
    _started = False

    def write(self, samples: np.ndarray) -> None:
        with self._plugged_in():
            if not self._started:  # a full buffer makes the delay the one that is reported
                self.stream.write(np.zeros(self.stream.write_available, np.float32))
                self._started = True
            for start in range(0, len(samples), self.block):
                self._ready("write_available", self.block)
                self.dropouts += self.stream.write(samples[start : start + self.block])
