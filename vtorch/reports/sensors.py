"""For a study that leaves speakers out: each sensor's correlation, with intervals."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from vtorch.evaluate.statistics import FEWEST_GROUPS, Estimate
from vtorch.reports.ranking import jackknife
from vtorch.reports.tables import interval_text
from vtorch.results.cells import Cell, Experiment, group_by

SENSORS = "r_by_sensor.csv"
ALL_SENSORS, ALL_SPEAKERS = "all sensors", "all speakers"


class _OverSpeakers(Estimate):
    """A mean over `groups` speakers, of whom three are enough for a t interval."""

    def interval(self, comparisons: int = 1) -> tuple[float, float] | None:
        if self.groups < 3:
            return None
        low, high = Estimate(self.db, FEWEST_GROUPS, 1, self.errors).interval(comparisons) or (0, 0)
        return max(low, -1), min(high, 1)


@dataclass(frozen=True)
class BySensor:
    """Of the same settings. A sensor's r is the mean of its two coordinates'."""

    name: str
    speakers: dict[str, dict[str, Estimate]]  # with `ALL_SPEAKERS`, and in each `ALL_SENSORS`

    @property
    def overall(self) -> Estimate:
        return self.speakers[ALL_SPEAKERS][ALL_SENSORS]

    @property
    def lines(self) -> list[list[str]]:
        """A table's headings and rows."""
        return [["", *self.speakers]] + [
            [sensor, *(self.entry(own.get(sensor)) for own in self.speakers.values())]
            for sensor in self.speakers[ALL_SPEAKERS]
        ]

    @staticmethod
    def entry(r: Estimate | None) -> str:
        interval = r and interval_text(r, ".2f")
        return f"{r.db:.2f}" + f" ({interval})" * bool(interval) if r else ""


def by_sensor(experiment: Experiment) -> list[BySensor]:
    found = []
    for name, cells in group_by(experiment.finished, lambda cell: cell.name).items():
        speakers = {cell.target: _of_speaker(cell) for cell in cells}
        sensors = dict.fromkeys(sensor for own in speakers.values() for sensor in own)
        means: dict[str, Estimate] = {}
        for sensor in sorted(sensors, key=ALL_SENSORS.__eq__):
            each = np.array([own[sensor].db for own in speakers.values() if sensor in own])
            count = len(each)
            error = np.sqrt(each.var() / (count - 1)) if count > 1 else 0
            means[sensor] = _OverSpeakers(each.mean(), count, 1, ((error, count - 1),))
        found.append(BySensor(name, speakers | {ALL_SPEAKERS: means}))
    return found


def sensors_csv(tables: list[BySensor], synthetic: bool) -> tuple[list[str], list[list[Any]]]:
    rows = [
        [table.name, speaker, sensor, *r.row(), "synthetic" if synthetic else "no"]
        for table in tables
        for speaker, own in table.speakers.items()
        for sensor, r in own.items()
    ]
    return ["label", "speaker", "sensor", "r", "r_low", "r_high", "synthetic"], rows


def _of_speaker(cell: Cell) -> dict[str, Estimate]:
    first = next(iter(cell.scores.values()))
    sensors = [s for s in first.sensors if not np.isnan(first.coordinates[f"{s}_y"]["rmse"])]
    groups = Counter(sentence.group for sentence in first.sentences)
    estimates = jackknife(partial(_correlations, cell, sensors), groups, len(groups))
    return dict(zip([*sensors, ALL_SENSORS], estimates, strict=True))


def _correlations(cell: Cell, sensors: list[str], dropped: set[str]) -> np.ndarray:
    """(seeds, sensors + 1) without the sentences of some groups."""
    rows = []
    for score in cell.scores.values():
        kept = replace(score, sentences=tuple(s for s in score.sentences if s.group not in dropped))
        each = [[kept.coordinates[f"{sensor}_{axis}"]["r"] for axis in "xy"] for sensor in sensors]
        rows.append([*np.ma.masked_invalid(each).mean(1).filled(np.nan), kept.r])
    return np.array(rows)
