"""Glottal closure instants, from the MLSA filter's residual. A phase is (L,), in cycles."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from vtorch.analysis.grid import Grid
from vtorch.analysis.streams import Streams
from vtorch.analysis.waveform import fir_filter, highpass
from vtorch.analysis.waves import Waves
from vtorch.runtime import chunks
from vtorch.synthesize import excitation
from vtorch.synthesize.mlsa import mlsa_filter, pieces_of, spectra_of

_LOCKING_HOPS = 3  # to either side, over which the phase is measured
_PASSES = 3
_LOUDEST = 30.0  # of the residual, whose usual size is 1


def find_pulses(streams: Streams, waves: Waves) -> tuple[Tensor, Tensor]:
    """The phase, with a whole number at each pulse; (fft_size/2 + 1,) their mean phase spectrum.

    The first harmonic tells roughly where the pulses are. That gives their shape, a matched
    filter finds them more exactly, and so on.
    """
    grid, voicing = waves.grid, excitation.voicing(streams["f0"], waves)
    residual = mlsa_filter(highpass(waves), -streams["mcep"]).clamp_(-_LOUDEST, _LOUDEST) * voicing
    phase, step = excitation.cycle(streams["f0"], waves)
    phase = _phase_locked(residual, phase, grid)
    phase += (residual.square() * _phasor(-phase)).sum().angle() / (2 * torch.pi)
    for _ in range(_PASSES):
        shape = _shape(residual, excitation.pulses(phase, step, waves), grid)
        taps = torch.fft.irfft(shape.conj() / (shape.abs().sqrt() + 1e-9)).roll(grid.hop)
        taps = taps[: 2 * grid.hop + 1] * torch.hann_window(2 * grid.hop + 1, device=taps.device)
        phase = _phase_locked(
            fir_filter(residual, taps).clamp_min_(0).square_().square_(), phase, grid
        )
    return phase, _shape(residual, excitation.pulses(phase, step, waves), grid).angle()


def _phase_locked(signal: Tensor, phase: Tensor, grid: Grid) -> Tensor:
    """`phase`, which runs at about the right rate, put in step with the peaks of `signal`."""
    demodulated = (signal * _phasor(-phase)).view(-1, grid.hop).mean(1)
    window = torch.hann_window(2 * _LOCKING_HOPS + 2, device=phase.device)[1:]
    around = pad(demodulated, (_LOCKING_HOPS, _LOCKING_HOPS)).unfold(0, len(window), 1)
    lead = (around * window).sum(1).angle() / (2 * torch.pi)
    change, along = lead.diff(append=lead[-1:]), torch.arange(grid.hop, device=lead.device)
    lead = lead[:, None] + (change - change.round())[:, None] * along / grid.hop
    return phase + lead.flatten().roll(grid.hop // 2)


def _shape(residual: Tensor, pulses: Tensor, grid: Grid) -> Tensor:
    """(fft_size/2 + 1,) complex: the mean filter from one to the other, at a peak gain of 1."""
    pieces, parts = pieces_of(torch.stack([residual, pulses]), grid), []
    for hops in chunks(pieces.shape[1], 4 * grid.fft_size, pulses.device):
        theirs, ours = spectra_of(pieces[:, hops], grid)
        parts.append(torch.linalg.vecdot(ours, theirs, dim=0))
    total = torch.stack(parts).sum(0)
    return total / (total.abs().max() + 1e-20)


def _phasor(phase: Tensor) -> Tensor:
    angle = 2 * torch.pi * phase
    return torch.complex(angle.cos(), angle.sin())
