"""Local alignment of two long sequences as a chain of segments, in linear time and memory.

Within a segment, each source frame is matched with a target frame 0, 1 or 2 after the last one,
and scores their similarity. Between segments, any frames of either side may be skipped, for a
gap-opening penalty at each end. Two tables hold the best total so far:

    inside(i, j)   with source frame i matched to target frame j
    between(i, j)  with the last segment ended at or before both

Only a band of target frames is searched, which follows the best chain. The tables are kept at the
start of each block of rows alone, and filled in again on the way back.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

_BEHIND, _AHEAD = 1000, 3200  # target frames in the band, from the best chain's end
_BLOCK = 128  # rows
_BORDER = 2  # columns at the left of a table, which no match enters
_STEP_PENALTIES = (0.1, 0.0, 0.15)  # of advancing by 2, 1 and 0 target frames
_DISTANCE_BIAS = 0.02  # a target frame; keeps the band from a later reading of the same text


@dataclass(frozen=True)
class Side:
    frames: Tensor  # (T, D); the product of two frames is the score for matching them
    gaps: Tensor  # (T + 1,) the penalty for starting or ending a segment before each frame


def chain(source: Side, target: Side) -> list[np.ndarray]:
    """The segments in order, each as (K, 2) consecutive source frames and their target frames."""
    target = Side(pad(target.frames, (0, 0, _BORDER, 0)), pad(target.gaps, (_BORDER, 0)))
    width = min(len(target.frames), _BEHIND + _AHEAD)
    bias = _DISTANCE_BIAS * torch.arange(width, device=target.frames.device)
    inside, between = torch.full_like(bias, -torch.inf), torch.zeros_like(bias)
    blocks, left = [], 0
    with torch.inference_mode():  # makes the many small steps cheaper
        for top in range(0, len(source.frames), _BLOCK):
            end = int((between - bias).argmax())
            shift = max(0, min(end - _BEHIND, len(target.frames) - width - left))
            left += shift
            inside = pad(inside[shift:], (0, shift), value=-torch.inf)
            between = torch.cat([between[shift:], between[-1:].expand(shift)])
            blocks.append((top, left, inside, between))
            inside, between = (table[-1] for table in _tables(source, target, *blocks[-1]))
        return _trace_back(source, target, blocks)


def _tables(
    source: Side, target: Side, top: int, left: int, inside: Tensor, between: Tensor
) -> tuple[Tensor, Tensor]:
    """(rows + 1, width) each, from their first rows, which are those of source frame `top - 1`."""
    first, stop = left + _BORDER, left + len(inside)
    scores = source.frames[top : top + _BLOCK] @ target.frames[first:stop].T
    opening = source.gaps[top : top + len(scores) + 1, None] + target.gaps[first : stop + 1]
    insides = pad(inside[None], (0, 0, 0, len(scores)), value=-torch.inf)
    betweens = between.repeat(len(scores) + 1, 1)
    steps = insides.unfold(1, stop - first, 1)
    step_penalties = scores.new_tensor(_STEP_PENALTIES)[:, None]
    rows = zip(scores, opening[:-1, :-1], opening[1:, 1:], strict=True)
    for row, (score, start, end) in enumerate(rows):
        continued = (steps[row] - step_penalties).amax(0)
        ways_in = torch.maximum(continued, betweens[row, 1:-1] - start)
        matched = torch.add(ways_in, score, out=insides[row + 1, _BORDER:])
        ended = torch.maximum(matched - end, betweens[row, _BORDER:])
        betweens[row + 1, _BORDER:] = ended.cummax(0).values
    return insides, betweens


def _trace_back(
    source: Side, target: Side, blocks: list[tuple[int, int, Tensor, Tensor]]
) -> list[np.ndarray]:
    source_gaps, target_gaps = source.gaps.cpu().numpy(), target.gaps.cpu().numpy()
    segments: list[list[tuple[int, int]]] = []
    j, matching = len(target.frames), False
    for top, left, *first_rows in reversed(blocks):
        tables = _tables(source, target, top, left, *first_rows)
        insides, betweens = (table.cpu().numpy() for table in tables)
        column = min(j - left, insides.shape[1] - 1)
        for row in range(len(insides) - 1, 0, -1):
            if not matching and betweens[row, column] > betweens[row - 1, column]:
                column, matching = betweens[row, : column + 1].argmax(), True
                segments.append([])
            if matching:
                i, j = top + row - 1, left + column
                segments[-1].append((i, j - _BORDER))
                steps = insides[row - 1, column - 2 : column + 1] - _STEP_PENALTIES
                start = betweens[row - 1, column - 1] - source_gaps[i] - target_gaps[j]
                matching = steps.max() > start
                column -= 2 - steps.argmax() if matching else 1
        j = left + column
    return [np.array(segment[::-1]) for segment in reversed(segments)]
