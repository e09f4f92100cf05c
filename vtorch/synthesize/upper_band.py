"""Bandwidth extension: the target's band above the model's, as shaped noise.

Speech has few harmonics above 8 kHz. So a network reads the spectrum below, and gives the power in
each band above. All is relative to the frame's level or the recording's, so a gain passes straight
through. Its constants were tuned on held-out training sentences of STEM-E2VA.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from vtorch.analysis.grid import FRAME_SECONDS
from vtorch.analysis.waveform import resample
from vtorch.batch import Batch
from vtorch.model.learning import Noise, optimise
from vtorch.model.network import Network
from vtorch.part import Part
from vtorch.runtime import batch_seconds, generator

_LOWER_BANDS, _UPPER_BANDS = 24, 16
_INPUTS = 1 + _LOWER_BANDS
_QUIETEST = -14.0  # nepers: 61 dB. What lies further under the recording is taken for silence
_EDGE = 0.9  # of the model's Nyquist frequency; resamplers and vocoders differ above it
_UNITS, _DILATIONS = 48, (1, 2, 4)
_WINDOW_HOPS, _MARGIN_HOPS = 2, 16
_NOISE_SAMPLES = 2**19  # it repeats after 11 s or more
_FLOOR = 1e-14  # power; under that of 24 bits
_STEPS, _EXAMPLES, _EXAMPLE_FRAMES, _LEARNING_RATE = 300, 16, 48, 1e-2
_INPUT_NOISE = 0.3  # nepers; a vocoder's spectra are not a recording's


class UpperBand(Part):
    mean: Tensor  # of `_bands`
    calibration: Tensor  # (upper bands,) from the predicted median to the mean power

    def __init__(self, rate: int, out_rate: int) -> None:
        super().__init__()
        self.rate, self.out_rate, self.hop = rate, out_rate, round(FRAME_SECONDS * out_rate)
        self.net = Network(_INPUTS, _UPPER_BANDS, _UNITS, _DILATIONS)

    def forward(self, wave: Tensor) -> Tensor:
        """The same samples at `out_rate`, with the upper band. `wave` may lie on the CPU."""
        device, draws = self.mean.device, generator(0, "upper band")
        result, overall = resample(wave, self.rate, self.out_rate), _log_power(wave)
        block = self.hop * round(batch_seconds(device) / FRAME_SECONDS / 8)
        margin, shapes = _MARGIN_HOPS * self.hop, self._triangles(device)[:, _LOWER_BANDS:]
        noise = torch.randn(min(_NOISE_SAMPLES, len(result)), generator=draws, device="cpu")
        lead = result[:0]  # the end of the block before, as it was without its upper band
        for start in range(0, len(result), block):
            first, piece = start - len(lead), torch.cat([lead, result[start:][: block + margin]])
            lead = piece[: len(lead) + block][-margin:]
            bands, level = self._bands(piece.to(device), overall)
            power = (self._predict(Batch(bands, (len(bands),))) + level + self.calibration).exp()
            hiss = noise[torch.arange(first, first + len(piece), device="cpu") % len(noise)]
            spectra = self._spectra(hiss.to(device)) * (power @ shapes.T).sqrt()
            window = self._window(device)
            upper = torch.istft(spectra.T, len(window), self.hop, window=window, length=len(piece))
            result[start : start + block] += upper[start - first :][:block].to(result.device)
        return result

    def fit(self, waves: Sequence[Tensor]) -> None:
        """From the target's recordings at `out_rate`."""
        bands, level = self._joined_bands(waves)
        device, draws = bands.device, generator(torch.initial_seed(), "upper band")
        self.mean = bands.mean(0)
        shape = _STEPS, _EXAMPLES, 1
        starts = torch.randint(len(bands), shape, generator=draws, device="cpu").to(device)
        along = torch.arange(_EXAMPLE_FRAMES, device=device)
        noise = Noise((_EXAMPLES, _EXAMPLE_FRAMES + 1, bands.shape[1]), draws, device)

        def minibatch(step: int) -> tuple[Tensor, ...]:
            return bands[(starts[step] + along) % len(bands)], noise.draw()

        def loss(crops: Tensor, draw: Tensor) -> Tensor:
            noisy = (crops + _INPUT_NOISE * (draw[:, :1] + draw[:, 1:])).flatten(0, 1)
            predicted = self._predict(Batch(noisy, (_EXAMPLE_FRAMES,) * _EXAMPLES))
            return (predicted - crops.flatten(0, 1)[:, _INPUTS:]).abs().mean()

        optimise(self, loss, _STEPS, _LEARNING_RATE, orthogonal=True, minibatch=minibatch)
        self.calibration = self._shortfall((bands, level), (bands, level))

    def calibrate(self, real: Sequence[Tensor], made: Sequence[Tensor]) -> None:
        """So that `made` gets the same share of its power in each band as `real`, at `out_rate`."""
        louder = _log_power(torch.cat([*made])) - _log_power(torch.cat([*real]))
        self.calibration = self._shortfall(*map(self._joined_bands, (real, made))) + louder

    @torch.no_grad()
    def _shortfall(self, real: tuple[Tensor, Tensor], made: tuple[Tensor, Tensor]) -> Tensor:
        """(upper bands,) the log power of `real` over that predicted for `made`, as of `_bands`."""
        (theirs, their_level), (ours, our_level) = real, made
        predicted = self._predict(Batch(ours, (len(ours),))) + our_level
        return (theirs[:, _INPUTS:] + their_level).logsumexp(0) - predicted.logsumexp(0)

    def _joined_bands(self, waves: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        bands, level = zip(*(self._bands(wave, _log_power(wave)) for wave in waves), strict=True)
        return torch.cat(bands), torch.cat(level)

    def _predict(self, bands: Batch) -> Tensor:
        """(T, upper bands) from the lower ones."""
        inputs = (bands.values - self.mean)[:, :_INPUTS] / 2
        return self.mean[_INPUTS:] + 2 * self.net(bands.like(inputs))

    def _bands(self, wave: Tensor, overall: float) -> tuple[Tensor, Tensor]:
        """(T, 1 + lower + upper bands) and the level (T, 1), the lower bands' mean log power.

        The bands are less the level. First comes the level less the recording's `overall` one,
        which tells where the noise floor is.
        """
        spectra, triangles = self._spectra(wave), self._triangles(wave.device)
        power = spectra.real.square() + spectra.imag.square()
        bands = (power @ (triangles / triangles.sum(0).clamp_min(1e-6)) + _FLOOR).log()
        level = bands[:, :_LOWER_BANDS].mean(1, keepdim=True)
        return torch.cat([(level - overall).clamp_min(_QUIETEST), bands - level], 1), level

    def _spectra(self, wave: Tensor) -> Tensor:
        """(T, bins) in which white noise keeps its power."""
        window = self._window(wave.device)
        chosen = {"window": window, "pad_mode": "constant", "return_complex": True}
        return torch.stft(wave, len(window), self.hop, **chosen).T  # type: ignore[arg-type]

    def _window(self, device: torch.device) -> Tensor:
        window = torch.hann_window(2 * _WINDOW_HOPS * self.hop, device=device)
        return window / window.norm()

    def _triangles(self, device: torch.device) -> Tensor:
        """(bins, lower + upper bands) Each side's sum to 1 within it, and are 0 outside."""
        hertz = torch.linspace(0, self.out_rate / 2, _WINDOW_HOPS * self.hop + 1, device=device)
        lower = hertz / (_EDGE * self.rate / 2)
        upper = (hertz - self.rate / 2) / (self.out_rate / 2 - self.rate / 2)
        sides = []
        for place, count in (lower[:, None], _LOWER_BANDS), (upper[:, None], _UPPER_BANDS):
            distance = (place * (count - 1) - torch.arange(count, device=device)).abs()
            sides.append((1 - distance).clamp_min(0) * (place >= 0) * (place <= 1))
        return torch.cat(sides, 1)


def _log_power(wave: Tensor) -> float:
    return math.log(wave.norm().item() ** 2 / len(wave) + _FLOOR)
