"""What a model was trained on."""

from dataclasses import dataclass, field

from vtorch.features.speaker import Profile


@dataclass(frozen=True)
class Normaliser:
    """A speaker's EMA in mm is `offset + scale *` the mean speaker's. Both are (2S,)."""

    scale: list[float]
    offset: list[float]


@dataclass(frozen=True)
class Record:
    source: Profile
    target: Profile  # of the mean speaker, if there are many
    synthetic: bool
    trained_on: tuple[str, ...]  # names of sentences
    left_out: dict[str, str]  # names of others, and why
    notes: tuple[str, ...] = ()
    alone: bool = False  # whether it learned from the target's recordings only
    speech_seconds: float | None = None  # of the target's, without pauses
    speakers: dict[str, Normaliser] = field(default_factory=dict)  # by name, if there are many
