"""The level, rate and format in which converted audio is written."""

import logging
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from vtorch.conversion.peaks import limit_peaks
from vtorch.files.audio import Audio, write_audio
from vtorch.settings.config import require, require_choice, require_within

logger = logging.getLogger(__name__)

Format = Literal["wav", "wav24", "flac", "flac24"]


@dataclass(frozen=True)
class OutputSettings:
    loudness: float | None = None  # LUFS; None keeps the level
    out_rate: int | None = None  # Hz; None keeps the rate
    out_format: Format | None = None  # None is 16 bits: FLAC if the path ends so, or else WAV

    def __post_init__(self) -> None:
        if self.loudness is not None:
            require_within("loudness", self.loudness, -60, -5)
        if self.out_rate is not None:
            require_within("out_rate", self.out_rate, 8000, 192_000)
        if self.out_format is not None:
            require_choice("out_format", self.out_format, get_args(Format))

    @property
    def suffix(self) -> str:
        return "." + (self.out_format or "wav").removesuffix("24")

    def write(self, path: Path | str, audio: Audio, measure: bool = False) -> float:
        """Raises DataError, and writes nothing, if the audio can't have the loudness.

        With `measure`, it returns the file's loudness in LUFS, and otherwise NaN.
        """
        import torch

        from vtorch.analysis.waveform import resample
        from vtorch.conversion.loudness import levelled, loudness_of

        path = Path(path)
        require(
            not self.out_format or path.suffix.lower() == self.suffix,
            f"{path}: must end in {self.suffix} for out_format={self.out_format}.",
        )
        if self.out_rate and self.out_rate != audio.rate:
            wave = resample(torch.from_numpy(audio.samples), audio.rate, self.out_rate)
            audio = Audio(wave.numpy(), self.out_rate)
            # Resampling finds the peaks between the samples.
            if self.loudness is None and (decibels := limit_peaks(audio.samples, audio.rate)):
                logger.info("%s: lowered by %.1f dB so as not to clip", path, -decibels)
        if self.loudness is not None:
            audio = levelled(audio, self.loudness, path)
        write_audio(path, audio, 24 if self.out_format in ("wav24", "flac24") else 16)
        return loudness_of(audio) if measure else math.nan
