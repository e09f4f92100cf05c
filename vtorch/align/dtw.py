"""Exact dynamic time warping of many pairs at once.

With d the Euclidean distance between frames, the path between fixed ends minimises

    G(i, j) = min(G(i-1, j-1) + 2 d(i, j),  G(i, j-1) + d(i, j),  G(i-1, j) + d(i, j))

No cell of an anti-diagonal depends on another, so each is filled for all pairs in one step. The
table is stored an anti-diagonal at a time, so that a step works on unbroken memory: cell (i, j)
of pair b is table[i + j + 4, i + 2, b], behind two rows and columns of border.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from vtorch.batch import Batch
from vtorch.runtime import chunk_bytes, large_empty

_UNREACHABLE = 1e30
_STEPS_BETWEEN_CHECKS = 64
_GROUP_CHUNKS = 24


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


def dtw(source: Batch, target: Batch) -> Paths:
    """The cheapest path for each pair of sequences.

    >>> up = Batch.of([torch.tensor([[0.0], [1.0], [2.0]])])
    >>> slowly_up = Batch.of([torch.tensor([[0.0], [1.0], [1.0], [2.0]])])
    >>> dtw(up, slowly_up).source.tolist()
    [0, 1, 1, 2]
    """
    sources, targets = source.split(), target.split()
    cells = _GROUP_CHUNKS * chunk_bytes(source.values.device) // source.values.element_size()
    found: dict[int, Tensor] = {}
    for group in _groups(source.lengths, target.lengths, cells):
        xs, ys = [sources[pair] for pair in group], [targets[pair] for pair in group]
        height, width = max(map(len, xs)), max(map(len, ys))
        table = large_empty((height + width + 3, height + 2, len(group)), source.values)
        with torch.inference_mode():  # makes the many small steps cheaper
            _fill_distances(table, xs, ys)
            _accumulate(table)
            found.update(zip(group, _trace_back(table, xs, ys), strict=True))
        del table
    steps = Batch.of([found[pair] for pair in range(len(sources))])
    i, j = steps.values.unbind(1)
    diagonal = (i + j - (i + j).roll(1) == 2) | (i + j == 0)
    return Paths(
        i + source.starts[steps.owner],
        j + target.starts[steps.owner],
        1 + diagonal.to(source.values.dtype),
        steps.lengths,
    )


def _groups(rows: Sequence[int], columns: Sequence[int], cells: int) -> list[list[int]]:
    """Pairs of like size, longest first, in groups whose padded table has at most `cells`."""
    groups: list[list[int]] = []
    height = width = 0
    for pair in sorted(range(len(rows)), key=lambda pair: -rows[pair] - columns[pair]):
        height, width = max(height, rows[pair]), max(width, columns[pair])
        if groups and height * (height + width) * (len(groups[-1]) + 1) <= cells:
            groups[-1].append(pair)
        else:
            groups.append([pair])
            height, width = rows[pair], columns[pair]
    return groups


def _fill_distances(table: Tensor, xs: list[Tensor], ys: list[Tensor]) -> None:
    """Write d(i, j) to its cell, and a border that lets paths in at (0, 0) alone."""
    x, y = pad_sequence(xs, batch_first=True), pad_sequence(ys, batch_first=True)
    x, y = x - x[:, :1], y - x[:, :1]  # a shared offset would cost precision
    # |x - y|^2 as one product: [x, |x|^2, 1] . [-2y, 1, |y|^2]
    x_norm, y_norm = x.square().sum(2, keepdim=True), y.square().sum(2, keepdim=True)
    x = torch.cat([x, x_norm, torch.ones_like(x_norm)], 2)
    y = torch.cat([-2 * y, torch.ones_like(y_norm), y_norm], 2).mT.contiguous()
    diagonal, row, _ = table.stride()
    grid = table.as_strided((x.shape[1] + 2, y.shape[2] + 2, row), (diagonal + row, diagonal, 1))
    block = max(1, chunk_bytes(table.device) // (8 * grid[0].numel()))
    for start in range(0, x.shape[1], block):
        distances = (x[:, start : start + block] @ y).clamp_min_(0).sqrt_()
        grid[2 + start : 2 + start + block, 2:] = distances.permute(1, 2, 0)
    grid[:2], grid[:, :2], grid[1, 1] = _UNREACHABLE, _UNREACHABLE, 0


def _accumulate(table: Tensor) -> None:
    """Turn d into G in place, an anti-diagonal at a time."""
    diagonals, rows, pairs = table.shape
    view, back = table.as_strided, rows * pairs
    for diagonal in range(4, diagonals):
        first, last = max(2, diagonal - diagonals + rows), min(rows - 1, diagonal - 2)
        size, start = ((last - first + 1) * pairs,), (diagonal * rows + first) * pairs
        cells, corner = view(size, (1,), start), view(size, (1,), start - 2 * back - pairs)
        left, above = view(size, (1,), start - back), view(size, (1,), start - back - pairs)
        cells += (corner + cells).clamp_max_(left).clamp_max_(above)


def _trace_back(table: Tensor, xs: list[Tensor], ys: list[Tensor]) -> tuple[Tensor, ...]:
    """Each pair's path as (steps, 2) frame indices."""
    _, rows, pairs = table.shape
    device, left, above = table.device, rows * pairs, (rows + 1) * pairs
    # A path's place is that of its cell's corner. These lead to corner, above, left and itself.
    square = torch.tensor([0, left, above, left + above], device=device)
    moves = torch.tensor([left + above, left, above, 0], device=device)
    # A cell was entered diagonally if the mean of its G and the corner's is least.
    # Only in the border does staying put win.
    compare = table.new_tensor([[0.5, 0, 0, 0], [0, 0, 1, 0], [0, 1, 0, 0], [0.5, 0, 0, 1]])
    ends = [len(x) * above + len(y) * left for x, y in zip(xs, ys, strict=True)]
    place = (torch.tensor(ends, device=device) + torch.arange(pairs, device=device))[:, None]
    visited = [place]
    while place.max() >= pairs:
        for _ in range(_STEPS_BETWEEN_CHECKS):
            choice = table.take(place + square).mm(compare).argmin(1, keepdim=True)
            place = place - moves.take(choice)
            visited.append(place)
    cell = torch.cat(visited[::-1], 1) // pairs
    steps = torch.stack([cell % rows - 1, cell // rows - cell % rows - 1], 2)
    return steps[cell > 0].split((cell > 0).sum(1).tolist())
