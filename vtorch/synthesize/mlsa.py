"""The MLSA vocoder, in the frequency domain.

The MLSA filter is a rational approximation of the minimum-phase response exp(sum of c_m z~^-m).
We apply that response exactly, to overlapping pieces of the excitation, all frames at once.
"""

import torch
from torch import Tensor
from torch.nn.functional import pad

from vtorch.analysis.grid import Grid
from vtorch.analysis.mcep import warped_basis


def log_energy(mcep: Tensor, grid: Grid) -> Tensor:
    """(T,) half the log of the mean of |H|^2: what c0 would be for a flat spectrum as strong."""
    basis = warped_basis(grid, grid.fft_size, mcep.device)
    power = (mcep[:, 1:] @ (2 * basis.cosines[1:])).exp_() @ basis.bin_weights
    return mcep[:, 0] + 0.5 * power.log()


def with_energy(shape: Tensor, energy: Tensor, grid: Grid) -> Tensor:
    """(T, order + 1) from c1 upwards (T, order), with the c0 that gives `log_energy` (T,)."""
    mcep = pad(shape, (1, 0))
    mcep[:, 0] = energy - log_energy(mcep, grid)
    return mcep


def mlsa_filter(signal: Tensor, mcep: Tensor, grid: Grid) -> Tensor:
    """(samples,) `signal` through each frame's filter (T, order + 1), fading between them."""
    hop, size = grid.hop, grid.fft_size
    basis = warped_basis(grid, size, signal.device)
    frames = -(-len(signal) // hop) + 1
    mcep = torch.cat([mcep, mcep[-1:].expand(frames - len(mcep), -1)])
    fade = torch.hann_window(2 * hop, device=signal.device)
    pieces = pad(signal, (hop, frames * hop - len(signal))).unfold(0, 2 * hop, hop) * fade
    gain, phase = (mcep @ basis.cosines).exp_(), mcep @ basis.sines
    response = torch.complex(phase.cos().mul_(gain), phase.sin_().mul_(gain))
    filtered = torch.fft.irfft(torch.fft.rfft(pieces, size).mul_(response), size)
    result = signal.new_zeros(frames + size // hop + 1, hop)
    for offset, part in enumerate(filtered.split(hop, 1)):
        result[offset : offset + frames, : part.shape[1]] += part
    return result.flatten()[hop : hop + len(signal)]
