"""Mel-cepstral distortion (MCD) in dB, by sentence and pooled."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class SentenceScore:
    name: str
    group: str
    steps: int  # of the DTW path, over which `mcd` and `mcd_std` are taken
    mcd: float
    mcd_std: float
    mcd_unconverted: float
    unconverted_steps: int


@dataclass(frozen=True)
class Score:
    """The figures are pooled over all steps, so a long sentence counts for more."""

    sentences: tuple[SentenceScore, ...]
    recipe: str

    @property
    def mcd(self) -> float:
        return _pooled([(each.mcd, each.steps) for each in self.sentences])

    @property
    def mcd_std(self) -> float:
        mean = self.mcd
        squares = [(s.mcd_std**2 + (s.mcd - mean) ** 2, s.steps) for s in self.sentences]
        return math.sqrt(_pooled(squares))

    @property
    def mcd_unconverted(self) -> float:
        return _pooled([(each.mcd_unconverted, each.unconverted_steps) for each in self.sentences])


def _pooled(means: list[tuple[float, int]]) -> float:
    return sum(mean * count for mean, count in means) / sum(count for _, count in means)
