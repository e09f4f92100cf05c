"""A recording's bandwidth, which depends on its equipment and not on its speaker."""

from functools import cache

import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool1d

from vtorch.analysis.grid import Grid
from vtorch.analysis.mcep import warped_basis
from vtorch.analysis.waveform import filter_each, windowed_sinc
from vtorch.analysis.waves import Waves
from vtorch.batch import Batch
from vtorch.runtime import chunks

_BAND_HZ = 250
_LOWEST_BAND = 12
_CLIFF = 10**-3.5  # a fall in power that speech never has...
_CLIFF_BANDS = 3  # ...within this many bands
_WINDOW_HOPS = 8
_ALIKE = 0.75
_EDGE = 0.9  # of the Nyquist frequency; resamplers and codecs differ above it
_EDGE_SHAPES = 3


def bandwidth(waves: Waves) -> Tensor:
    """(B,) Hz: the end of a steep fall in the mean spectrum, such as a telephone's, or rate / 2."""
    grid, frames, device = waves.grid, waves.frames, waves.tape.device
    windows = Batch.counting([max(1, n // _WINDOW_HOPS) for n in frames.lengths], device)
    rows = frames.starts[windows.owner] + windows.values * _WINDOW_HOPS + _WINDOW_HOPS // 2
    window = torch.blackman_window(_WINDOW_HOPS * grid.hop, device=device)
    count, parts = grid.rate // 2 // _BAND_HZ, []
    for some in chunks(len(rows), 2 * len(window), device):
        spectra = torch.fft.rfft(waves.windows(len(window), rows[some]).mul_(window))
        parts.append(adaptive_avg_pool1d(spectra.real.square() + spectra.imag.square(), count))
    bands = windows.like(torch.cat(parts)).mean()
    above = bands.flip(1).cummax(1).values.flip(1)
    cliffs = above[:, _LOWEST_BAND + _CLIFF_BANDS :] < _CLIFF * bands[:, _LOWEST_BAND:-_CLIFF_BANDS]
    feet = _LOWEST_BAND + _CLIFF_BANDS + (cliffs.cumsum(1) == 0).sum(1)
    return feet * (grid.rate / 2 / count)


def much_narrower(hertz: float, other_hertz: float) -> bool:
    return hertz < _ALIKE * other_hertz


def in_band(waves: Waves, hertz: float | None) -> tuple[Waves, list[float]]:
    """Recordings much wider than `hertz` cut down to it, and each one's own bandwidth.

    A model is sensitive to energy outside the band that it was trained on.
    """
    widths = bandwidth(waves).tolist()
    wide = [hertz is not None and much_narrower(hertz, width) for width in widths]
    if hertz is None or not any(wide):
        return waves, widths
    count = 2 * (waves.grid.rate // 100) + 1
    window = torch.blackman_window(count, periodic=False, device=waves.tape.device)
    taps = windowed_sinc(2 * (hertz - _BAND_HZ) / waves.grid.rate, count, window)
    return waves.replacing(wide, filter_each(waves, taps).tape), widths


def band_problem(hertz: float, needed_hertz: float) -> str | None:
    """Why a recording of this bandwidth can't be converted, if it can't."""
    if not much_narrower(hertz, needed_hertz):
        return None
    return (
        f"holds nothing above {hertz / 1000:.1f} kHz, and this model needs sound up to "
        f"{needed_hertz / 1000:.1f} kHz. Use a fuller recording, or train a model with "
        f"rate={max(8000, 2000 * int(hertz / 1000))}"
    )


def without_edge(mcep: Tensor, grid: Grid) -> Tensor:
    """(T, order + 1) without the components that describe the top of the spectrum."""
    return mcep @ _edge_filter(grid, mcep.device)


@cache
def _edge_filter(grid: Grid, device: torch.device) -> Tensor:
    """Takes away the shapes that lie most within the edge, and leaves a change of gain as it is."""
    basis = warped_basis(grid, grid.fft_size, device)
    edge = slice(round(_EDGE * len(basis.bin_weights)), None)
    shapes = torch.linalg.svd(basis.projection[edge].double()).Vh[:_EDGE_SHAPES].float()
    identity = torch.eye(grid.order + 1, device=device)
    return identity - identity[:, 1:] @ torch.linalg.pinv(shapes[:, 1:]) @ shapes
