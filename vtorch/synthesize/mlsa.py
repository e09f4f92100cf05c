"""The MLSA vocoder, in the frequency domain.

The MLSA filter is a rational approximation of the minimum-phase response exp(sum of c_m z~^-m).
We apply that response exactly, to overlapping pieces of the excitation, all frames at once.
"""

import torch
from torch import Tensor
from torch.nn.functional import pad

from vtorch.analysis.grid import Grid
from vtorch.analysis.mcep import warped_basis
from vtorch.analysis.streams import Streams
from vtorch.analysis.waves import Waves
from vtorch.runtime import chunks
from vtorch.synthesize.excitation import pulses_and_noise, pulses_or_noise
from vtorch.synthesize.vocoder import Vocoder


def log_energy(mcep: Tensor, grid: Grid) -> Tensor:
    """(N,) half the log of the mean of |H|^2: what c0 would be for a flat spectrum as strong."""
    basis = warped_basis(grid, grid.fft_size, mcep.device)
    parts = (mcep[rows, 1:] for rows in chunks(len(mcep), grid.fft_size, mcep.device))
    power = [(part @ (2 * basis.cosines[1:])).exp_() @ basis.bin_weights for part in parts]
    return mcep[:, 0] + 0.5 * torch.cat(power).log()


def with_energy(shape: Tensor, energy: Tensor, grid: Grid) -> Tensor:
    """(N, order + 1) from c1 upwards (N, order), with the c0 that gives `log_energy` (N,)."""
    mcep = pad(shape, (1, 0))
    mcep[:, 0] = energy - log_energy(mcep, grid)
    return mcep


def mlsa_filter(waves: Waves, mcep: Tensor) -> Tensor:
    """(L,) the tape through each frame's filter (N, order + 1), fading between them."""
    hop, size, device = waves.grid.hop, waves.grid.fft_size, mcep.device
    basis = warped_basis(waves.grid, size, device)
    pieces = pad(waves.tape, (hop, 0)).unfold(0, 2 * hop, hop)
    fade = torch.hann_window(2 * hop, device=device)
    result = mcep.new_zeros(len(pieces) + size // hop + 1, hop)
    for rows in chunks(len(pieces), 2 * size, device):
        filters = mcep[waves.frame_of_hop[rows]]
        gain, phase = (filters @ basis.cosines).exp_(), filters @ basis.sines
        response = torch.complex(phase.cos().mul_(gain), phase.sin_().mul_(gain))
        filtered = torch.fft.irfft(torch.fft.rfft(pieces[rows] * fade, size).mul_(response), size)
        for offset, part in enumerate(filtered.split(hop, 1)):
            result[offset:][rows, : part.shape[1]] += part
    return result.flatten()[hop : hop + len(waves.tape)]


class MLSA(Vocoder):
    """The paper's: pulses or noise."""

    def forward(self, converted: Streams, source: Streams, waves: Waves) -> Tensor:
        return mlsa_filter(waves.like(pulses_or_noise(converted["f0"], waves)), converted["mcep"])


class Mixed(Vocoder):
    """With noise in the voice."""

    def forward(self, converted: Streams, source: Streams, waves: Waves) -> Tensor:
        return mlsa_filter(waves.like(pulses_and_noise(converted["f0"], waves)), converted["mcep"])


class Differential(Vocoder):
    """The source's own waveform, filtered by the change in spectrum."""

    keeps_pitch = True

    def forward(self, converted: Streams, source: Streams, waves: Waves) -> Tensor:
        return mlsa_filter(waves, converted["mcep"] - source["mcep"])
