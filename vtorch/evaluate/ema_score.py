"""How far predicted EMA is from measured EMA, for each coordinate: by sentence, and pooled."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

INTERVAL = 1.6449  # standard deviations to either side that hold 90% of a normal distribution
FIGURES = ("r", "rmse", "rmse_of_mean", "spread", "coverage")
_STILL_MM = 1e-4  # a coordinate that moves less has no correlation


@dataclass(frozen=True)
class SentenceErrors:
    """Means over one sentence's frames, each with a value for every coordinate. In mm and mm²."""

    name: str
    group: str
    frames: int
    predicted_mean: list[float] = field(repr=False)
    predicted_variance: list[float] = field(repr=False)
    measured_mean: list[float] = field(repr=False)
    measured_variance: list[float] = field(repr=False)
    squared_error: list[float] = field(repr=False)
    squared_error_of_mean: list[float] = field(repr=False)
    covered: list[float] | None = field(repr=False)  # the share within the 90% intervals
    speaker: str = ""  # figures are taken within each

    @classmethod
    def of(
        cls,
        name: str,
        group: str,
        predicted: np.ndarray,
        measured: np.ndarray,
        mean: np.ndarray,
        deviation: np.ndarray | None = None,
        speaker: str = "",
    ) -> "SentenceErrors":
        """From (T, S, 2) mm. `mean` (S, 2) is the prediction that needs no speech."""
        ours, theirs = (each.reshape(len(each), -1).astype(float) for each in (predicted, measured))
        covered = None
        if deviation is not None:
            covered = (np.abs(ours - theirs) <= INTERVAL * deviation.reshape(ours.shape)).mean(0)
        return cls(
            name,
            group,
            len(ours),
            predicted_mean=ours.mean(0).tolist(),
            predicted_variance=ours.var(0).tolist(),
            measured_mean=_listed(theirs.mean(0)),
            measured_variance=_listed(theirs.var(0)),
            squared_error=_listed(np.square(ours - theirs).mean(0)),
            squared_error_of_mean=_listed(np.square(mean.ravel() - theirs).mean(0)),
            covered=None if covered is None else covered.tolist(),
            speaker=speaker,
        )


@dataclass(frozen=True)
class EmaScore:
    """Frames are pooled within a speaker and a coordinate, and those figures are averaged.

    Pooling speakers would take the distance between their heads for a correlation.
    """

    sentences: tuple[SentenceErrors, ...] = field(repr=False)
    sensors: tuple[str, ...]
    recipe: str
    left_out: dict[str, str] = field(default_factory=dict)  # names of other sentences, and why
    notes: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()  # for tracks that are not sensors' coordinates
    unit: str = "mm"

    @classmethod
    def from_metrics(cls, metrics: Mapping[str, Any]) -> "EmaScore":
        sentences = tuple(SentenceErrors(**each) for each in metrics["sentences"])
        rest = tuple(metrics.get("sensors", ())), metrics["recipe"], metrics["left_out_of_test"]
        columns = tuple(metrics.get("coordinates", ()))
        return cls(sentences, *rest, columns=columns, unit=metrics.get("unit", "mm"))

    @property
    def r(self) -> float:
        """Pearson's correlation."""
        return self._overall("r")

    @property
    def rmse(self) -> float:
        """In mm."""
        return self._overall("rmse")

    @property
    def rmse_of_mean(self) -> float:
        """In mm, of always predicting the mean."""
        return self._overall("rmse_of_mean")

    @property
    def spread(self) -> float:
        """The predictions' standard deviation over the measurements'."""
        return self._overall("spread")

    @property
    def coverage(self) -> float:
        """The share of frames within their 90% interval; NaN if the predictions have none."""
        return self._overall("coverage")

    @cached_property
    def coordinates(self) -> dict[str, dict[str, float]]:
        """The same figures for each, under names such as `tt_x`. NaN where one is undefined."""
        speakers = dict.fromkeys(each.speaker for each in self.sentences)
        each = [_figures([s for s in self.sentences if s.speaker == name]) for name in speakers]
        figures = np.ma.masked_invalid(each).mean(0).filled(np.nan)
        names = self.columns or [f"{sensor}_{axis}" for sensor in self.sensors for axis in "xy"]
        rows = zip(names, figures.T.tolist(), strict=True)
        return {name: dict(zip(FIGURES, row, strict=True)) for name, row in rows}

    def values(self) -> dict[str, Any]:
        """The figures and `coordinates` as JSON holds them, with None for NaN."""

        def plain(figures: dict[str, float]) -> dict[str, float | None]:
            return {key: None if np.isnan(value) else value for key, value in figures.items()}

        each = {name: plain(own) for name, own in self.coordinates.items()}
        return plain(self._means) | {
            "coordinates": each,
            "sensors": self.sensors,
            "unit": self.unit,
        }

    @property
    def lines(self) -> list[list[str]]:
        """A table's headings and rows."""
        headings = ["r", f"RMSE ({self.unit})", "RMSE of the mean", "Spread", "In 90% interval"]
        forms = dict(zip(FIGURES, (".3f", ".2f", ".2f", ".2f", ".0%"), strict=True))
        if np.isnan(self.coverage):
            del forms["coverage"]
        return [["", *headings[: len(forms)]]] + [
            [name, *("" if np.isnan(own[key]) else format(own[key], forms[key]) for key in forms)]
            for name, own in [*self.coordinates.items(), ("mean", self._means)]
        ]

    def summary(self, figure_name: str, baseline_name: str) -> tuple[str, list[list[str]]]:
        """A heading and a table, for the end of a run."""
        axes = "; x is forwards and y is up" if self.sensors else ""
        return f"{figure_name} on {len(self.sentences)} held-out sentences{axes}", self.lines

    @property
    def _means(self) -> dict[str, float]:
        return {figure: self._overall(figure) for figure in FIGURES}

    def _overall(self, figure: str) -> float:
        known = [own[figure] for own in self.coordinates.values() if not np.isnan(own[figure])]
        return float(np.mean(known)) if known else np.nan


def _listed(values: np.ndarray) -> list[Any]:
    """As JSON holds them: with None for a sensor that the speaker lacks."""
    return [None if np.isnan(value) else value for value in values.tolist()]


def _figures(sentences: list[SentenceErrors]) -> np.ndarray:
    """(FIGURES, K) of one speaker's sentences."""

    def stacked(name: str) -> np.ndarray:
        return np.array([getattr(each, name) for each in sentences], float)

    def pooled(values: np.ndarray) -> np.ndarray:
        return np.average(values, 0, stacked("frames"))

    def moments(side: str) -> tuple[np.ndarray, np.ndarray]:
        mean = pooled(means := stacked(f"{side}_mean"))
        return mean, np.sqrt(pooled(stacked(f"{side}_variance") + (means - mean) ** 2))

    (our_mean, ours), (their_mean, theirs) = moments("predicted"), moments("measured")
    squared = pooled(stacked("squared_error"))
    covariance = (ours**2 + theirs**2 + (our_mean - their_mean) ** 2 - squared) / 2
    theirs = np.where(theirs > _STILL_MM, theirs, np.nan)
    # A still prediction scores 0: as NaN, it would drop out of the mean and flatter its system.
    r = (covariance / np.where(ours > _STILL_MM, ours, np.inf) / theirs).clip(-1, 1)
    of_mean = np.sqrt(pooled(stacked("squared_error_of_mean")))
    covered = pooled(stacked("covered")) if all(s.covered for s in sentences) else np.nan * r
    covered = np.where(np.isnan(squared), np.nan, covered)
    return np.array([r, np.sqrt(squared), of_mean, ours / theirs, covered])
