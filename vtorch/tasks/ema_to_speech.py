"""Articulatory synthesis: a speaker's speech from their EMA."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from vtorch.corpus import Corpus, Recording, find_ema_files
from vtorch.evaluate.measures import MCD_FROM_EMA
from vtorch.rendering.settings import ConversionSettings
from vtorch.settings import Role, Settings
from vtorch.settings.config import require
from vtorch.tasks.to_speech import ToSpeech

if TYPE_CHECKING:
    from vtorch.analysis.streams import Streams
    from vtorch.evaluate import Score
    from vtorch.evaluate.held_out import HeldOut
    from vtorch.rendering.speech import Speech
    from vtorch.voice.voice import Voice


class EmaToSpeech(ToSpeech):
    """With `prosody=source`: pitch, voicing and loudness come from the audio beside the EMA."""

    name = "ema_to_speech"
    measure = MCD_FROM_EMA
    edited_ema = True
    unused_options: tuple[str, ...] = ("speaker",)

    @classmethod
    def of(cls, settings: Settings) -> EmaToSpeech:
        return (cls if settings.prosody == "source" else EmaAloneToSpeech)(settings)

    def streams(self, role: Role) -> set[str]:
        return {"feature" if role == "source" else "acoustics"}

    def check_corpus(self, corpus: Corpus) -> list[str]:
        notes = super().check_corpus(corpus)
        require(
            self.settings.uses_ema and not self.settings.uses_speech,
            f"task={self.name} can't be done with feature={self.settings.feature}. "
            "Leave that out, or choose ema.",
        )
        corpus.target.require_ema(f"task={self.name}")
        return notes

    def find_inputs(self, path: Path | str, options: ConversionSettings) -> list[Recording]:
        """An EMA file that has no audio stands in the audio's place."""
        found = find_ema_files(path, options.layout.files)
        return [Recording(each.name, each.audio or each.ema, each.ema) for each in found]

    def render(self, voice: Voice, measured: Streams, options: ConversionSettings) -> Streams:
        from vtorch.rendering.ema_to_speech import shifted

        return super().render(voice, shifted(voice, measured, options), options)

    def score(self, voice: Voice, held_out: HeldOut) -> Score:
        # The input's audio is the target itself, so its mean spectrum is the baseline.
        return held_out.distortion(of_mean=True)


class EmaAloneToSpeech(EmaToSpeech):
    """Pitch, voicing and loudness are predicted too."""

    reads_audio = False
    unused_options = ("speaker", "pitch", "strength", "pitch_strength", "spectrum_strength")

    def check_options(self, options: ConversionSettings) -> None:
        super().check_options(options)
        synthesis = options.synthesis or self.settings.synthesis
        require(
            synthesis not in ("world", "differential"),
            f"synthesis={synthesis} needs audio, and this model reads none. Use synthesis=mixed.",
        )

    def speech(
        self, voice: Voice, measured: Streams, predicted: Streams, options: ConversionSettings
    ) -> Speech:
        from vtorch.rendering.ema_to_speech import from_ema

        return from_ema(voice, measured, predicted, options)
