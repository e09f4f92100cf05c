"""The interface of `feature=`: a stream that is modelled beside the mel-cepstra."""

from typing import Any, ClassVar

from torch import Tensor

from vtorch.analysis.extractor import Extractor
from vtorch.analysis.streams import Streams
from vtorch.files.ema import EmaLayout
from vtorch.part import Part


class Feature(Part):
    """Each speaker has one of their own. vtorch z-scores its columns and adds their deltas."""

    kind = "feature"
    uses_ema: ClassVar[bool] = False  # whether it reads the stream "ema": (N, sensors, 2) mm
    uses_mcep: ClassVar[bool] = True  # whether the source's mel-cepstra are an input too

    def __init__(self, settings: Any, layout: EmaLayout | None) -> None:
        super().__init__(settings)
        self.sensors = layout.sensors if layout else ()
        self.lips = layout.lips if layout else None

    @classmethod
    def extractor(cls, settings: Any) -> Extractor | None:
        """What measures further streams in the waveform, if it needs any."""
        return None

    @classmethod
    def gives_positions(cls) -> bool:
        return cls.positions is not Feature.positions

    def columns(self) -> list[str]:
        """K names. The diagonal GMM ties the columns of two speakers that share a name."""
        raise NotImplementedError

    def fit(self, streams: Streams) -> None:
        """Learn from the speaker's training sentences, if there is anything to learn."""

    def forward(self, streams: Streams) -> Tensor:
        """(N, K)"""
        raise NotImplementedError

    def positions(self, values: Tensor) -> Tensor | None:
        """(N, S, 2) mm from (N, K), or None if the values don't tell the positions."""
        return None


class TaskTracks(Feature):
    """The tracks that a task defines itself. Its `settings` are that task."""

    def columns(self) -> list[str]:
        return list(self.settings.columns)

    def forward(self, streams: Streams) -> Tensor:
        return self.settings.tracks(streams)
