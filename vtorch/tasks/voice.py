"""Voice conversion: from one speaker by parallel sentences, or from anyone through an encoder."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar

from vtorch.corpus import Corpus
from vtorch.rendering.settings import ConversionSettings
from vtorch.settings import Role, Settings
from vtorch.settings.config import require
from vtorch.tasks.base import Pairs
from vtorch.tasks.to_speech import ToSpeech

if TYPE_CHECKING:
    from vtorch.analysis.streams import Streams
    from vtorch.evaluate import Score
    from vtorch.evaluate.held_out import HeldOut
    from vtorch.rendering.speech import Speech
    from vtorch.voice.voice import Voice


class VoiceConversion(ToSpeech):
    name = "voice"
    pairs: ClassVar[Pairs] = "required"
    compares_features = True

    @classmethod
    def of(cls, settings: Settings) -> VoiceConversion:
        return (AnyToOne if settings.uses_encoder else cls)(settings)

    @classmethod
    def direction(cls, source: str, target: str) -> str:
        return f"{target}'s voice" if source == target else f"{source} to {target}"

    def streams(self, role: Role) -> set[str]:
        from_ema_alone = role == "source" and not self.settings.uses_speech
        return {"feature"} if from_ema_alone else {"acoustics", "feature"}

    def score(self, voice: Voice, held_out: HeldOut) -> Score:
        score = super().score(voice, held_out)
        if not hasattr(voice.pace, "weights") or held_out.source.lengths == held_out.target.lengths:
            return score
        learned = voice.pace(held_out.source)
        errors = held_out.duration_error(0 * learned + 1), held_out.duration_error(learned)
        return replace(score, duration_errors=errors)

    def check_corpus(self, corpus: Corpus) -> list[str]:
        notes, settings = super().check_corpus(corpus), self.settings
        feature = f"feature={settings.feature}"
        needer, other = f"method={settings.method}", "a voice from the target's recordings alone"
        other += ", use method=encoder"
        if not settings.uses_speech:
            needer, other = feature, "one speaker's speech from their EMA, use task=ema_to_speech"
        require(
            self.any_speaker or not corpus.alone,
            f"{needer} needs the same sentences from a source speaker: corpus.source=DIR. "
            f"For {other}.",
        )
        if corpus.source.layout or not settings.uses_ema:
            return notes
        if not (corpus.target.layout and settings.uses_speech):
            corpus.source.require_ema(feature)
        return [
            f"Only {corpus.target.name} has EMA, so the voice predicts it, and reads none. "
            f"{corpus.source.no_ema_reason}"
        ]


class AnyToOne(VoiceConversion):
    """`method=encoder`: the input is known only by a pretrained encoder's features."""

    pairs = "optional"
    any_speaker = True

    def streams(self, role: Role) -> set[str]:
        return {"encoder" if role == "source" else "acoustics", "feature"}

    def speech(
        self, voice: Voice, measured: Streams, predicted: Streams, options: ConversionSettings
    ) -> Speech:
        from vtorch.rendering.any_speaker import from_any_speaker

        return from_any_speaker(voice, measured, predicted, options)
