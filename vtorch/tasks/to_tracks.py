"""The base of tasks that predict smooth tracks from speech, each with a standard deviation."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

from vtorch.rendering.settings import ConversionSettings
from vtorch.settings import Role
from vtorch.tasks.base import Task

if TYPE_CHECKING:
    from torch import Tensor

    from vtorch.analysis.streams import Streams
    from vtorch.evaluate import EmaScore
    from vtorch.evaluate.held_out import HeldOut
    from vtorch.voice.voice import Voice


class SpeechToTracks(Task):
    """A subclass gives `name`, `measure` (from `track_measure`), `columns` and `tracks`."""

    makes_speech = False
    columns: ClassVar[tuple[str, ...]]  # K names
    suffix = ".csv"

    def tracks(self, streams: Streams) -> Tensor:
        """(N, K) what is to be predicted, in the measure's unit, from a recording's streams."""
        raise NotImplementedError

    def streams(self, role: Role) -> set[str]:
        return {"acoustics", "encoder"} if role == "source" else {"tracks"}

    def render(self, voice: Voice, measured: Streams, options: ConversionSettings) -> Streams:
        from vtorch.rendering.tracks import render_tracks

        return render_tracks(voice, measured, options)

    def score(self, voice: Voice, held_out: HeldOut) -> EmaScore:
        from vtorch.rendering.tracks import training_moments

        mean, _ = training_moments(voice, held_out.speaker)
        truth = self.tracks(held_out.target)
        return held_out.errors(truth, mean, voice.target, self.measure.unit)
