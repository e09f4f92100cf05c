"""Blocks of samples in, and speech or tracks out. All state is here, and none in the model."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from vtorch.batch import Batch
from vtorch.errors import DataError
from vtorch.live.part import Live
from vtorch.live.resampling import DELAY_SECONDS, Resampler
from vtorch.live.synthesis import Synthesiser
from vtorch.settings.config import require, require_within

_HIGHEST_RATE, _WIDE_BAND_RATE = 192_000, 16_000
_KNEE, _PEAK = 0.8, 0.98  # of full scale, between which the output is compressed


class Stream:
    """Made by `Converter.stream`. Call it with each block of mono samples, at full scale 1.

    `rate` is in Hz, and `delay` in samples at that rate. One thread at a time may call it.
    """

    columns: list[str] | None = None  # of its rows, if it gives tracks
    observer: Callable[[np.ndarray], None] | None = None  # is given speech's F0 and mel-cepstra

    def __init__(self, live: Live, rate: int) -> None:
        lowest = min(live.grid.rate, _WIDE_BAND_RATE)
        require(
            rate in range(lowest, _HIGHEST_RATE + 1),
            f"A stream can't have a rate of {rate} Hz. Use one from {lowest} to {_HIGHEST_RATE}.",
        )
        self.live, self.rate = live, int(rate)
        self.delay = int(live.delay_ms * rate / 1000)
        self._resampling = round(DELAY_SECONDS * live.grid.rate) / live.grid.rate
        self._to_model = Resampler(self.rate, live.grid.rate, self._resampling)
        self._unread = np.zeros(live.span - live.step, np.float32)
        self._past: list[Tensor] = []

    def __call__(self, block: ArrayLike) -> np.ndarray:
        samples = _samples(block)
        seconds = range(0, max(len(samples), 1), self.rate)  # so that memory is bounded
        # Inference mode is quicker, but filters that the first step caches must serve training too.
        with torch.inference_mode() if self._past else torch.no_grad():
            return np.concatenate([self._convert(samples[at : at + self.rate]) for at in seconds])

    def skip(self, samples: int) -> np.ndarray:
        """Let time pass for input that is dropped. Returns silence, or no rows."""
        return np.zeros(samples, np.float32)

    def frame_times(self, first: int, count: int) -> np.ndarray:
        """(count,) the moments of the input, in seconds, that some of the frames stand for."""
        grid = self.live.grid
        samples = np.arange(first + 1, first + 1 + count) * grid.hop - self.live.lookahead
        return (samples - round(self._resampling * grid.rate)) / grid.rate

    def _convert(self, samples: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _frames(self, resampled: np.ndarray) -> tuple[Tensor, Tensor] | None:
        """Those of the steps that these samples complete, if any, and the input's log energy."""
        live, samples = self.live, np.concatenate([self._unread, resampled])
        steps = (len(samples) - live.span) // live.step + 1
        self._unread = samples[steps * live.step :]
        if not steps:
            return None
        features, energy = live.read(torch.as_tensor(samples, device=live.stretch.device))
        return live(Batch(features, (steps,)), self._past), energy


class SpeechStream(Stream):
    """It returns as many samples as it is given. `pitch_shift` may change between blocks."""

    def __init__(self, live: Live, rate: int, synthesiser: Synthesiser, pitch_shift: float) -> None:
        super().__init__(live, rate)
        self._synthesiser, self.pitch_shift = synthesiser, pitch_shift
        self._from_model = Resampler(live.grid.rate, self.rate, self._resampling)
        # A step's sound is played while the next step's input comes in.
        self._unplayed = self._from_model(np.zeros(live.step, np.float32))

    @property
    def pitch_shift(self) -> float:
        """In semitones."""
        return self._pitch_shift

    @pitch_shift.setter
    def pitch_shift(self, semitones: float) -> None:
        require_within("pitch_shift", semitones, -24, 24)
        self._pitch_shift = float(semitones)

    def _convert(self, samples: np.ndarray) -> np.ndarray:
        sound = self._unplayed
        if frames := self._frames(self._to_model(samples)):
            sounds = self.live.sounds(*frames, self.pitch_shift)
            if self.observer:
                columns = torch.column_stack([sounds.f0 * sounds.voiced, sounds.mcep])
                self.observer(columns.cpu().numpy())
            made = self._synthesiser(sounds).cpu().numpy()
            sound = np.concatenate([sound, _limited(self._from_model(made))])
        self._unplayed = sound[len(samples) :]
        return sound[: len(samples)]


class TrackStream(Stream):
    """It returns (rows, columns), a row for every 5 ms. `columns` are `time` and the tracks' names.

    A row's time is that of the input, in seconds. The newest row is never older than `delay`.
    """

    def __init__(self, live: Live, rate: int, names: list[str]) -> None:
        super().__init__(live, rate)
        self.columns, self._width = ["time", *names], 1 + len(names)
        self._rows, self._skipped = 0, 0

    def skip(self, samples: int) -> np.ndarray:
        self._skipped += samples
        return np.zeros((0, self._width))

    def _convert(self, samples: np.ndarray) -> np.ndarray:
        if not (frames := self._frames(self._to_model(samples))):
            return np.zeros((0, self._width))
        tracks = frames[0].cpu().numpy()
        times = self.frame_times(self._rows, len(tracks))
        self._rows += len(tracks)
        return np.column_stack([times + self._skipped / self.rate, tracks])[times >= 0]


def _samples(block: ArrayLike) -> np.ndarray:
    """(samples,) float32 within full scale. NaN is silence."""
    array = np.asarray(block.detach().cpu() if isinstance(block, Tensor) else block)
    if array.dtype.kind != "f" or not (array.ndim == 1 or array.shape[1:] == (1,)):
        raise DataError(
            f"A block of {array.dtype} with the shape {array.shape} can't be streamed. Give one "
            "channel of floats from -1 to 1; divide 16-bit samples by 32768."
        )
    array = array.reshape(-1).clip(-1, 1).astype(np.float32)
    array[np.isnan(array)] = 0
    return array


def _limited(samples: np.ndarray) -> np.ndarray:
    """A soft clip, since a limiter that looks ahead would add delay."""
    kept = samples.clip(-_KNEE, _KNEE)
    return kept + (_PEAK - _KNEE) * np.tanh((samples - kept) / (_PEAK - _KNEE))
