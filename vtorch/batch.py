"""Sequences of different lengths, laid end to end so that nothing is padded."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from itertools import pairwise

import torch
from torch import Tensor
from torch.nn.functional import pad


@dataclass(frozen=True)
class Batch:
    """`values`: (N, D), the frames of B sequences in a row. `lengths`: B frame counts."""

    values: Tensor
    lengths: tuple[int, ...]

    @classmethod
    def of(cls, sequences: Sequence[Tensor]) -> "Batch":
        """From B tensors of shape (T, D), each with at least one frame."""
        return cls(torch.cat(list(sequences)), tuple(len(sequence) for sequence in sequences))

    @classmethod
    def counting(cls, lengths: Sequence[int], device: torch.device) -> "Batch":
        """(N,) each frame's number within its sequence, from 0."""
        rows = cls(torch.arange(sum(lengths), device=device), tuple(lengths))
        return rows.like(rows.values - rows.starts[rows.owner])

    def split(self) -> tuple[Tensor, ...]:
        """A view of each sequence."""
        return self.values.split(self.lengths)

    def part(self, sequences: slice) -> "Batch":
        """A view of some consecutive sequences."""
        start, lengths = sum(self.lengths[: sequences.start or 0]), self.lengths[sequences]
        return Batch(self.values[start : start + sum(lengths)], lengths)

    def like(self, values: Tensor) -> "Batch":
        """Other values for the same frames."""
        return Batch(values, self.lengths)

    @property
    def sizes(self) -> Tensor:
        """(B,) the lengths, on the device."""
        return self._places[0]

    @property
    def starts(self) -> Tensor:
        """(B,) the row of each sequence's first frame."""
        return self._places[1]

    @property
    def owner(self) -> Tensor:
        """(N,) the sequence that each frame belongs to."""
        return self._places[2]

    @cached_property
    def _places(self) -> tuple[Tensor, Tensor, Tensor]:
        return _places(self.lengths, self.values.device)

    def rows_where(self) -> "Batch":
        """(K,) the rows where the values (N,) are true, by sequence."""
        counts = self.values.cumsum(0)[self.starts + self.sizes - 1].tolist()
        lengths = tuple(stop - start for start, stop in pairwise([0, *counts]))
        return Batch(self.values.nonzero()[:, 0], lengths)

    def every(self, step: int) -> "Batch":
        """(S,) every `step`th row of each sequence, from its first."""
        steps = Batch.counting([-(-length // step) for length in self.lengths], self.values.device)
        return steps.like(self.starts[steps.owner] + step * steps.values)

    def order(self, descending: bool = False) -> Tensor:
        """(N,) the rows that sort each sequence's values (N,) in its own place."""
        rows = self.values.argsort(descending=descending, stable=True)
        return rows[self.owner[rows].argsort(stable=True)]

    def neighbours(self, offsets: Sequence[int], rows: Tensor | slice = slice(None)) -> Tensor:
        """(rows, offsets) the rows of frames t + offset, held at the ends of each sequence."""
        device, owner = self.values.device, self.owner[rows]
        if isinstance(rows, slice):
            rows = torch.arange(*rows.indices(len(self.values)), device=device)
        first = self.starts[owner, None]
        wanted = rows[:, None] + _on_device(tuple(offsets), device)
        return wanted.clamp(first, first + self.sizes[owner, None] - 1)

    def true_on_either_side(self) -> tuple[Tensor, Tensor]:
        """(N,) each: the nearest rows at or before, and at or after, whose values (N,) are true.

        Where one side of a sequence has none, the other stands in; where both, the row itself.
        """
        row = torch.arange(count := len(self.values), device=self.values.device)
        before = torch.where(self.values, row, -1).cummax(0).values
        after = torch.where(self.values, row, count).flip(0).cummin(0).values.flip(0)
        has_before = before >= self.starts[self.owner]
        has_after = after < (self.starts + self.sizes)[self.owner]
        before = before.where(has_before, after.where(has_after, row))
        return before, after.where(has_after, before)

    def sum_within(self, reach: int) -> Tensor:
        """(N,) float64: the sum of the values (N,) up to `reach` frames to either side."""
        sums = pad(self.values.cumsum(0, dtype=torch.float64), (1, 0))
        first, last = self.neighbours([-reach, reach]).unbind(1)
        return sums[last + 1] - sums[first]

    def moving_average(self, before: int, after: int) -> Tensor:
        """(N, D) from `before` frames earlier to `after` later, within each sequence."""
        sums = pad(self.values.cumsum(0, dtype=torch.float64), (0, 0, 1, 0))
        first, last = self.neighbours([-before, after]).unbind(1)
        total = take_rows(sums, last + 1) - take_rows(sums, first)
        dtype = torch.promote_types(self.values.dtype, torch.float32)
        return total.to(dtype) / (last + 1 - first)[:, None]

    def mean_within(self, reach: int, weight: Tensor) -> Tensor:
        """(N,) the mean over the same frames, by `weight` (N,); 0 where nothing has weight."""
        total = self.like(weight).sum_within(reach).clamp_min(1e-6)
        return (self.like(self.values * weight).sum_within(reach) / total).float()

    def mean(self, weight: Tensor | None = None) -> Tensor:
        """(B, ...) each sequence's mean over time, by `weight` (N, ...) if it is given."""
        if weight is None:
            return torch.segment_reduce(self.values, "mean", lengths=self.sizes, unsafe=True)
        total = self.like(weight.to(self.values.dtype)).mean().clamp_min(1e-20)
        return self.like(self.values * weight).mean() / total

    def centred(self, weight: Tensor | None = None) -> "Batch":
        """Each sequence less its mean."""
        return self.like(self.values - self.mean(weight)[self.owner])

    def variance(self, weight: Tensor | None = None) -> Tensor:
        """(B, D) each sequence's variance over time."""
        return self.like(self.centred(weight).values.square()).mean(weight)

    def with_deltas(self) -> "Batch":
        """(N, 2D) the values, then their slopes: central, and one-sided at the ends."""
        before, after = self.neighbours([-1, 1]).unbind(1)
        rise = self.values.index_select(0, after).sub_(self.values.index_select(0, before))
        slopes = rise.div_((after - before).clamp_min(1)[:, None].to(rise.dtype))
        return self.like(torch.cat([self.values, slopes], 1))


def take_rows(values: Tensor, rows: Tensor) -> Tensor:
    """`values[rows]`, by the operation whose gradient is deterministic on that device."""
    return values[rows] if values.is_cuda else values.index_select(0, rows)


@lru_cache(maxsize=16)
def _places(lengths: tuple[int, ...], device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
    """Kept, because the steps of a pipeline make many batches of the same lengths."""
    with torch.inference_mode(False):
        sizes = torch.tensor(lengths, device=device)
        owner = torch.repeat_interleave(sizes, output_size=sum(lengths))
        return sizes, sizes.cumsum(0) - sizes, owner


@cache
def _on_device(offsets: tuple[int, ...], device: torch.device) -> Tensor:
    """Kept, because a copy to the GPU would make every step of the network wait."""
    return torch.tensor(offsets, device=device)


def in_batches[T](
    items: Iterable[T], size: Callable[[T], float], limit: float
) -> Iterator[list[T]]:
    """Consecutive items whose sizes sum to at most `limit`; a larger item goes alone."""
    batch: list[T] = []
    total = 0.0
    for item in items:
        if batch and total + size(item) > limit:
            yield batch
            batch, total = [], 0
        batch.append(item)
        total += size(item)
    if batch:
        yield batch


def spans(sizes: Sequence[int], limit: int) -> list[slice]:
    """As `in_batches`, giving each batch as a slice."""
    batches = in_batches(range(len(sizes)), sizes.__getitem__, limit)
    return [slice(batch[0], batch[-1] + 1) for batch in batches]
