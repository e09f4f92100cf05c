"""Named streams: several measurements of the same frames of some recordings."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from vtorch.batch import Batch


@dataclass(frozen=True, eq=False)
class Streams(Mapping[str, Tensor]):
    """`streams["f0"]` is (N, ...): the frames of B recordings in a row, as in a `Batch`."""

    tensors: dict[str, Tensor]
    lengths: tuple[int, ...]

    @classmethod
    def joined(cls, parts: Sequence["Streams"]) -> "Streams":
        """The recordings of several, in a row."""
        if len(parts) == 1:
            return parts[0]
        tensors = {name: torch.cat([part[name] for part in parts]) for name in parts[0]}
        return cls(tensors, tuple(length for part in parts for length in part.lengths))

    def __getitem__(self, name: str) -> Tensor:
        return self.tensors[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.tensors)

    def __len__(self) -> int:
        return len(self.tensors)

    @property
    def device(self) -> torch.device:
        return next(iter(self.values())).device

    def batch(self, name: str) -> Batch:
        return Batch(self[name], self.lengths)

    def adding(self, **tensors: Tensor) -> "Streams":
        """With these streams too, in place of any that have their names."""
        return Streams(self.tensors | tensors, self.lengths)

    def to(self, device: torch.device | str) -> "Streams":
        return Streams({name: each.to(device) for name, each in self.items()}, self.lengths)

    def part(self, recordings: slice) -> "Streams":
        """A view of some consecutive recordings."""
        tensors = {name: self.batch(name).part(recordings).values for name in self}
        return Streams(tensors, self.lengths[recordings])

    def chosen(self, recordings: Sequence[int], lengths: Sequence[int] | None = None) -> "Streams":
        """Some recordings, cut short to `lengths` frames if those are given."""
        lengths = tuple(lengths or (self.lengths[index] for index in recordings))
        if lengths == self.lengths and list(recordings) == list(range(len(lengths))):
            return self
        tensors = {}
        for name in self:
            each = self[name].split(self.lengths)
            tensors[name] = torch.cat(
                [each[i][:n] for i, n in zip(recordings, lengths, strict=True)]
            )
        return Streams(tensors, lengths)

    def where(self, kept: Tensor) -> "Streams":
        """The frames where `kept` (N,) is true. Each recording must keep at least one."""
        rows = Batch(kept, self.lengths).rows_where()
        return Streams({name: each[rows.values] for name, each in self.items()}, rows.lengths)
