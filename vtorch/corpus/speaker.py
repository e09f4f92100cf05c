"""A speaker: their recordings, and the layout of their EMA if it can be used."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from vtorch.corpus.recordings import Recording
from vtorch.errors import DataError
from vtorch.files.ema import EmaLayout, resolve_layout

_FILES_TRIED = 3  # so that one damaged file doesn't hide the layout of the rest


@dataclass(frozen=True)
class Speaker:
    """All of a speaker's recordings, paired or not, in recording order. Splits keep them all.

    Without usable EMA, `layout` is None and `no_ema_reason` gives the cause and the remedy.
    """

    name: str
    layout: EmaLayout | None
    no_ema_reason: str
    recordings: tuple[Recording, ...]

    def require_ema(self, needer: str, remedy: str = "") -> None:
        if self.layout is None:
            raise DataError(f"{needer} needs {self.name}'s EMA. {self.no_ema_reason}{remedy}")


def make_speaker(name: str, recordings: Sequence[Recording], layout: EmaLayout) -> Speaker:
    """The speaker, with `auto` turned into the layout of their own files."""
    recordings = [replace(recording, speaker=name) for recording in recordings]
    if layout.name == "none":
        reason = "ema=none ignores EMA. Leave that setting out, or name a layout."
        bare = (replace(recording, ema=None, ema_problem="") for recording in recordings)
        return Speaker(name, None, reason, tuple(bare))
    try:
        return Speaker(name, _concrete_layout(name, recordings, layout), "", tuple(recordings))
    except DataError as error:
        return Speaker(name, None, str(error), tuple(recordings))


def require_clear_ema(recordings: Sequence[Recording]) -> None:
    """One setting decides for all recordings, so the first stands for the rest."""
    if problems := [recording.ema_problem for recording in recordings if recording.ema_problem]:
        others = f" The same goes for {len(problems) - 1} more." if len(problems) > 1 else ""
        raise DataError(problems[0] + others)


def no_ema_advice(layout: EmaLayout) -> str:
    """What follows "has no EMA files"."""
    if layout.files:
        return f" that fit ema.files={layout.files}, in which * stands for a recording's name."
    return ". Put each beside its audio, under the same name, or name their folder: ema.files=pos."


def _concrete_layout(name: str, recordings: Sequence[Recording], layout: EmaLayout) -> EmaLayout:
    require_clear_ema(recordings)
    files = [recording.ema for recording in recordings if recording.ema]
    if not files:
        raise DataError(f"{name} has no EMA files{no_ema_advice(layout)}")
    # Training keeps to the utterances that have EMA, which a few stray files must not bring about.
    if layout.name == "auto" and 2 * len(files) < len(recordings):
        raise DataError(
            f"Only {len(files)} of {name}'s {len(recordings)} recordings have an EMA file. "
            "Add the others, or move the recordings that have none out of the folder."
        )
    errors = []
    for file in files[:_FILES_TRIED]:
        try:
            return resolve_layout(file, replace(layout, files=None))
        except DataError as error:
            errors.append(error)
    raise errors[0]
