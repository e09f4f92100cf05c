"""Blind deconvolution: the inverse of a room's impulse response, estimated from one recording.

Reverberation fills the gaps in a spectrogram, so the filter is the one that makes it sparsest. That
is the likelihood of weighted prediction error (WPE; Nakatani et al., 2010). But here there is one
minimum-phase filter for all frequencies, which a few seconds of speech estimate far better. Its
parameters are its cepstrum, whose c0 is zero, so it can't lower the loss by lowering the gain.
"""

from contextvars import Context

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from vtorch.model.learning import optimise

# Tuned on held-out training sentences of VCC 2016, in measured and simulated rooms.
_SECONDS = 0.6  # of the cepstrum
_FADE_IN_SECONDS = 0.003, 0.015  # shorter lags are the vocal tract's and the pitch's
_RT60_SECONDS = 1.0  # of the prior
_PRIOR_SECONDS = 0.15  # its weight, as a length of recording
_WINDOW_SECONDS, _FLOOR = 0.032, 1e-3  # of each frequency's mean power
_STEPS, _LEARNING_RATE = 40, 0.012
_LEAST_SECONDS, _SILENT = 0.4, 1e-5  # of the peak
_STEADY = 0.9  # sparsity; stationary noise has 0.58, and speech from 1.1 to 4
# Nepers of sparsity that overfitting alone gains in a second of noisy speech, and its fall with
# the length. The filter is faded in as it gains more than that.
_OVERFITTING, _OVERFITTING_EXPONENT, _USEFUL = 0.7, -0.77, 0.15


class InverseFilter(nn.Module):
    def __init__(self, rate: int, device: torch.device) -> None:
        super().__init__()
        lags = torch.arange(round(_SECONDS * rate), device=device) / rate
        start, stop = _FADE_IN_SECONDS
        fade = ((lags - start) / (stop - start)).clamp(0, 1).square()
        self.scale = fade * 10 ** (-3 * lags / _RT60_SECONDS)
        self.cepstrum = nn.Parameter(torch.zeros_like(lags))  # in units of `scale`

    def forward(self, spectrum: Tensor) -> Tensor:
        """The filtered samples, from the real FFT of all of them."""
        logs = torch.fft.rfft(self.cepstrum * self.scale, 2 * (len(spectrum) - 1))
        return torch.fft.irfft(spectrum * torch.polar(logs.real.exp(), logs.imag))


@torch.no_grad()
def deconvolved(wave: Tensor, rate: int) -> Tensor:
    """(samples,) at the same power. It is as it was if it has no reverberation to remove."""
    # Digital silence at the ends was added by an editor, and is no evidence of the room.
    moving = pad(wave.diff().abs() > _SILENT * wave.abs().max(), (1, 1), value=True)
    [sounding] = (moving[:-1] & moving[1:]).nonzero().T
    if len(sounding) < _LEAST_SECONDS * rate:
        return wave
    start, stop = int(sounding[0]), int(sounding[-1]) + 1
    return torch.cat([wave[:start], _deconvolved(wave[start:stop], rate), wave[stop:]])


def _deconvolved(wave: Tensor, rate: int) -> Tensor:
    seconds, length = len(wave) / rate, len(wave)
    inverse = InverseFilter(rate, wave.device)
    size = -(-(length + len(inverse.scale)) // 8192) * 8192
    spectrum = torch.fft.rfft((wave - wave.mean()) / wave.norm(), size)
    window = torch.hann_window(round(_WINDOW_SECONDS * rate), device=wave.device).sqrt()

    def spectrogram() -> Tensor:
        frames = inverse(spectrum)[:length].unfold(0, len(window), len(window) // 2)
        spectra = torch.fft.rfft(frames * window)
        return (spectra * spectra.conj()).real

    def loss(step: int) -> Tensor:
        prior = inverse.cepstrum.square().sum() * _PRIOR_SECONDS / seconds
        return (spectrogram() / usual + _FLOOR).log().mean() + prior

    recorded = spectrogram()
    usual, before = recorded.mean(0) + 1e-20, _sparsity(recorded)
    if before < _STEADY:  # a held vowel is as predictable as its echo, and would be cancelled
        return wave
    Context().run(optimise, inverse, loss, _STEPS, _LEARNING_RATE)  # with no bar for each file
    chance = _OVERFITTING * seconds**_OVERFITTING_EXPONENT
    gain = _sparsity(spectrogram()) - before
    inverse.cepstrum.mul_(((gain - chance) / max(_USEFUL, chance / 2)).clamp(0, 1))
    result = inverse(spectrum)[:length]
    return result * (wave.norm() / result.norm())


def _sparsity(power: Tensor) -> Tensor:
    """Of (T, bins): each frequency's log mean less its mean log. No equalisation changes it."""
    return -(power / (power.mean(0) + 1e-20) + _FLOOR).log().mean()
