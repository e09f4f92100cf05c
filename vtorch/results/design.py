"""What a study's file holds, and the cells that it stands for."""

import itertools
import json
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from vtorch.errors import SettingsError
from vtorch.settings import Settings
from vtorch.settings.config import build, dotted, merged, read_entry, require
from vtorch.tasks import task_of

MOST_RUNS = 20_000
_COMMAND_ONLY = re.compile(r"(corpus|ema|target_ema|labels|device)(\.|$)")
ROW = "row"  # the label that holds a labelled row's text
MATCHES = "matches"  # the table of the MCEP-only cells that a study lacks
# What turns a run into its MCEP-only match. first_frame stays, as it decides which frames count.
MCEP_ONLY: dict[str, object] = {
    "feature": "mcep",
    "cleanup.lowpass_hz": None,
    "cleanup.drift": False,
    "align.features": "mcep",
}


@dataclass(frozen=True)
class TableSettings:
    """Every combination of `rows` and `grid`, on top of `settings`."""

    condition: str = ""
    settings: dict[str, Any] = field(default_factory=dict)
    rows: dict[str, dict[str, Any]] = field(default_factory=dict)
    grid: dict[str, tuple[Any, ...]] = field(default_factory=dict)

    def combinations(self) -> Iterator[tuple[dict[str, str], dict[str, Any]]]:
        """Each cell's labels, of which the first names its row, and its dotted changes."""
        for (label, row), *values in itertools.product(
            self.rows.items() or [("", {})], *self.grid.values()
        ):
            point = dict(zip(self.grid, values, strict=True))
            labels = {ROW: label} if self.rows else {}
            labels |= {key: as_typed(value) for key, value in point.items()}
            yield labels, dotted(self.settings) | dotted(row) | dotted(point)


@dataclass(frozen=True)
class StudySettings:
    """A file of `conf/study/`; docs/studies.md explains each key."""

    name: str
    tables: dict[str, TableSettings]
    title: str = ""
    settings: dict[str, Any] = field(default_factory=dict)
    directions: Literal["both", "forward"] = "both"
    seeds: tuple[int, ...] = (0,)
    folds: int | None = None
    leave_speaker_out: bool = False

    def __post_init__(self) -> None:
        require(bool(self.tables), "study.tables needs at least one table.")
        require(
            0 < len(self.seeds) == len(set(self.seeds)),
            f"study.seeds={list(self.seeds)} must list different seeds, such as [0,1,2].",
        )
        require(
            self.folds is None or self.folds >= 2,
            f"study.folds={self.folds} must be 2 or more, or null for the corpus's own split.",
        )
        runs = 0
        for name, table in self.tables.items():
            require(
                bool(table.rows or table.grid) and all(table.grid.values()),
                f"study.tables.{name} needs rows, or a grid with values for each setting.",
            )
            cells = (len(table.rows) or 1) * math.prod(map(len, table.grid.values()))
            runs += cells * len(self.seeds) * (self.folds or 1)
        require(runs <= MOST_RUNS, f"The study has {runs:,} runs; the most is {MOST_RUNS:,}.")

    @classmethod
    def named(cls, name: str, **changes: Any) -> "StudySettings":
        """A shipped study, such as `StudySettings.named("ema", seeds=[0, 1, 2])`."""
        return build(cls, merged(read_entry("study", name), changes), "study.")


@dataclass(frozen=True)
class Variant:
    """A place in a table and its settings, whatever the direction, seed and fold."""

    table: str
    condition: str
    labels: dict[str, str]
    settings: Settings


def variants(study: StudySettings, changes: Mapping[str, Any]) -> list[Variant]:
    """The tables' cells, then any MCEP-only match that they lack.

    `changes` override the study's own settings, and a table's override both.
    """
    given = dotted(changes)
    found, unused = [], set(given)
    for name, table in study.tables.items():
        for labels, own in table.combinations():
            values = dotted(study.settings) | given | own
            require("seed" not in values, "A study's seeds are a list, such as study.seeds=[0,1].")
            for key in filter(_COMMAND_ONLY.match, values):
                raise SettingsError(
                    f"A study's file can't set {key}: all its cells share one corpus and machine. "
                    f"Give {key}= on the command line, or sweep it: vtorch train -m {key}=A,B"
                )
            unused &= own.keys()
            try:
                found.append(Variant(name, table.condition, labels, Settings.create(**values)))
            except SettingsError as error:
                raise SettingsError(f"Table {name} of the study: {error}") from error
    require(
        not unused,
        f"Every table of study={study.name} sets {' and '.join(sorted(unused))} itself. "
        "Leave that out, or write a study of your own.",
    )
    present = {canonical(variant.settings) for variant in found}
    for variant in list(found):
        if not task_of(variant.settings).compares_features:
            continue
        if (match := variant.settings.changed(MCEP_ONLY)) not in present:
            present.add(match)
            labels = {ROW: f"for {variant.table}: {describe(variant.labels)}", "feature": "mcep"}
            found.append(Variant(MATCHES, "MCEPs alone", labels, match))
    return found


def canonical(settings: Settings) -> Settings:
    """`settings` less the EMA choices that a run on MCEPs alone ignores, to detect equal runs."""
    return settings.changed(MCEP_ONLY) if settings.feature == "mcep" else settings


def as_typed(value: Any) -> str:
    """A value as it is typed on the command line."""
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


def describe(labels: Mapping[str, str]) -> str:
    """Labels in a few words, such as `M=32, emamcep`."""
    prefixes = {ROW: "", "feature": "", "gmm.M": "M="}
    return ", ".join(prefixes.get(key, f"{key}=") + value for key, value in labels.items())
