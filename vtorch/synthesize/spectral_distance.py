"""How unlike a recording a vocoder's sound is, at several resolutions."""

import torch
from torch import Tensor

from vtorch.analysis.grid import Grid

_OCTAVES = -3, -2, -1, 0, 1  # the windows, from the grid's FFT size: 4 to 64 ms at 16 kHz
_FLOOR = 1e-6  # of the speech level
_HEAVIEST, _AMPLITUDE_WEIGHT = 3.0, 2.0
_REPULSION = 0.2  # 0.5 would match the recording's noise exactly, and sounds hoarse


def energy_distance(real: Tensor, made: Tensor, grid: Grid) -> Tensor:
    """Between `real` (B, samples), at a speech level of 1, and two tries at it (2, B, samples).

    Whatever can't be predicted is best matched by silence, so the tries are also pushed apart.
    """
    total = real.new_zeros(())
    for octave in _OCTAVES:
        size = round(grid.fft_size * 2**octave)
        goal, tries = _log_spectra(real, size), _log_spectra(made, size)
        # Logs alone would count a faint hiss as much as the harmonics that make the voice.
        weight = (goal / 4).exp().clamp_max(_HEAVIEST)
        weight = (1 + weight / weight.mean()) / 2
        apart = (tries - goal).abs().mean(0) - _REPULSION * (tries[0] - tries[1]).abs()
        total = total + (apart * weight).mean()
        if not octave:
            amplitude = (goal / 2).exp()
            error = ((tries / 2).exp() - amplitude).abs().mean() / amplitude.mean()
            total = total + _AMPLITUDE_WEIGHT * error
    return total


def _log_spectra(waves: Tensor, size: int) -> Tensor:
    window = torch.hann_window(size, device=waves.device)
    spectra = torch.fft.rfft(waves.unfold(-1, size, size // 2) * (window / window.norm()))
    return ((spectra * spectra.conj()).real + _FLOOR).log()
