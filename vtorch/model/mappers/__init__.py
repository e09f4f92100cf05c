"""The values of `mapper=`, and their interface."""

from typing import Any, ClassVar

from vtorch.batch import Batch
from vtorch.features.columns import Columns
from vtorch.model.frames import AlignedFrames, Prediction
from vtorch.part import Part


class Mapper(Part):
    """Predicts the target's vectors (`outputs`) from the source's (`inputs`)."""

    kind = "mapper"
    # If true, `forward` also takes `known` (Dx,), which is false for columns that are missing.
    handles_missing: ClassVar[bool] = False
    encoder_dimensions: ClassVar[int] = 48  # that it reads of an encoder, unless told otherwise

    def __init__(self, settings: Any, inputs: Columns, outputs: Columns) -> None:
        super().__init__(settings)
        self.inputs, self.outputs = inputs, outputs

    def fit(self, frames: AlignedFrames) -> None:
        """torch's random numbers have been seeded. With `init=`, it holds that model's tensors."""
        raise NotImplementedError

    def forward(self, source: Batch) -> Prediction:
        """From whole utterances, (N, Dx)."""
        raise NotImplementedError
