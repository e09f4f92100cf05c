"""The vocoder's loss: a multi-resolution spectral energy distance (Gritsenko et al., 2020)."""

import torch
from torch import Tensor

from vtorch.analysis.grid import Grid

_OCTAVES = -3, -2, -1, 0, 1  # the windows, from the grid's FFT size: 4 to 64 ms at 16 kHz
_FLOOR = 1e-6  # of the speech level
_HEAVIEST, _AMPLITUDE_WEIGHT = 3.0, 2.0
_REPULSION = 0.3  # 0.5 would match the recording's noise exactly, and sounds hoarse


def energy_distance(real: Tensor, made: Tensor, grid: Grid) -> Tensor:
    """Between `real` (B, samples), at a speech level of 1, and two syntheses of it (2, B, samples).

    A plain distance would match unpredictable noise by silence, so the two also repel each other.
    """
    total = real.new_zeros(())
    for octave in _OCTAVES:
        size = round(grid.fft_size * 2**octave)
        goal, generated = log_spectra(real, size), log_spectra(made, size)
        # Logs alone would count a faint hiss as much as the harmonics that make the voice.
        weight = (goal / 4).exp().clamp_max(_HEAVIEST)
        weight = (1 + weight / weight.mean()) / 2
        apart = (generated - goal).abs().mean(0) - _REPULSION * (generated[0] - generated[1]).abs()
        total = total + (apart * weight).mean()
        if not octave:
            amplitude = (goal / 2).exp()
            error = ((generated / 2).exp() - amplitude).abs().mean() / amplitude.mean()
            total = total + _AMPLITUDE_WEIGHT * error
    return total


def log_spectra(waves: Tensor, size: int) -> Tensor:
    """(..., T, size/2 + 1) log power, under windows of `size` that overlap by half."""
    window = torch.hann_window(size, device=waves.device)
    spectra = torch.fft.rfft(waves.unfold(-1, size, size // 2) * (window / window.norm()))
    return ((spectra * spectra.conj()).real + _FLOOR).log()
