"""What is measured in a recording every 5 ms: mel-cepstra, power and F0."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from vtorch.analysis.envelope import world_mcep
from vtorch.analysis.f0 import bridged, periodicity, track_f0
from vtorch.analysis.grid import Grid
from vtorch.analysis.mcep import fit_mcep
from vtorch.analysis.waveform import highpass, periodogram, resample, windowed_frames
from vtorch.batch import Batch
from vtorch.files.audio import Audio
from vtorch.settings import F0Range, Tracker

SPEECH_THRESHOLD = 0.01  # -20 dB
# Of the speech level. The baseline's floor only keeps digital silence finite. WORLD's is about that
# of 16-bit audio, so that the dips that resamplers and codecs leave are all equally deep.
_SPECTRAL_FLOORS = {"baseline": 1e-11, "world": 1e-7}
_DIGITAL_SILENCE = 1e-7  # of the speech level
_SILENT = 1e-20
_KNOCK_FRAMES = 50


def speech_power(power: Tensor) -> Tensor:
    """() the mean power of the frames that are within 20 dB of that very mean."""
    # Start among the loud frames, above any noisy pauses but under any brief knock.
    level = power.topk(min(_KNOCK_FRAMES, len(power) // 10 + 1)).values[-1]
    for _ in range(4):
        speech = power >= SPEECH_THRESHOLD * level
        level = (power * speech).sum() / speech.sum()
    return level.clamp_min(_SILENT)


@dataclass(frozen=True)
class Utterance:
    mcep: Tensor  # (T, order + 1), c0 first
    power: Tensor  # (T,) mean square of the windowed frame, full scale 1
    f0: Tensor  # (T,) Hz, 0 if unvoiced
    periodicity: Tensor  # (T,) from 0 to 1
    level: Tensor  # () the `speech_power` of the whole recording
    ema: Tensor | None = None  # (T, sensors, 2) mm, forwards and up

    def __len__(self) -> int:
        return len(self.mcep)

    def speech(self) -> Tensor:
        """(T,) the paper's rule: frames within 20 dB of the utterance's mean power."""
        return self.power >= SPEECH_THRESHOLD * self.power.mean()

    def active(self) -> Tensor:
        """(T,) frames within 20 dB of the speech level, however long the pauses are."""
        return self.power >= SPEECH_THRESHOLD * self.level.minimum(self.power.max())

    def audible(self) -> Tensor:
        """(T,) frames that are not digital silence."""
        return self.power >= _DIGITAL_SILENCE * self.level.minimum(self.power.max())

    def part(self, frames: slice | Tensor) -> "Utterance":
        ema = None if self.ema is None else self.ema[frames]
        tracks = self.mcep, self.power, self.f0, self.periodicity
        mcep, power, f0, periodic = (track[frames] for track in tracks)
        return Utterance(mcep, power, f0, periodic, self.level, ema)

    def with_ema(self, ema: Tensor) -> "Utterance":
        """Truncated to the shorter of the audio and the EMA."""
        return replace(self, ema=ema).part(slice(min(len(self), len(ema))))


@dataclass(frozen=True)
class Analyser:
    """How one speaker's recordings are analysed."""

    grid: Grid
    tracker: Tracker
    f0_range: F0Range

    def wave(self, audio: Audio, device: torch.device) -> Tensor:
        """(samples,) at the grid's rate and with no DC offset."""
        wave = torch.as_tensor(audio.samples, dtype=torch.float32, device=device)
        return resample(wave - wave.mean(), audio.rate, self.grid.rate)

    def __call__(self, waves: Sequence[Tensor]) -> list[Utterance]:
        grid = self.grid
        filtered = [highpass(wave, grid.rate) for wave in waves]
        f0s = track_f0(waves, grid, self.f0_range, self.tracker)
        contours = [bridged(f0, sum(self.f0_range) / 2) for f0 in f0s]
        powers, levels, mceps, spectra = [], [], [], []
        for wave, contour in zip(filtered, contours, strict=True):
            frames = windowed_frames(wave, grid)
            powers.append(torch.linalg.vecdot(frames, frames))
            levels.append(speech_power(powers[-1]))
            floor = _SPECTRAL_FLOORS[grid.analysis] * levels[-1] + _SILENT
            if grid.analysis == "world":
                # Given an F0 everywhere, the envelope doesn't jump where voicing starts or stops.
                mceps.append(world_mcep(wave, contour, grid, floor))
            else:
                spectra.append(periodogram(frames, grid).add_(floor))
        if spectra:
            batch = Batch.of(spectra)
            mceps = list(batch.like(fit_mcep(batch.values, grid)).split())
        return [
            Utterance(mcep, power, f0, periodicity(wave, contour, grid), level)
            for wave, mcep, power, f0, contour, level in zip(
                filtered, mceps, powers, f0s, contours, levels, strict=True
            )
        ]
