"""The MLSA vocoder, in the frequency domain.

The MLSA filter is a rational approximation of the minimum-phase response exp(sum of c_m z~^-m).
We apply that response exactly, to overlapping pieces of the excitation, all frames at once.
"""

from collections.abc import Callable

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


def response(mcep: Tensor, grid: Grid) -> Tensor:
    """(N, fft_size/2 + 1) complex: each frame's filter."""
    basis = warped_basis(grid, grid.fft_size, mcep.device)
    gain, phase = (mcep @ basis.cosines).exp_(), mcep @ basis.sines
    return torch.complex(phase.cos().mul_(gain), phase.sin_().mul_(gain))


def pieces_of(tape: Tensor, grid: Grid) -> Tensor:
    """(..., L / hop, 2 hop) a view of the samples (..., L) around each hop."""
    return pad(tape, (grid.hop, 0)).unfold(-1, 2 * grid.hop, grid.hop)


def spectra_of(pieces: Tensor, grid: Grid) -> Tensor:
    """(..., fft_size/2 + 1) of pieces that fade into each other."""
    fade = torch.hann_window(2 * grid.hop, device=pieces.device)
    return torch.fft.rfft(pieces * fade, grid.fft_size)


def overlap_add(spectra: Tensor, grid: Grid) -> Tensor:
    """(..., (T - 1) hop + fft_size) from T pieces' spectra. It starts a hop before the first."""
    pieces = torch.fft.irfft(spectra, grid.fft_size)
    shape = *pieces.shape[:-2], (pieces.shape[-2] - 1) * grid.hop + grid.fft_size
    # The adjoint of `unfold`: one operation, and several times as quick as `fold`.
    return torch.ops.aten.unfold_backward(pieces, shape, len(shape) - 1, grid.fft_size, grid.hop)


def tape_from(spectra: Callable[[slice], Tensor], waves: Waves, delay: int = 0) -> Tensor:
    """(L,) from the spectra of the pieces at some hops, which come `delay` samples late."""
    hop, size = waves.grid.hop, waves.grid.fft_size
    result = waves.tape.new_zeros(len(waves.tape) + size)
    for hops in chunks(len(waves.frame_of_hop), 2 * size, result.device):
        part = overlap_add(spectra(hops), waves.grid)
        result[hops.start * hop :][: len(part)] += part
    return result[hop + delay :][: len(waves.tape)]


def mlsa_filter(waves: Waves, mcep: Tensor) -> Tensor:
    """(L,) the tape through each frame's filter (N, order + 1), fading between them."""
    grid, pieces = waves.grid, pieces_of(waves.tape, waves.grid)

    def filtered(hops: slice) -> Tensor:
        return spectra_of(pieces[hops], grid).mul_(response(mcep[waves.frame_of_hop[hops]], grid))

    return tape_from(filtered, waves)


class MLSA(Vocoder):
    """The paper's: pulses or noise."""

    def forward(self, converted: Streams, source: Streams, waves: Waves) -> Tensor:
        return mlsa_filter(waves.like(pulses_or_noise(converted["f0"], waves)), converted["mcep"])


class Mixed(Vocoder):
    """With mixed excitation."""

    def forward(self, converted: Streams, source: Streams, waves: Waves) -> Tensor:
        return mlsa_filter(waves.like(pulses_and_noise(converted["f0"], waves)), converted["mcep"])


class Differential(Vocoder):
    """Spectrum differential (Kobayashi et al., 2014): the source's waveform, filtered."""

    keeps_pitch = reads_waves = True

    def forward(self, converted: Streams, source: Streams, waves: Waves) -> Tensor:
        return mlsa_filter(waves, converted["mcep"] - source["mcep"])
