"""Acoustic-to-articulatory inversion."""

from __future__ import annotations

from typing import TYPE_CHECKING

from vtorch.corpus import Corpus
from vtorch.evaluate.measures import track_measure
from vtorch.files.ema.layout import OWN_SUFFIX
from vtorch.settings import Role, parts
from vtorch.settings.config import require
from vtorch.tasks.to_tracks import SpeechToTracks

if TYPE_CHECKING:
    from torch import Tensor

    from vtorch.analysis.streams import Streams


class SpeechToEma(SpeechToTracks):
    """Its tracks are the sensors' coordinates, which are modelled through `feature=`."""

    name = "speech_to_ema"
    measure = track_measure("EMA", "mm")
    suffix = OWN_SUFFIX
    many_speakers = True
    unused_options = tuple(name for name in SpeechToTracks.unused_options if name != "speaker")

    def tracks(self, streams: Streams) -> Tensor:
        return streams["ema"].flatten(1)

    def streams(self, role: Role) -> set[str]:
        return super().streams(role) if role == "source" else {"feature"}

    def check_corpus(self, corpus: Corpus) -> list[str]:
        notes, feature = super().check_corpus(corpus), parts.named("feature", self.settings.feature)
        require(
            feature.uses_ema and feature.uses_mcep and feature.gives_positions(),
            f"task={self.name} can't be done with feature={self.settings.feature}. "
            "Leave that out, or choose emamcep or ema_projection.",
        )
        for each in corpus.by_speaker():
            each.target.require_ema(f"task={self.name}")
        return notes
