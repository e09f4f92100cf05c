"""The vocoder's adversarial loss: a multi-resolution spectrogram discriminator (Jang et al., 2021).

A spectral distance can't tell whether harmonics and noise have the texture of real speech.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from vtorch.analysis.grid import Grid
from vtorch.batch import Batch
from vtorch.model.network import Network
from vtorch.synthesize.spectral_distance import log_spectra

# Tuned on held-out training sentences of VCC 2016.
_OCTAVES = -2, 0  # the windows, from the grid's FFT size: 8 and 32 ms at 16 kHz
_BAND = 16  # bins
_UNITS, _DILATIONS = 32, (1, 1)
_WEIGHT = 1.5  # of the reversed gradient; with more, the vocoder outruns the discriminator


class Discriminator(nn.Module):
    """For each window, one network that reads every narrow band as a sequence of its own."""

    def __init__(self) -> None:
        super().__init__()
        self.nets = nn.ModuleList(Network(_BAND + 2, 1, _UNITS, _DILATIONS) for _ in _OCTAVES)

    def forward(self, real: Tensor, made: Tensor, grid: Grid) -> Tensor:
        """Its cross-entropy on (B, samples) of each, at a speech level of 1.

        The gradient is reversed on its way to `made` (Ganin and Lempitsky, 2015), so one optimiser
        trains both the discriminator and the vocoder against it.
        """
        made = made.detach() - _WEIGHT * (made - made.detach())
        total = real.new_zeros(())
        for octave, net in zip(_OCTAVES, self.nets, strict=True):
            size = round(grid.fft_size * 2**octave)
            spectra = torch.cat([log_spectra(real, size), log_spectra(made, size)])
            bands = spectra.unfold(2, _BAND, _BAND).transpose(1, 2)  # (2 B, bands, T, bins)
            level = bands.mean(3, keepdim=True)
            place = torch.linspace(-1, 1, bands.shape[1], device=real.device)[:, None, None]
            inputs = torch.cat([(bands - level) / 2, level / 4 + 1, place.expand_as(level)], 3)
            lengths = (bands.shape[2],) * (len(bands) * bands.shape[1])
            of_real, of_made = net(Batch(inputs.flatten(0, 2), lengths)).chunk(2)
            total = total + softplus(-of_real).mean() + softplus(of_made).mean()
        return total
