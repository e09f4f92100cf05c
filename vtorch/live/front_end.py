"""What the student reads: log-mel spectra and normalised cross-correlations, of the past alone.

The cross-correlation at every pitch period (NCCF; Talkin, 1995) takes the place of an F0 tracker.
"""

import torch
from torch import Tensor, nn

from vtorch.analysis.grid import Grid

HOPS = 2  # the grid's frames in one step of the student: 10 ms
SILENT = 1e-12  # the least power

_BANDS, _LOWEST_HZ = 56, 60.0
_HIGHEST = 0.44  # of the rate, up to 16 kHz; above that, resamplers differ
_RANGE = 1e-7  # of a step's power: the floor of its bands
_PITCH_RATE, _PITCH_CUTOFF_HZ = 4000, 1200.0
_FILTER_SECONDS = 0.0025
_CORRELATED, _LAGS = 64, 72  # samples at that rate: 16 ms, and periods of 56 Hz and up
FEATURES = 1 + 3 * _BANDS + _LAGS


class FrontEnd(nn.Module):
    """It learns nothing. A step reads the last `span` samples."""

    tapers: Tensor  # (3, span)
    bands: Tensor  # (span/2 + 1, bands)
    decimation: Tensor  # (span, correlated + lags)

    def __init__(self, grid: Grid) -> None:
        super().__init__()
        hop, self.span = grid.hop, 8 * grid.hop
        # The long window falls steeply, so that it weighs the newest samples.
        shapes = (5 * hop, hop, 0), (3 * hop // 2, hop, hop), (3 * hop // 2, hop // 2, 0)
        tapers = torch.stack([_taper(self.span, *shape) for shape in shapes])
        fixed = {"tapers": tapers, "bands": _mel_bands(self.span, grid.rate)}
        for name, tensor in (fixed | {"decimation": _decimation(self.span, grid.rate)}).items():
            self.register_buffer(name, tensor, persistent=False)

    def forward(self, windows: Tensor) -> Tensor:
        """(N, FEATURES) from (N, span). Only the first, log power, depends on the input's gain."""
        spectra = torch.fft.rfft(windows[:, None] * self.tapers)
        bands = (spectra * spectra.conj()).real @ self.bands
        power = bands.mean((1, 2))[:, None] + SILENT
        shape = (bands.flatten(1) / power + _RANGE).log()
        pieces = (windows @ self.decimation).unfold(1, _CORRELATED, 1)
        pieces = pieces / (pieces.norm(dim=2, keepdim=True) + SILENT**0.5)
        correlations = (pieces[:, :-1] * pieces[:, -1:]).sum(2)
        return torch.cat([power.log(), shape, correlations], 1)


def _taper(span: int, rise: int, fall: int, gap: int) -> Tensor:
    """(span,) an asymmetric Hann window of unit energy, which ends `gap` samples early."""
    rising = torch.hann_window(2 * rise, device="cpu")[:rise]
    window = torch.cat([rising, torch.hann_window(2 * fall, device="cpu")[fall:]])
    return nn.functional.pad(window / window.norm(), (span - len(window) - gap, gap))


def _mel_bands(size: int, rate: int) -> Tensor:
    """Triangles on the mel scale, each of which averages its bins."""
    limits = torch.tensor([_LOWEST_HZ, _HIGHEST * min(rate, 16000)], device="cpu")
    low, high = (limits / 700).log1p()
    mels = (torch.fft.rfftfreq(size, 1 / rate, device="cpu") / 700).log1p()
    places = (mels - low) / (high - low) * (_BANDS + 1) - 1
    bands = (1 - (places[:, None] - torch.arange(_BANDS, device="cpu")).abs()).clamp_min(0)
    return bands / bands.sum(0)


def _decimation(span: int, rate: int) -> Tensor:
    """A low-pass filter and a change to the pitch rate, as one matrix."""
    ages = torch.arange(_CORRELATED + _LAGS, 0, -1, device="cpu") / _PITCH_RATE
    apart = torch.arange(-span, 0, device="cpu")[:, None] / rate + ages + _FILTER_SECONDS / 2
    window = (apart / _FILTER_SECONDS).clamp(-0.5, 0.5).mul(torch.pi).cos().square()
    return torch.sinc(2 * _PITCH_CUTOFF_HZ * apart) * window
