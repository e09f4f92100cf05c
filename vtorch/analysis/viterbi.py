"""The Viterbi algorithm as a parallel scan, in a number of steps that grows as log T."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from vtorch.runtime import chunks


def best_path(scores: Tensor) -> Tensor:
    """(T + 1,) the states whose T moves score most. `scores`: (T, from, to).

    Moves are joined in pairs, the path of half the length is found, and the states between are
    filled in. Sums run over the whole chain, so a long one needs float64.
    """
    moves, states, _ = scores.shape
    if moves == 1:
        best = scores.argmax()
        return torch.stack([best // states, best % states])
    if moves % 2:
        scores = pad(scores, (0, 0, 0, 0, 0, 1))
    first, second = scores[0::2], scores[1::2]
    joined = [
        (first[rows, :, :, None] + second[rows, None]).amax(2)
        for rows in chunks(len(first), 2 * states**3, scores.device)
    ]
    outer = best_path(torch.cat(joined))
    leaving = first.gather(1, outer[:-1, None, None].expand(-1, 1, states))
    arriving = second.mT.gather(1, outer[1:, None, None].expand(-1, 1, states))
    inner = pad((leaving + arriving).argmax(2)[:, 0], (0, 1))
    return torch.stack([outer, inner], 1).flatten()[: moves + 1]
