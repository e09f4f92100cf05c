"""Integrated loudness, after ITU-R BS.1770.

torchaudio's meter clips its filters' output, so it reads loud speech too low.
"""

import logging
import math
from pathlib import Path

import torch
from torch import Tensor

from vtorch.analysis.waveform import fir_filter
from vtorch.conversion.peaks import HIGHEST
from vtorch.errors import DataError
from vtorch.files.audio import Audio

logger = logging.getLogger(__name__)

# The standard's K-weighting, as numerators and denominators at its rate: a shelf and a high-pass.
_STANDARD_RATE = 48_000
_BIQUADS = (
    (
        (1.53512485958697, -2.69169618940638, 1.19839281085285),
        (1, -1.69065929318241, 0.73248077421585),
    ),
    ((1, -2, 1), (1, -1.99004745483398, 0.99007225036621)),
)
_STEP_SECONDS, _STEPS_IN_BLOCK = 0.1, 4
_OFFSET = -0.691
_ABSOLUTE_GATE, _RELATIVE_GATE = -70, -10  # LUFS, LU


def levelled(audio: Audio, loudness: float, name: Path | str) -> Audio:
    """At `loudness` LUFS by one gain, since limiting would change a stimulus."""
    wave = torch.from_numpy(audio.samples)
    blocks = _block_powers(wave, audio.rate)
    if _lufs(blocks.max()) <= _ABSOLUTE_GATE:
        raise DataError(
            f"{name}: not written, being silent (under {_ABSOLUTE_GATE} LUFS). "
            "Remove its recording, or leave out loudness=."
        )
    gain = 1.0
    for _ in range(4):  # a gain moves pauses across the absolute gate
        gain *= 10 ** ((loudness - _gated(blocks * gain**2)) / 20)
    peak = gain * float(max(wave.max(), -wave.min()))
    if peak > HIGHEST:
        most = math.floor(loudness - 20 * math.log10(peak / HIGHEST))
        raise DataError(
            f"{name}: not written, as it would clip at {loudness:g} LUFS. "
            f"Set loudness={most} or lower."
        )
    if audio.seconds < _STEPS_IN_BLOCK * _STEP_SECONDS:
        logger.warning("%s: is under LUFS's block of 0.4 s, and is levelled as one block", name)
    return Audio(audio.samples * gain, audio.rate)


def loudness_of(audio: Audio) -> float:
    """In LUFS; NaN for silence."""
    return _gated(_block_powers(torch.from_numpy(audio.samples), audio.rate))


def _block_powers(wave: Tensor, rate: int) -> Tensor:
    """(blocks,) K-weighted mean squares. A wave shorter than a block is one."""
    squares = fir_filter(wave, _k_weighting(rate, wave.device)).square_()
    step = round(_STEP_SECONDS * rate)
    if len(wave) < _STEPS_IN_BLOCK * step:
        return squares.mean()[None].double()
    return squares.unfold(0, step, step).mean(1).double().unfold(0, _STEPS_IN_BLOCK, 1).mean(1)


def _k_weighting(rate: int, device: torch.device) -> Tensor:
    """Taps with the standard's magnitude response, whatever the rate."""
    count = 2 * (rate // 20) + 1
    hertz = torch.fft.rfftfreq(count, 1 / rate, dtype=torch.float64, device=device)
    delay = torch.exp(-2j * math.pi * (hertz / _STANDARD_RATE).clamp(max=0.5))
    response = torch.ones_like(hertz)
    for (b0, b1, b2), (a0, a1, a2) in _BIQUADS:
        response *= ((b0 + b1 * delay + b2 * delay**2) / (a0 + a1 * delay + a2 * delay**2)).abs()
    return torch.fft.irfft(response, count).roll(count // 2).float()


def _gated(blocks: Tensor) -> float:
    audible = blocks[_lufs(blocks) > _ABSOLUTE_GATE]
    return float(_lufs(audible[_lufs(audible) > _lufs(audible.mean()) + _RELATIVE_GATE].mean()))


def _lufs(power: Tensor) -> Tensor:
    return _OFFSET + 10 * power.log10()
