"""Symmetric tridiagonal systems, solved by cyclic reduction in log2(N) batched steps."""

import torch
from torch import Tensor


def solve_tridiagonal(diagonal: Tensor, coupling: Tensor, right: Tensor) -> Tensor:
    """(N, D) the solutions of D diagonally dominant systems, one in each column.

    `diagonal` and `right` are (N, D); `coupling` is (N - 1, D), between rows n and n + 1.
    """
    if len(diagonal) == 1:
        return right / diagonal
    # Eliminate the odd rows. Each lies after an even row, and all but perhaps the last before one.
    odd_diagonal, odd_right = diagonal[1::2], right[1::2]
    before, after = coupling[::2], coupling[1::2]
    odd, inner = len(before), len(after)
    pull_before, pull_after = before / odd_diagonal, after / odd_diagonal[:inner]
    even_diagonal, even_right = diagonal[::2].clone(), right[::2].clone()
    even_diagonal[:odd].addcmul_(pull_before, before, value=-1)
    even_diagonal[1:].addcmul_(pull_after, after, value=-1)
    even_right[:odd].addcmul_(pull_before, odd_right, value=-1)
    even_right[1:].addcmul_(pull_after, odd_right[:inner], value=-1)
    even = solve_tridiagonal(even_diagonal, -pull_before[:inner] * after, even_right)

    solution = torch.empty_like(right)
    solution[::2] = even
    torch.addcmul(odd_right / odd_diagonal, pull_before, even[:odd], value=-1, out=solution[1::2])
    solution[1::2][:inner].addcmul_(pull_after, even[1:], value=-1)
    return solution
