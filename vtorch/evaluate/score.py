"""Mel-cepstral distortion (MCD) in dB, by sentence and pooled."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

_DURATIONS = "duration_error", "duration_error_timed"
FIGURES = ("mcd", "mcd_std", "mcd_unconverted", "mcd_unconverted_std")


@dataclass(frozen=True)
class PhoneScore:
    """Over the steps of one sentence's path at which the target says one phone."""

    count: int  # how often it is said
    steps: int
    mcd: float


@dataclass(frozen=True)
class Scored:
    """One sentence. It has `phones` if the target's recording has labels."""

    name: str
    group: str
    steps: int  # of the DTW path, over which `mcd` and `mcd_std` are taken
    mcd: float
    mcd_std: float
    phones: dict[str, PhoneScore] = field(default_factory=dict, kw_only=True, repr=False)


@dataclass(frozen=True)
class SentenceScore(Scored):
    mcd_unconverted: float
    mcd_unconverted_std: float
    unconverted_steps: int


@dataclass(frozen=True)
class Score:
    """The figures are pooled over all steps, so a long sentence counts for more."""

    sentences: tuple[SentenceScore, ...]
    recipe: str
    left_out: dict[str, str] = field(default_factory=dict)  # names of other sentences, and why
    notes: tuple[str, ...] = ()
    # The mean error of a sentence's duration in s, with timing=source and with timing=target.
    duration_errors: tuple[float, float] | None = None

    @classmethod
    def from_metrics(cls, metrics: Mapping[str, Any]) -> "Score":
        sentences = (
            SentenceScore(
                **each | {"phones": {k: PhoneScore(**v) for k, v in each.get("phones", {}).items()}}
            )
            for each in metrics["sentences"]
        )
        errors: Any = tuple(metrics.get(name) for name in _DURATIONS)
        left_out, durations = metrics["left_out_of_test"], None if None in errors else errors
        return cls(tuple(sentences), metrics["recipe"], left_out, duration_errors=durations)

    def values(self) -> dict[str, Any]:
        """The figures, as metrics.json holds them."""
        durations = dict(zip(_DURATIONS, self.duration_errors or (), strict=False))
        return {name: getattr(self, name) for name in FIGURES} | durations

    def summary(self, figure_name: str, baseline_name: str) -> tuple[str, list[list[str]]]:
        """A heading and a table, for the end of a run."""
        heading = f"MCD on {len(self.sentences)} held-out sentences, mean (std) over frames"
        before = f"{self.mcd_unconverted:.2f} ({self.mcd_unconverted_std:.2f}) dB"
        after = f"{self.mcd:.2f} ({self.mcd_std:.2f}) dB"
        rows = [[baseline_name, before], [figure_name, after]]
        if self.duration_errors:
            errors = "{:.2f} s, or {:.2f} s with timing=target".format(*self.duration_errors)
            rows.append(["error of duration", errors])
        return heading, rows

    @property
    def mcd(self) -> float:
        return _pooled([(each.mcd, each.steps) for each in self.sentences])

    @property
    def mcd_std(self) -> float:
        return _pooled_deviation([(s.mcd, s.mcd_std, s.steps) for s in self.sentences])

    @property
    def mcd_unconverted(self) -> float:
        return _pooled([(each.mcd_unconverted, each.unconverted_steps) for each in self.sentences])

    @property
    def mcd_unconverted_std(self) -> float:
        return _pooled_deviation(
            [
                (s.mcd_unconverted, s.mcd_unconverted_std, s.unconverted_steps)
                for s in self.sentences
            ]
        )


def _pooled_deviation(parts: list[tuple[float, float, int]]) -> float:
    """From each part's mean, deviation and size."""
    overall = _pooled([(mean, count) for mean, _, count in parts])
    return math.sqrt(_pooled([(std**2 + (mean - overall) ** 2, n) for mean, std, n in parts]))


def _pooled(means: list[tuple[float, int]]) -> float:
    return sum(mean * count for mean, count in means) / sum(count for _, count in means)
