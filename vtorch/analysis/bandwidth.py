"""Where a recording's spectrum ends, which tells of its equipment and not of its speaker."""

from functools import cache

import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool1d, pad

from vtorch.analysis.grid import Grid
from vtorch.analysis.mcep import warped_basis
from vtorch.analysis.waveform import fir_filter, windowed_sinc

_BAND_HZ = 250
_LOWEST_BAND = 12
_CLIFF = 10**-3.5  # a fall in power that speech never has...
_CLIFF_BANDS = 3  # ...within this many bands
_MOST_FRAMES = 1000
_ALIKE = 0.75
_EDGE = 0.9  # of the Nyquist frequency; resamplers and codecs differ above it
_EDGE_SHAPES = 3


def bandwidth(wave: Tensor, rate: int) -> float:
    """Hz: the foot of a cliff in the mean spectrum, such as a telephone's, or else rate / 2."""
    length, count = rate // 25, rate // 2 // _BAND_HZ
    frames = pad(wave, (0, length)).unfold(0, length, max(length, len(wave) // _MOST_FRAMES))
    window = torch.blackman_window(length, device=wave.device)
    bands = adaptive_avg_pool1d(torch.fft.rfft(frames * window).abs().square(), count).mean(0)
    above = bands.flip(0).cummax(0).values.flip(0)
    cliffs = (above[_CLIFF_BANDS:] < _CLIFF * bands[:-_CLIFF_BANDS]).tolist()
    feet = (band + _CLIFF_BANDS for band in range(_LOWEST_BAND, len(cliffs)) if cliffs[band])
    return next(feet, count) * rate / 2 / count


def much_narrower(hertz: float, other_hertz: float) -> bool:
    return hertz < _ALIKE * other_hertz


def narrowed(wave: Tensor, rate: int, hertz: float) -> Tensor:
    """With nothing left above `hertz`."""
    count = 2 * (rate // 100) + 1
    window = torch.blackman_window(count, periodic=False, device=wave.device)
    return fir_filter(wave, windowed_sinc(2 * (hertz - _BAND_HZ) / rate, count, window))


def without_edge(mcep: Tensor, grid: Grid) -> Tensor:
    """(T, order + 1) less what they tell of the very top of the spectrum."""
    return mcep @ _edge_filter(grid, mcep.device)


@cache
def _edge_filter(grid: Grid, device: torch.device) -> Tensor:
    """Takes away the shapes that lie most within the edge, and leaves a change of gain as it is."""
    basis = warped_basis(grid, grid.fft_size, device)
    edge = slice(round(_EDGE * len(basis.bin_weights)), None)
    shapes = torch.linalg.svd(basis.projection[edge].double()).Vh[:_EDGE_SHAPES].float()
    identity = torch.eye(grid.order + 1, device=device)
    return identity - identity[:, 1:] @ torch.linalg.pinv(shapes[:, 1:]) @ shapes
