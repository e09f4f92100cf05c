"""Systems side by side over pairs of speakers, from judged runs or from `vtorch evaluate`."""

from dataclasses import dataclass
from functools import cached_property
from math import isnan
from pathlib import Path
from typing import Any, NamedTuple

from vtorch.files.tables import write_csv
from vtorch.judges.scores import RECORDINGS, Mean, Observation, summarise
from vtorch.reports.rendering import render
from vtorch.results.cells import group_by

JUDGED_TABLES = MEANS, BY_FILE = "judges.csv", "judges_by_file.csv"
_ALL = "all"
_FIGURES = {  # each one's heading and decimal places
    "mcd": ("MCD (dB)", 2),
    "words": ("Word errors (%)", 1),
    "similarity": ("Similarity", 3),
    "naturalness": ("Naturalness (1 to 5)", 2),
}


class JudgedTable(NamedTuple):
    title: str
    caption: str
    lines: list[list[str]]  # the headings, then the rows


@dataclass(frozen=True)
class Judged:
    observations: list[Observation]
    notes: list[str]

    @cached_property
    def pairs(self) -> dict[str, list[Observation]]:
        return group_by(self.observations, lambda each: each.pair)

    @cached_property
    def shared(self) -> list[str]:
        """The pairs that every system has. Means over different pairs could not be compared."""
        systems = {each.system for each in self.observations}.difference(RECORDINGS)
        return [pair for pair, own in self.pairs.items() if systems <= {o.system for o in own}]

    @cached_property
    def means(self) -> dict[str, list[Mean]]:
        """Over all the shared pairs, and within each pair if there are several."""
        overall = summarise(each for pair in self.shared for each in self.pairs[pair])
        apart = self.pairs if len(self.pairs) > 1 else {}
        return {_ALL: overall} | {pair: summarise(own) for pair, own in apart.items()}

    @cached_property
    def columns(self) -> dict[tuple[str, str], str]:
        """A heading for each figure and model, numbered where a figure has several models."""
        used = sorted({(o.figure, o.model) for o in self.observations})
        headings: dict[tuple[str, str], str] = {}
        for figure, (heading, _) in _FIGURES.items():
            own = [key for key in used if key[0] == figure]
            headings |= {key: heading + f" [{n}]" * (len(own) > 1) for n, key in enumerate(own, 1)}
        return headings

    @cached_property
    def tables(self) -> list[JudgedTable]:
        from vtorch.evaluate.crossed import FEWEST_LEVELS  # SciPy is slow to import

        overall = self.means[_ALL]
        apart = [(pair, m) for pair, own in self.means.items() if pair != _ALL for m in own]
        rows = {
            "Means": [(m.system, m) for m in overall if not m.baseline],
            "Paired differences": [
                (f"{m.system} minus {m.baseline}", m) for m in overall if m.baseline
            ],
            "By pair of speakers": [
                (f"{pair}: {m.system}", m) for pair, m in apart if not m.baseline
            ],
        }
        about = {"judged": self, "FEWEST_PAIRS": FEWEST_LEVELS}
        return [
            JudgedTable(title, render("judged_caption.txt", title=title, **about), self._lines(own))
            for title, own in rows.items()
            if own
        ]

    def _lines(self, named: list[tuple[str, Mean]]) -> list[list[str]]:
        pairs = max(mean.pairs for _, mean in named)
        lines = [["", *self.columns.values()]]
        for name, own in group_by(named, lambda each: each[0]).items():
            found = {(mean.figure, mean.model): _entry(mean, pairs) for _, mean in own}
            failed = max(mean.failed for _, mean in own)
            name += f" ({failed} failed)" if failed and not own[0][1].baseline else ""
            lines.append([name, *(found.get(key, "") for key in self.columns)])
        return lines

    def write(self, folder: Path) -> None:
        """The CSV files. Without observations, those of an earlier report go."""
        means = [(pair, *each) for pair, own in self.means.items() for each in own]
        contents: Any = (("pair", *Mean._fields), means), (Observation._fields, self.observations)
        for name, (header, rows) in zip(JUDGED_TABLES, contents, strict=True):
            if rows:
                write_csv(folder / name, header, (map(_rounded, row) for row in rows))
            else:
                (folder / name).unlink(missing_ok=True)

    def __str__(self) -> str:
        return render("judged.txt", judged=self).strip()


def _entry(mean: Mean, pairs: int) -> str:
    form = f"{'+' * bool(mean.baseline)}.{_FIGURES[mean.figure][1]}f"
    interval = "" if isnan(mean.low) else f" ({mean.low:{form}} to {mean.high:{form}})"
    return f"{mean.value:{form}}{interval}" + f" on {mean.pairs} of the pairs" * (
        mean.pairs < pairs
    )


def _rounded(cell: object) -> object:
    return cell if not isinstance(cell, float) else "" if isnan(cell) else round(cell, 4)
