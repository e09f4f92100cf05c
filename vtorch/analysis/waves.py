"""Many waveforms joined in one tensor, the tape, so that a filter treats them all in one step."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import torch
from torch import Tensor

from vtorch.analysis.grid import Grid
from vtorch.batch import Batch
from vtorch.runtime import chunks
from vtorch.settings.config import require

GAP_HOPS = 16  # 80 ms of silence around each recording: further than any filter or window reaches


@dataclass(frozen=True, eq=False)
class Waves:
    """`tape`: (L,) float32 at the grid's rate and full scale 1. `lengths`: B sample counts.

    Each recording starts on a whole hop. Its frames are `grid.frames(length)` hops from there.
    """

    tape: Tensor
    lengths: tuple[int, ...]
    grid: Grid

    @classmethod
    def of(cls, waves: Sequence[Tensor], grid: Grid) -> "Waves":
        """From B tensors of shape (samples,)."""
        gap = GAP_HOPS * grid.hop
        silence = waves[0].new_zeros(gap + grid.hop)
        parts = [part for wave in waves for part in (wave, silence[: gap + -len(wave) % grid.hop])]
        return cls(torch.cat([silence[:gap], *parts]), tuple(map(len, waves)), grid)

    @cached_property
    def starts(self) -> tuple[int, ...]:
        """The hop of the tape at which each recording starts."""
        spans = (GAP_HOPS - (-length // self.grid.hop) for length in self.lengths[:-1])
        return tuple(accumulate(spans, initial=GAP_HOPS))

    @cached_property
    def frames(self) -> Batch:
        """(N,) the hop of the tape on which each frame of each recording is centred."""
        frames = Batch.counting([self.grid.frames(n) for n in self.lengths], self.tape.device)
        starts = torch.tensor(self.starts, device=self.tape.device)
        return frames.like(frames.values + starts[frames.owner])

    @cached_property
    def frame_of_hop(self) -> Tensor:
        """(L / hop,) the frame at each hop of the tape. A recording's last frame is held."""
        hops = torch.arange(len(self.tape) // self.grid.hop, device=self.tape.device)
        return (torch.searchsorted(self.frames.values, hops, right=True) - 1).clamp_min(0)

    def split(self) -> list[Tensor]:
        """A view of each recording."""
        places = zip(self.starts, self.lengths, strict=True)
        return [self.tape[start * self.grid.hop :][:length] for start, length in places]

    def chunks(self, width: int) -> list[slice]:
        """Chunks of frames. On the CPU none spans two recordings, whose rounding would interact."""
        device, lengths = self.tape.device, self.frames.lengths
        lengths = lengths if device.type == "cpu" else (sum(lengths),)
        return [
            slice(start + rows.start, start + rows.stop)
            for start, length in zip(accumulate(lengths, initial=0), lengths, strict=False)
            for rows in chunks(length, width, device)
        ]

    def like(self, tape: Tensor) -> "Waves":
        """Other samples for the same recordings. What lies between them is silenced."""
        return Waves.of(Waves(tape, self.lengths, self.grid).split(), self.grid)

    def replacing(self, chosen: Sequence[bool], tape: Tensor) -> "Waves":
        """With the `chosen` recordings' samples from `tape`, and the others exactly as they are."""
        both = self.split(), Waves(tape, self.lengths, self.grid).split()
        return Waves.of([both[new][index] for index, new in enumerate(chosen)], self.grid)

    def windows(self, length: int, rows: Tensor | slice = slice(None)) -> Tensor:
        """(rows, length) the samples around some frames, from `length // 2` before each."""
        most = 2 * (GAP_HOPS - 1) * self.grid.hop  # a longer one would reach a neighbour
        require(length <= most, f"A window may have {most} samples, not {length}.")
        windows = self.tape[-(length // 2) % self.grid.hop :].unfold(0, length, self.grid.hop)
        return windows.index_select(0, self.frames.values[rows] + -(length // 2) // self.grid.hop)
