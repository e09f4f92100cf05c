"""The paper's attempts to take noise out of EMA (section 5.2). Positions are (T, S, 2) mm."""

import torch
from torch import Tensor

from vtorch.analysis.waveform import windowed_sinc
from vtorch.settings import CleanupSettings

_LOWPASS_SECONDS = 0.4  # the length of sigfilter's 199 taps at MOCHA's 500 Hz
_DRIFT_TAPS = 100
_DRIFT_CUTOFF = 0.04  # of pi, with one sample an utterance


def clean(positions: Tensor, settings: CleanupSettings, frame_seconds: float) -> Tensor:
    """Low-pass one utterance and shift it by a frame, as `settings` ask."""
    if settings.lowpass_hz is not None:
        count = 2 * round(_LOWPASS_SECONDS / frame_seconds / 2) + 1
        window = torch.hann_window(count, periodic=False, device=positions.device)
        taps = windowed_sinc(min(1, 2 * settings.lowpass_hz * frame_seconds), count, window)
        positions = _filter(positions, taps)
    if settings.first_frame == "repeat":
        return torch.cat([positions[:1], positions])
    return positions[1:] if settings.first_frame == "delete" and len(positions) > 1 else positions


def drift(means: Tensor) -> Tensor:
    """(U, S, 2) how far the sensors have wandered, from utterance means in recording order.

    It is measured from its own average, so that corrected positions stay where the mouth is.
    """
    from torchaudio.functional import convolve

    window = torch.hamming_window(_DRIFT_TAPS, periodic=False, device=means.device)
    taps = windowed_sinc(_DRIFT_CUTOFF, _DRIFT_TAPS, window)
    forwards_and_backwards = convolve(taps, taps.flip(0))
    slow = _filter(means, forwards_and_backwards)
    return slow - slow.mean(0)


def _filter(series: Tensor, taps: Tensor) -> Tensor:
    """Filter along the first axis with no delay, mirroring the ends as often as it takes."""
    from torchaudio.functional import fftconvolve

    length, reach = len(series), len(taps) // 2
    place = torch.arange(-reach, length + reach, device=series.device) % (2 * length)
    mean = series.mean(0)
    extended = (series - mean)[torch.minimum(place, 2 * length - 1 - place)].flatten(1).T
    filtered = fftconvolve(extended, taps[None] / taps.sum(), "valid")
    return filtered.T.reshape(series.shape) + mean
