"""The interface of a task. Most tasks subclass `ToSpeech` or `SpeechToTracks` instead."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from vtorch.corpus import Corpus, Recording, find_recordings
from vtorch.evaluate.measures import Measure
from vtorch.files.ema.layout import OWN_SUFFIX
from vtorch.live import require_live
from vtorch.rendering.settings import ConversionSettings
from vtorch.settings import Role, Settings
from vtorch.settings.config import require

if TYPE_CHECKING:
    from vtorch.analysis.streams import Streams
    from vtorch.evaluate import EmaScore, Score
    from vtorch.evaluate.held_out import HeldOut
    from vtorch.voice.voice import Voice

_OF_SOUND = ["synthesis", "pitch", "pitch_shift", "timing", "speed"]
_OF_SOUND += ["strength", "pitch_strength", "spectrum_strength"]

Pairs = Literal["required", "optional", "unused"]


class Task:
    """A task holds its settings and learns nothing: all that is learned is in the `Voice`."""

    name: ClassVar[str]
    measure: ClassVar[Measure]  # the held-out figure, and the baseline that it must beat
    makes_speech: ClassVar[bool]  # or else tracks
    suffix: ClassVar[str] = OWN_SUFFIX  # of a CSV file of what it predicts, other than speech
    # What it needs of a second speaker's sentences. Without any, each recording is its own pair.
    pairs: ClassVar[Pairs] = "unused"
    many_speakers: ClassVar[bool] = False  # whether `corpus.target` may be a list
    any_speaker: ClassVar[bool] = False  # whether the model is trained to ignore who speaks
    compares_features: ClassVar[bool] = False  # whether reports set `feature=` against `mcep`
    edited_ema: ClassVar[bool] = False  # whether input EMA is used as given, however unusual
    reads_audio = True
    unused_options: tuple[str, ...] = (
        "prosody_from",
        "shift",
        "speaker",
    )  # of `ConversionSettings`

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    @classmethod
    def of(cls, settings: Settings) -> Task:
        """A task with variants chooses among its subclasses here."""
        return cls(settings)

    @classmethod
    def direction(cls, source: str, target: str) -> str:
        """A title from the speakers' names, such as `bob's speech to EMA`."""
        return f"{target}'s {cls.name.replace('_', ' ').replace('ema', 'EMA')}"

    def streams(self, role: Role) -> set[str]:
        """What is modelled on that side: `acoustics`, `encoder`, `feature` or `tracks`."""
        raise NotImplementedError

    def check_corpus(self, corpus: Corpus) -> list[str]:
        """Refuse a corpus that can't serve, before any analysis. Returns notes for the user."""
        require(
            corpus.alone or self.pairs != "unused",
            f"task={self.name} learns from one speaker. Leave corpus.source out.",
        )
        require(
            self.many_speakers or len(corpus.by_speaker()) == 1,
            f"task={self.name} has one target speaker. Give corpus.target one, and not a list.",
        )
        if self.settings.encoder.name and "encoder" not in self.streams("source"):
            return [f"No encoder is used: feature={self.settings.feature} reads no speech."]
        return []

    def check_options(self, options: ConversionSettings) -> None:
        """Refuse an option of conversion that would do nothing."""
        if options.live:
            require_live(self.settings)
        of_sound = [] if self.makes_speech else _OF_SOUND
        for name in *self.unused_options, *of_sound:
            value = getattr(options, name)
            require(
                value in (getattr(ConversionSettings, name), getattr(self.settings, name, None)),
                f"{name}={value} does nothing for this model (task={self.name}). Leave it out.",
            )

    def find_inputs(self, path: Path | str, options: ConversionSettings) -> list[Recording]:
        return find_recordings(path, options.channel, options.layout.files)

    def render(self, voice: Voice, measured: Streams, options: ConversionSettings) -> Streams:
        """The final frames, one for each measured one. Conversion and scoring both take them."""
        raise NotImplementedError

    def score(self, voice: Voice, held_out: HeldOut) -> Score | EmaScore:
        raise NotImplementedError

    def settings_in_use(self) -> dict[str, Any]:
        """By dotted key, without those of the parts that were not chosen."""
        settings, aligns = self.settings, self.pairs == "required"
        used = dict.fromkeys(["net", "conv", "tree", "neighbours"], False)
        used |= dict.fromkeys(settings.mapper.split("_"), True)
        used |= dict.fromkeys(["gv", "synthesis"], self.makes_speech)
        used |= {
            "gmm": "gmm" in used or (aligns and settings.align.realignments > 0),
            "align": aligns,
            "encoder": settings.uses_encoder,
            "learned": self.makes_speech and settings.synthesis == "learned",
            "cleanup": settings.uses_ema,
            "live": settings.live,
            "stream": settings.live,
        }
        return {k: v for k, v in settings.dotted().items() if used.get(k.partition(".")[0], True)}
