"""Exhibits: the LaTeX table and the chart that a paper can take from each part of the report."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from vtorch.files.atomic import write_atomically
from vtorch.reports.breakdown import Breakdown
from vtorch.reports.figures import Chart, difference_chart, phone_chart, score_chart
from vtorch.reports.findings import Comparison, Findings
from vtorch.reports.rendering import render
from vtorch.reports.tables import Table, interval_text

_NUMBERED = re.compile(r"((mcd|differences|phones)-\d+)\.(tex|pdf|svg)|all\.tex")


@dataclass(frozen=True)
class Exhibit:
    chart: Chart | None
    caption: str
    lines: list[list[str]]  # the headings, then the rows, each of which starts with its name
    groups: dict[str, list[str]] = field(default_factory=dict)  # of columns, under one heading
    bold: Collection[tuple[str, int]] = ()  # a row's name, and a column from 0


def score_exhibit(table: Table, findings: Findings) -> Exhibit:
    caption = " ".join([f"{table.title} ({table.subtitle}).", table.measure.caption, *table.notes])
    return Exhibit(score_chart(table, findings), caption, table.lines, table.columns, table.bold)


def difference_exhibit(comparisons: list[Comparison], subject: str) -> Exhibit:
    """Of one direction."""
    lines = [["Run", "Difference (dB)", "95% interval", "Verdict"]] + [
        [c.cell.name, f"{c.difference.db:+.3f}", interval_text(c.difference), c.verdict]
        for c in comparisons
    ]
    caption = f"{comparisons[0].cell.heading}: MCD with {subject} minus that with MCEPs alone."
    return Exhibit(difference_chart(comparisons), caption + _bonferroni(comparisons[0]), lines)


def phone_exhibit(breakdown: Breakdown) -> Exhibit:
    caption = f"{breakdown.title}: held-out MCD for each of the target's phones"
    caption += ", and its difference from that with MCEPs alone." if breakdown.family else "."
    return Exhibit(phone_chart(breakdown), caption + _bonferroni(breakdown), breakdown.lines)


def _bonferroni(of: Comparison | Breakdown) -> str:
    return f" The verdicts allow for making {of.family} comparisons." if of.family > 1 else ""


def write_exhibits(folder: Path, exhibits: dict[str, Exhibit]) -> None:
    """Write each under its name. Those of an earlier report go, and the user's own files stay."""
    files: dict[str, str | bytes] = {}
    for name, each in exhibits.items():
        files[f"tables/{name}.tex"] = render("latex.tex", exhibits=[each], document=False)
        if each.chart:
            files |= {f"figures/{name}.pdf": each.chart.pdf, f"figures/{name}.svg": each.chart.svg}
    if exhibits:
        files["tables/all.tex"] = render("latex.tex", exhibits=exhibits.values(), document=True)
    for name, content in files.items():
        write_atomically(folder / name, content)
    for old in [*folder.glob("tables/*"), *folder.glob("figures/*")]:
        if _NUMBERED.fullmatch(old.name) and old.relative_to(folder).as_posix() not in files:
            old.unlink(missing_ok=True)
