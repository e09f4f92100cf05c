"""Exact dynamic time warping of many pairs at once.

With d the Euclidean distance between target frame i and source frame j, the path between fixed
ends minimises

    G(i, j) = min(G(i-1, j-1) + 2 d(i, j),  G(i-1, j) + d(i, j),  G(i, j-1) + d(i, j))

Let S be the running sum of d along a row. Steps along the row leave H = G - S as it is, so a row
of H is the running minimum of the two ways in from the row above: three operations for a whole
row of all pairs. Only the difference between two rows of S is needed, and summing that directly
keeps the long sums small.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import pad

from vtorch.batch import Batch
from vtorch.runtime import chunk_bytes, full_precision, large_empty

# Padding is far from every frame and, as a power of two, exactly 0 from itself. So each path
# crosses its own pair's last cell on its way to the corner of the padded table.
_PADDING = 2.0**50
_LARGEST = 2.0**30  # frames are held to this, so that even damaged ones get a whole path
_BYTES_PER_CELL = 16  # of the temporary arrays of a block of rows


@dataclass(frozen=True)
class Paths:
    """The K steps of B paths in a row, each path in time order."""

    source: Tensor  # (K,) rows of the source batch
    target: Tensor  # (K,) rows of the target batch
    weight: Tensor  # (K,) 2 for a path's first step and for diagonal ones, otherwise 1
    lengths: tuple[int, ...]  # steps in each path

    def distances(self, source: Tensor, target: Tensor) -> Batch:
        """(K, 1) the Euclidean distance at each step, between rows of two (N, D) tensors."""
        difference = source.index_select(0, self.source) - target.index_select(0, self.target)
        return Batch(difference.norm(dim=1, keepdim=True), self.lengths)


@full_precision()
def dtw(source: Batch, target: Batch) -> Paths:
    """The cheapest path for each pair of sequences.

    >>> up = Batch.of([torch.tensor([[0.0], [1.0], [2.0]])])
    >>> slowly_up = Batch.of([torch.tensor([[0.0], [1.0], [1.0], [2.0]])])
    >>> dtw(up, slowly_up).source.tolist()
    [0, 1, 1, 2]
    """
    device, budget = source.values.device, chunk_bytes(source.values.device)
    # The last source frame that each target frame is matched with. Padding goes to the spare row.
    last = torch.empty(len(target.values) + 1, dtype=torch.int64, device=device)
    origins = source.values[source.starts, None]  # a shared offset would cost precision
    for group in _groups(target.lengths, source.lengths, budget):
        pairs = torch.tensor(group, device=device)
        _, x = _padded(source, pairs, max(source.lengths[pair] for pair in group), origins)
        rows, y = _padded(target, pairs, max(target.lengths[pair] for pair in group), origins)
        with torch.inference_mode():  # makes the many small steps cheaper
            corner = last.new_full((len(group), 1), x.shape[1] - 1)
            columns = _trace_back(_pointers(x, y, budget), corner)
        last[rows[:, :-1]] = columns[1:-1, :, 0].T
    return _paths(source, target, last[:-1] + source.starts[target.owner])


def _groups(rows: Sequence[int], columns: Sequence[int], cells: int) -> list[list[int]]:
    """Pairs of like size, longest first, in groups whose padded table has at most `cells`."""
    groups: list[list[int]] = []
    height = width = 0
    for pair in sorted(range(len(rows)), key=lambda pair: -rows[pair] - columns[pair]):
        height, width = max(height, rows[pair]), max(width, columns[pair])
        if groups and height * width * (len(groups[-1]) + 1) <= cells:
            groups[-1].append(pair)
        else:
            groups.append([pair])
            height, width = rows[pair], columns[pair]
    return groups


def _padded(batch: Batch, pairs: Tensor, longest: int, origins: Tensor) -> tuple[Tensor, Tensor]:
    """(B, longest + 1) rows of the batch, -1 for padding; (B, longest + 1, D) their frames."""
    frame = torch.arange(longest + 1, device=pairs.device)
    rows = torch.where(frame < batch.sizes[pairs, None], batch.starts[pairs, None] + frame, -1)
    frames = (batch.values[rows] - origins[pairs]).nan_to_num_().clamp_(-_LARGEST, _LARGEST)
    return rows, frames.masked_fill_(rows[..., None] < 0, _PADDING)


def _pointers(x: Tensor, y: Tensor, budget: int) -> Tensor:
    """(rows, B, columns) the column at which the best path to each cell left the row above."""
    (pairs, width, _), height = x.shape, y.shape[1]
    # Row -1 and column -1 are a border, where any finite distances will do.
    x, y = pad(x, (0, 0, 1, 0)), pad(y, (0, 0, 1, 0))
    # |x - y|^2 as one product: [y, |y|^2, 1] . [-2x, 1, |x|^2]
    x_norm, y_norm = x.square().sum(2, keepdim=True), y.square().sum(2, keepdim=True)
    x = torch.cat([-2 * x, torch.ones_like(x_norm), x_norm], 2).mT
    y = torch.cat([y, y_norm, torch.ones_like(y_norm)], 2)

    def corner_and_above(rows: Tensor) -> Tensor:
        return rows.unfold(-1, width, 1).transpose(-2, -3)

    columns = torch.arange(width, device=x.device).to(torch.int16 if width < 2**15 else torch.int32)
    pointers = large_empty((height, pairs, width), columns)
    block = min(height, max(1, budget // (_BYTES_PER_CELL * pairs * width)))
    ways_in = x.new_empty(block, 2, pairs, width)
    entries = x.new_empty(block, pairs, width, dtype=torch.int64)
    steps = list(zip(ways_in, *ways_in.unbind(1), entries, strict=True))
    bordered = ways_in.new_full((pairs, width + 1), torch.inf)  # the latest row of H
    row, earlier = bordered[:, 1:], corner_and_above(bordered)
    for start in range(0, height, block):
        distances = (y[:, start : start + block + 1] @ x).clamp_min_(0).sqrt_().transpose(0, 1)
        change = (distances[:-1] - distances[1:]).cumsum_(2)  # S(i - 1, j) - S(i, j)
        size = len(change)
        torch.add(corner_and_above(change), distances[1:, None, :, 1:], out=ways_in[:size])
        for index, (both, diagonal, down, entry) in enumerate(steps[:size], start):
            both += earlier
            if index == 0:
                diagonal[:, 0] = 0  # the only way into the table
            torch.cummin(torch.minimum(diagonal, down), 1, out=(row, entry))
        exits = columns - torch.le(*ways_in[:size].unbind(1)).to(columns.dtype)
        torch.gather(exits, 2, entries[:size], out=pointers[start : start + size])
    return pointers


def _trace_back(pointers: Tensor, end: Tensor) -> Tensor:
    """(rows + 1, B, 1) the pointers met on the way up from column `end` (B, 1), then `end`.

    Jumps of two rows find every other one, and those lead to the rest.
    """
    met = end.expand(len(pointers) + 1, -1, -1).clone()
    odd = len(pointers) % 2
    if len(pointers) > 1:
        jumps = pointers[odd::2].gather(2, pointers[odd + 1 :: 2].long())
        met[odd::2] = _trace_back(jumps, end)
    met[1 - odd : -1 : 2] = pointers[1 - odd :: 2].gather(2, met[2 - odd :: 2])
    return met


def _paths(source: Batch, target: Batch, last: Tensor) -> Paths:
    """From the last source row (N,) that each target row is matched with."""
    previous = pad(last[:-1], (1, 0), value=-1)  # a path starts diagonally from the one before
    straight, across = (
        (source.values[rows] - target.values).norm(dim=1)
        for rows in (previous, last.minimum(previous + 1))
    )
    # A diagonal step costs 2 * across, and going round its corner costs straight + across.
    diagonal = (last > previous) & (across <= straight)
    diagonal.index_fill_(0, target.starts, True)
    counts = last - previous + ~diagonal
    ends = counts.cumsum(0)
    lengths = tuple(pad(ends[target.starts + target.sizes - 1], (1, 0)).diff().tolist())
    rows = torch.repeat_interleave(counts, output_size=sum(lengths))
    columns = torch.arange(len(rows), device=rows.device) + (last + 1 - ends)[rows]
    weight = source.values.new_ones(len(rows))
    weight[ends - counts] += diagonal
    return Paths(columns, rows, weight, lengths)
