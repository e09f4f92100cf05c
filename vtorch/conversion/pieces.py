"""Cutting a long recording at quiet moments, so that it converts in bounded memory."""

from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from vtorch.analysis.analyser import frame_power
from vtorch.analysis.grid import Grid
from vtorch.analysis.level import speech_power
from vtorch.analysis.streams import Streams
from vtorch.analysis.waveform import highpass
from vtorch.analysis.waves import Waves
from vtorch.batch import Batch, in_batches
from vtorch.runtime import batch_seconds

LONGEST_FRAMES = 6000  # 30 s
_MARGIN_FRAMES = 200  # further than any frame's influence reaches
_FADE_FRAMES = 4
_QUIET_FRAMES = 20


@dataclass(frozen=True)
class Piece:
    """Frames `start` to `stop` are its own; `frames` adds context on both sides."""

    start: int
    stop: int
    total: int  # frames in the recording

    @property
    def frames(self) -> slice:
        return slice(
            max(0, self.start - _MARGIN_FRAMES), min(self.total, self.stop + _MARGIN_FRAMES)
        )

    @property
    def own(self) -> slice:
        """Its own frames, counted from the first of `frames`."""
        return slice(self.start - self.frames.start, self.stop - self.frames.start)

    def samples(self, grid: Grid) -> slice:
        stop = None if self.frames.stop == self.total else self.frames.stop * grid.hop
        return slice(self.frames.start * grid.hop, stop)


@dataclass
class Joiner:
    """Joins a recording's converted pieces in order, on the output's timeline and on the CPU."""

    frames: list[Streams] = field(default_factory=list)
    samples: list[Tensor] = field(default_factory=list)
    tail: Tensor | None = None  # what follows the last piece's own samples, to be faded out

    def add(self, piece: Piece, frames: Streams, wave: Tensor, grid: Grid) -> None:
        """`frames` and `wave` are the piece's conversion, margins included."""
        source_frame = frames["source_frame"].double() + piece.frames.start
        first, stop = (int((source_frame < edge).sum()) for edge in (piece.start, piece.stop))
        own = {
            name: each[first:stop]
            for name, each in frames.adding(source_frame=source_frame).items()
        }
        self.frames.append(Streams(own, (stop - first,)))
        end = len(wave) if piece.stop == piece.total else stop * grid.hop
        samples = wave[first * grid.hop : end].clone()
        if self.tail is not None:
            fade = samples[: len(self.tail)]
            fade.copy_(self.tail.lerp(fade, torch.linspace(0, 1, len(fade), device="cpu")))
        self.samples.append(samples)
        self.tail = wave[end:][: _FADE_FRAMES * grid.hop]

    def joined(self) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """Each stream, and the samples."""
        frames, samples = Streams.joined(self.frames), torch.cat(self.samples)
        self.samples.clear()
        return {name: each.numpy() for name, each in frames.items()}, samples.numpy()


def whole_level(wave: Tensor, pieces: list[Piece], grid: Grid) -> float:
    """The speech level of a recording, which a piece that is all pause could not tell."""
    powers, limit = [], batch_seconds(wave.device) / grid.frame_seconds
    for some in in_batches(pieces, lambda piece: piece.stop - piece.start, limit):
        waves = Waves.of([wave[piece.samples(grid)] for piece in some], grid)
        each = frame_power(highpass(waves)).split(waves.frames.lengths)
        powers += [power[piece.own] for power, piece in zip(each, some, strict=True)]
    return speech_power(Batch.of([torch.cat(powers)])).item()


def cut(
    wave: Tensor, grid: Grid, positions: np.ndarray | None = None, whole: bool = False
) -> list[Piece]:
    """Given EMA `positions` (T, S, 2) and no sound, at still moments. `whole` cuts nowhere."""
    total, cuts = grid.frames(len(wave)), [0]
    if total > LONGEST_FRAMES and not whole:
        if positions is None:
            power = wave.unfold(0, grid.hop, grid.hop).norm(dim=1).square()
        else:
            power = torch.from_numpy(positions).diff(dim=0).square().sum((1, 2))
        loudness = power.unfold(0, _QUIET_FRAMES, 1).sum(1).cpu()
        while total - cuts[-1] > LONGEST_FRAMES:
            first = cuts[-1] + LONGEST_FRAMES // 2
            last = min(cuts[-1] + LONGEST_FRAMES, total - _MARGIN_FRAMES) - _QUIET_FRAMES
            cuts.append(first + int(loudness[first:last].argmin()) + _QUIET_FRAMES // 2)
    return [Piece(start, stop, total) for start, stop in zip(cuts, [*cuts[1:], total], strict=True)]
