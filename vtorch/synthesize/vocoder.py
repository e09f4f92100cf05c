"""The interface of `synthesis=`."""

from typing import ClassVar

from torch import Tensor

from vtorch.analysis.streams import Streams
from vtorch.analysis.waves import Waves
from vtorch.part import Part


class Vocoder(Part):
    kind = "synthesis"
    keeps_pitch: ClassVar[bool] = False  # whether it sounds the source's F0, whatever it is given
    reads_waves: ClassVar[bool] = (
        False  # whether it needs the source's samples, and so their timing
    )

    @classmethod
    def learns(cls) -> bool:
        """If so, only a model that was trained with it has it."""
        return cls.fit is not Vocoder.fit

    def fit(self, streams: Streams, waves: Waves) -> None:
        """Learn from the target's training recordings and their analysis."""

    def forward(self, converted: Streams, source: Streams, waves: Waves) -> Tensor:
        """(L,) a tape like that of the source's `waves`, from the `converted` mcep and f0.

        torch's random numbers have been seeded with the voice's `seed`.
        """
        raise NotImplementedError
