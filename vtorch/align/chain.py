"""The best chain of matching stretches in two long sequences, in linear time and memory.

Within a stretch, each source frame is matched with a target frame 0, 1 or 2 after the last one,
and gains by their likeness. Between stretches, any frames of either side may be passed over, for
the price of ending one stretch and starting another. Two tables hold the best total so far:

    inside(i, j)   with source frame i matched to target frame j
    between(i, j)  with the last stretch ended at or before both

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
_STEP_PRICES = (0.1, 0.0, 0.15)  # of advancing by 2, 1 and 0 target frames
_RELUCTANCE = 0.02  # for each target frame; keeps the band from a later reading of the same text


@dataclass(frozen=True)
class Sequence:
    frames: Tensor  # (T, D); the product of two frames is the gain from matching them
    prices: Tensor  # (T + 1,) of starting or ending a stretch before each frame


def chain(source: Sequence, target: Sequence) -> list[np.ndarray]:
    """The stretches in order, each as (K, 2) consecutive source frames and their target frames."""
    target = Sequence(pad(target.frames, (0, 0, _BORDER, 0)), pad(target.prices, (_BORDER, 0)))
    width = min(len(target.frames), _BEHIND + _AHEAD)
    reluctance = _RELUCTANCE * torch.arange(width, device=target.frames.device)
    inside, between = torch.full_like(reluctance, -torch.inf), torch.zeros_like(reluctance)
    blocks, left = [], 0
    with torch.inference_mode():  # makes the many small steps cheaper
        for top in range(0, len(source.frames), _BLOCK):
            end = int((between - reluctance).argmax())
            shift = max(0, min(end - _BEHIND, len(target.frames) - width - left))
            left += shift
            inside = pad(inside[shift:], (0, shift), value=-torch.inf)
            between = torch.cat([between[shift:], between[-1:].expand(shift)])
            blocks.append((top, left, inside, between))
            inside, between = (table[-1] for table in _tables(source, target, *blocks[-1]))
        return _trace_back(source, target, blocks)


def _tables(
    source: Sequence, target: Sequence, top: int, left: int, inside: Tensor, between: Tensor
) -> tuple[Tensor, Tensor]:
    """(rows + 1, width) each, from their first rows, which are those of source frame `top - 1`."""
    first, stop = left + _BORDER, left + len(inside)
    gains = source.frames[top : top + _BLOCK] @ target.frames[first:stop].T
    prices = source.prices[top : top + len(gains) + 1, None] + target.prices[first : stop + 1]
    insides = pad(inside[None], (0, 0, 0, len(gains)), value=-torch.inf)
    betweens = between.repeat(len(gains) + 1, 1)
    steps, step_prices = insides.unfold(1, stop - first, 1), gains.new_tensor(_STEP_PRICES)[:, None]
    for row, (gain, start, end) in enumerate(
        zip(gains, prices[:-1, :-1], prices[1:, 1:], strict=True)
    ):
        ways_in = torch.maximum((steps[row] - step_prices).amax(0), betweens[row, 1:-1] - start)
        matched = torch.add(ways_in, gain, out=insides[row + 1, _BORDER:])
        ended = torch.maximum(matched - end, betweens[row, _BORDER:])
        betweens[row + 1, _BORDER:] = ended.cummax(0).values
    return insides, betweens


def _trace_back(
    source: Sequence, target: Sequence, blocks: list[tuple[int, int, Tensor, Tensor]]
) -> list[np.ndarray]:
    source_prices, target_prices = source.prices.cpu().numpy(), target.prices.cpu().numpy()
    stretches: list[list[tuple[int, int]]] = []
    j, matching = len(target.frames), False
    for top, left, *first_rows in reversed(blocks):
        tables = _tables(source, target, top, left, *first_rows)
        insides, betweens = (table.cpu().numpy() for table in tables)
        column = min(j - left, insides.shape[1] - 1)
        for row in range(len(insides) - 1, 0, -1):
            if not matching and betweens[row, column] > betweens[row - 1, column]:
                column, matching = betweens[row, : column + 1].argmax(), True
                stretches.append([])
            if matching:
                i, j = top + row - 1, left + column
                stretches[-1].append((i, j - _BORDER))
                steps = insides[row - 1, column - 2 : column + 1] - _STEP_PRICES
                start = betweens[row - 1, column - 1] - source_prices[i] - target_prices[j]
                matching = steps.max() > start
                column -= 2 - steps.argmax() if matching else 1
        j = left + column
    return [np.array(stretch[::-1]) for stretch in reversed(stretches)]
