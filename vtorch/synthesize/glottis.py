"""Where a recording's glottal pulses lie, and their shape. A phase is (L,), in cycles."""

import torch
from torch import Tensor

from vtorch.analysis.streams import Streams
from vtorch.analysis.waves import Waves
from vtorch.runtime import chunks
from vtorch.synthesize.mlsa import mlsa_filter, pieces_of, spectra_of

_FOLLOWING_HOPS = 3  # to either side, over which the phase is measured
_SHAPE_BINS = 9  # over which the shape is smoothed


def residual(streams: Streams, waves: Waves) -> Tensor:
    """(L,) what the frames' filters would have to be given to make the recordings."""
    return mlsa_filter(waves, -streams["mcep"]).clamp_(-30, 30)


def followed_phase(source: Tensor, phase: Tensor, voicing: Tensor, hop: int) -> Tensor:
    """`phase`, which runs at about the right rate, put in step with the pulses of `source`."""
    first = (source * _turned(-phase)).view(-1, hop).mean(1)  # the first harmonic, held still
    width = 2 * _FOLLOWING_HOPS + 1
    window = torch.hann_window(width + 2, periodic=False, device=first.device)[1:-1]
    around = torch.nn.functional.pad(first, (_FOLLOWING_HOPS,) * 2).unfold(0, width, 1)
    lead = (around * window).sum(1).angle() / (2 * torch.pi)
    change = lead.diff(append=lead[-1:])
    along = torch.arange(hop, device=lead.device) / hop
    lead = (lead[:, None] + (change - change.round())[:, None] * along).flatten().roll(hop // 2)
    phase = phase + lead
    # The glottis closes at some steady point of the first harmonic's cycle, where the power peaks.
    return phase + (source.square() * voicing * _turned(-phase)).sum().angle() / (2 * torch.pi)


def pulse_shape(source: Tensor, pulses: Tensor, waves: Waves) -> Tensor:
    """(fft_size/2 + 1,) complex: the mean filter from `pulses` to `source`."""
    grid, total = waves.grid, source.new_zeros(())
    pieces = pieces_of(torch.stack([source, pulses]), grid)
    for hops in chunks(pieces.shape[1], 4 * grid.fft_size, source.device):
        theirs, ours = spectra_of(pieces[:, hops], grid)
        total = total + (theirs * ours.conj()).sum(0)
    return total


def _turned(phase: Tensor) -> Tensor:
    angle = 2 * torch.pi * phase
    return torch.complex(angle.cos(), angle.sin())
