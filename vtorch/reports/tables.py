"""Cells laid out as the paper lays them out, as plain text, and as the rows of results.csv."""

from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import yaml

from vtorch.evaluate.measures import Measure
from vtorch.evaluate.statistics import DIFFERENCE_COLUMNS, Estimate
from vtorch.reports.findings import Comparison, Findings
from vtorch.results.cells import Cell, Experiment, group_by, lowest
from vtorch.results.design import ROW, as_typed, describe
from vtorch.results.store import PENDING

CSV_COLUMNS = (
    *("table", "condition", "feature", "source", "target", "M", "mcd_mean", "mcd_std"),
    *("seed", "label", "method", "analysis", "corpus", "synthetic", "mcd_unconverted"),
    *("sentences", "status", *DIFFERENCE_COLUMNS, "verdict", "beats_baseline"),
)


@dataclass(frozen=True)
class Table:
    """Cells of one analysis: a row for each value of their first label, directions across."""

    cells: list[Cell]

    @property
    def title(self) -> str:
        first = self.cells[0]
        number = f"Table {first.table}" if first.table.isdigit() else ""
        title = ": ".join(filter(None, [number, first.condition])) or first.table or "Runs"
        return title[0].upper() + title[1:]

    @property
    def subtitle(self) -> str:
        methods = dict.fromkeys(cell.settings["method"] for cell in self.cells)
        synthetic = ", synthetic data" if any(cell.synthetic for cell in self.cells) else ""
        return f"method {' and '.join(methods)}, {self.cells[0].basis}{synthetic}"

    @property
    def measure(self) -> Measure:
        return self.cells[0].measure

    @property
    def columns(self) -> dict[str, list[str]]:
        """Each direction's column headings."""
        directions = group_by(self.cells, lambda cell: cell.direction)
        return {name: list(group_by(cells, _column)) for name, cells in directions.items()}

    @cached_property
    def rows(self) -> dict[str, list[Cell | None]]:
        places = [(name, column) for name, columns in self.columns.items() for column in columns]
        rows = {}
        for row, cells in group_by(self.cells, self._row).items():
            found = {(cell.direction, _column(cell)): cell for cell in cells}
            rows[row] = [found.get(place) for place in places]
        return rows

    @property
    def lines(self) -> list[list[str]]:
        """The headings and the rows, as text."""
        key = next(iter(self.cells[0].labels))
        headings = [{ROW: "", "gmm.M": "M"}.get(key, key), *chain(*self.columns.values())]
        return [headings, *([row, *map(entry, cells)] for row, cells in self.rows.items())]

    @property
    def best(self) -> list[Cell]:
        """Each direction's lowest cell."""
        finished = group_by((cell for cell in self.cells if cell.results), lambda c: c.direction)
        return [lowest(cells) for cells in finished.values()]

    @property
    def bold(self) -> set[tuple[str, int]]:
        """The row and column of each of `best`, unless it is all that its direction has."""
        best = self.best if len(self.cells) > len(self.columns) else []
        return {(self._row(cell), self.rows[self._row(cell)].index(cell)) for cell in best}

    @property
    def notes(self) -> list[str]:
        """What the marks after its figures mean."""
        baseline = f"no better than the baseline ({self.measure.baseline_name})"
        used = "".join(map(entry, self.cells))
        marks = {"*": "some seeds are missing", "!": baseline}
        return [f"{mark}: {meaning}." for mark, meaning in marks.items() if mark in used]

    def _row(self, cell: Cell) -> str:
        row, method = next(iter(cell.labels.values())), cell.settings["method"]
        mixed = any(other.settings["method"] != method for other in self.cells)
        return f"{row} [{method}]" if mixed and method not in describe(cell.labels) else row


def _column(cell: Cell) -> str:
    return describe(dict(list(cell.labels.items())[1:])) or cell.measure.name


def lay_out(experiment: Experiment) -> list[Table]:
    """A table that mixes tasks or analyses is split, since their figures can't be compared."""
    alike = group_by(experiment.cells, lambda cell: (cell.table, cell.measure, cell.basis))
    return [Table(cells) for cells in alike.values()]


def entry(cell: Cell | None) -> str:
    """Such as `mean (std)`, with the marks of `Table.notes`, or why there is no figure."""
    if cell is None:
        return ""
    if not cell.results:
        return PENDING if set(cell.missing.values()) == {PENDING} else "failed"
    marks = "*" * bool(cell.missing) + "!" * (not cell.beats_baseline)
    return f"{cell.mean():.2f} ({cell.mean(cell.measure.beside):.2f}){marks}"


def difference_line(of: Comparison) -> list[str]:
    return [of.cell.name, f"{of.difference.db:+.3f}", interval_text(of.difference), of.verdict]


def interval_text(estimate: Estimate, form: str = "+.3f") -> str:
    return " to ".join(format(end, form) for end in estimate.interval() or ())


def aligned(lines: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  " + "  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def published(cell: Cell) -> str | None:
    """The paper's own entry, if it ran this cell: its method, its speakers, its study's table."""
    if cell.synthetic or (cell.study, cell.settings["method"]) != ("paper", "paper"):
        return None
    series = _published().get(cell.direction, {}).get(f"{cell.table} {cell.settings['feature']}")
    if series is None:
        return None
    figures = series.get(cell.settings["gmm.M"] if cell.settings["mapper"] == "gmm" else "tree")
    return "{:.2f} ({:.2f})".format(*figures) if figures else "N/A"


@cache
def _published() -> dict[str, Any]:
    return yaml.safe_load(Path(__file__).with_name("published.yaml").read_bytes())


def csv_table(experiment: Experiment, findings: Findings) -> tuple[list[str], list[list[Any]]]:
    """The header and a row for each cell and seed; the last columns hold the other settings."""
    records = []
    for cell in experiment.cells:
        common = {key: as_typed(value) for key, value in cell.settings.items()}
        common |= {key: getattr(cell, key) for key in ("table", "condition", "source", "target")}
        common |= {
            "M": common["gmm.M"] if "gmm" in cell.settings["mapper"] else "",
            "label": describe(cell.labels),
            "corpus": cell.corpus,
            "synthetic": "synthetic" if cell.synthetic else "no",
        }
        del common["gmm.M"]
        records += [common | {"seed": seed} | _figures(cell, seed, findings) for seed in cell.seeds]
    records += [{"label": name, "status": status} for name, status in experiment.unscored.items()]
    records += [{"label": name, "status": "made by other code"} for name in experiment.outdated]
    settings = {key for cell in experiment.cells for key in cell.settings} - {*CSV_COLUMNS}
    keys = dict.fromkeys(chain(CSV_COLUMNS, *records))
    header = sorted(keys, key=settings.__contains__)  # any task's figures go before the settings
    return header, [[record.get(key, "") for key in header] for record in records]


def _figures(cell: Cell, seed: int, findings: Findings) -> dict[str, Any]:
    if seed in cell.missing:
        return {"status": cell.missing[seed]}
    score = cell.scores[seed]
    record: dict[str, Any] = {
        "mcd_mean" if key == "mcd" else key: value and round(value, 4)
        for key, value in score.values().items()
        if isinstance(value, float | None)
    }
    record |= {"sentences": len(score.sentences), "status": "done"}
    if comparison := findings.comparisons.get(cell):
        record["verdict"] = comparison.verdict
        record.update(zip(DIFFERENCE_COLUMNS, comparison.difference.row(), strict=True))
    return record | {"beats_baseline": "no" if cell.measure.shortfall(score) else "yes"}
