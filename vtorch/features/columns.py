"""The layout of a vector: each stream's columns in turn, and then the deltas of them all."""

from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor

from vtorch.analysis.streams import Streams
from vtorch.batch import Batch


@dataclass(frozen=True)
class Columns:
    """`len(columns)` is the width of a vector, deltas included."""

    streams: Mapping[str, list[str]]  # the names of each stream's columns

    def __len__(self) -> int:
        return 2 * len(self.statics)

    @property
    def statics(self) -> list[str]:
        """Names such as `mcep.c1` and `ema.tt_x`."""
        return [f"{stream}.{name}" for stream, names in self.streams.items() for name in names]

    @property
    def names(self) -> list[str]:
        return [*self.statics, *(f"delta.{name}" for name in self.statics)]

    def mask(self, *streams: str, device: torch.device) -> Tensor:
        """(D,) true for the statics that come from these streams."""
        chosen = [stream in streams for stream, names in self.streams.items() for _ in names]
        return torch.tensor(chosen, device=device)

    def partners(self, other: "Columns") -> list[int]:
        """For each column, deltas too, the place of the one so named in `other`, or -1."""
        places = {name: place for place, name in enumerate(other.names)}
        return [places.get(name, -1) for name in self.names]

    def pack(self, streams: Streams) -> Batch:
        """(N, D) statics."""
        return Batch(torch.cat([streams[name] for name in self.streams], 1), streams.lengths)

    def unpack(self, vectors: Batch) -> Streams:
        """The statics of vectors (N, D), or of those with deltas (N, 2D)."""
        widths = [len(names) for names in self.streams.values()]
        parts = vectors.values[:, : sum(widths)].split(widths, 1)
        return Streams(dict(zip(self.streams, parts, strict=True)), vectors.lengths)
