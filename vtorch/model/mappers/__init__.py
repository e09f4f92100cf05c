"""The values of `mapper=`. To add one, write a module here and an entry in `conf/mapper/`."""

import sys
from dataclasses import dataclass
from typing import Self

from torch import Tensor

from vtorch import plugins
from vtorch.batch import Batch
from vtorch.model.frames import AlignedFrames, Prediction
from vtorch.model.gmm.em import GMM
from vtorch.settings import Settings


@dataclass(frozen=True)
class Mapper:
    """Predicts the target's vectors from the source's. Its fields are stored in the model."""

    @classmethod
    def named(cls, name: str) -> type["Mapper"]:
        return plugins.class_in(sys.modules[__name__], name, Mapper)

    @classmethod
    def fit(cls, frames: AlignedFrames, settings: Settings, aligner: GMM | None) -> Self:
        """`aligner` is the mixture that made the last alignment, if there was one."""
        raise NotImplementedError

    def predict(self, source: Batch, known: Tensor | None = None) -> Prediction:
        """From whole utterances (N, Dx). Columns that are false in `known` (Dx,) are missing."""
        raise NotImplementedError
