"""The values of `feature=`. To add one, write a module here and an entry in `conf/feature/`."""

import sys
from dataclasses import dataclass
from typing import ClassVar, Self

from torch import Tensor

from vtorch import plugins


@dataclass(frozen=True)
class FeatureSet:
    """What is derived from one speaker's EMA. Its fields are stored in the model."""

    uses_mcep: ClassVar[bool] = True  # whether the source's mel-cepstra are an input too
    uses_ema: ClassVar[bool] = True

    @classmethod
    def named(cls, name: str) -> type["FeatureSet"]:
        return plugins.class_in(sys.modules[__name__], name, FeatureSet)

    @classmethod
    def fit(cls, positions: Tensor, sensors: tuple[str, ...], lips: tuple[str, str] | None) -> Self:
        """From the training sentences' positions, (N, S, 2) mm."""
        return cls()

    def names(self, sensors: tuple[str, ...]) -> list[str]:
        """K names. The diagonal GMM ties the features of two speakers that share a name."""
        raise NotImplementedError

    def extract(self, positions: Tensor) -> Tensor:
        """(T, K) from one utterance's positions (T, S, 2)."""
        raise NotImplementedError

    def positions(self, features: Tensor) -> Tensor | None:
        """(T, S, 2) mm from features (T, K), or None if they don't tell the positions."""
        return None
