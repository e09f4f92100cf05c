"""What a model was trained on."""

from dataclasses import dataclass, field

from vtorch.features.speaker import Profile


@dataclass(frozen=True)
class Normaliser:
    """A speaker's EMA in mm is `offset + scale *` the mean speaker's. Both are (2S,)."""

    scale: list[float]
    offset: list[float]
    sensors: tuple[str, ...]  # those of the S that this speaker has, in their own order


@dataclass(frozen=True)
class Record:
    source: Profile
    target: Profile  # of the mean speaker, if there are many
    synthetic: bool
    trained_on: tuple[str, ...]  # names of sentences
    left_out: dict[str, str]  # names of others, and why
    notes: tuple[str, ...] = ()
    alone: bool = False  # whether it learned from the target's recordings only
    speech_seconds: float | None = None  # of the target's, less long stretches without speech
    speakers: dict[str, Normaliser] = field(default_factory=dict)  # by name, if there are many
    inherited: tuple[str, ...] = ()  # `seen` of the model that `init=` named
    out_rate: int | None = None  # Hz, of the output, if that has an upper band

    @property
    def seen(self) -> set[str]:
        """All the sentences that its weights were trained on, as `qualified` names them."""
        own = (
            each if self.speakers else qualified(self.target.name, each) for each in self.trained_on
        )
        return {*own, *self.inherited}


def qualified(speaker: str, sentence: str) -> str:
    """Such as `ann/a01`, as a corpus of many speakers names it already."""
    return f"{speaker}/{sentence.removeprefix(f'{speaker}/')}"
