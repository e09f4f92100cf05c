"""What goes into a paper: a LaTeX table and a chart for each part of the report."""

import re
from dataclasses import dataclass
from pathlib import Path

from vtorch.files.atomic import write_atomically
from vtorch.reports import latex
from vtorch.reports.breakdown import Breakdown
from vtorch.reports.figures import Chart, difference_chart, mcd_chart, phone_chart
from vtorch.reports.findings import Findings
from vtorch.reports.tables import Table, interval_text
from vtorch.results.cells import group_by

TABLES, FIGURES = "tables", "figures"
_OURS = re.compile(r"((mcd|differences|phones)-\d+)\.(tex|pdf|svg)|all\.tex")


@dataclass(frozen=True)
class Exhibit:
    name: str  # of its files
    table: str
    chart: Chart | None


def mcd_exhibits(tables: list[Table], findings: Findings) -> list[Exhibit]:
    return [
        Exhibit(f"mcd-{number}", latex.mcd_table(table), mcd_chart(table, findings))
        for number, table in enumerate(tables, 1)
    ]


def difference_exhibits(findings: Findings) -> list[Exhibit]:
    """One for each direction."""
    exhibits = []
    directions = group_by(findings.comparisons.values(), lambda each: each.cell.heading)
    for number, (direction, own) in enumerate(directions.items(), 1):
        lines = [["Run", "Difference (dB)", "95% interval", "Verdict"]]
        lines += [
            [c.cell.name, f"{c.difference.db:+.3f}", interval_text(c.difference), c.verdict]
            for c in own
        ]
        caption = f"{direction}: MCD with {findings.subject} minus that with MCEPs alone."
        table = latex.plain_table(caption + _allowance(own[0].family), lines)
        exhibits.append(Exhibit(f"differences-{number}", table, difference_chart(own)))
    return exhibits


def phone_exhibits(breakdowns: list[Breakdown]) -> list[Exhibit]:
    exhibits = []
    for number, each in enumerate(breakdowns, 1):
        caption = f"{each.title}: held-out MCD for each of the target's phones"
        caption += ", and its difference from that with MCEPs alone." if each.family else "."
        table = latex.plain_table(caption + _allowance(each.family), each.lines)
        exhibits.append(Exhibit(f"phones-{number}", table, phone_chart(each)))
    return exhibits


def _allowance(family: int) -> str:
    return f" The verdicts allow for making {family} comparisons." if family > 1 else ""


def write_exhibits(folder: Path, exhibits: list[Exhibit]) -> None:
    """Those of an earlier report go, and the user's own files stay."""
    files: dict[Path, str | bytes] = {}
    for each in exhibits:
        files[folder / TABLES / f"{each.name}.tex"] = each.table
        if each.chart:
            files[folder / FIGURES / f"{each.name}.pdf"] = each.chart.pdf
            files[folder / FIGURES / f"{each.name}.svg"] = each.chart.svg
    if exhibits:
        files[folder / TABLES / "all.tex"] = latex.document(each.table for each in exhibits)
    for path, content in files.items():
        write_atomically(path, content)
    for old in (path for name in (TABLES, FIGURES) for path in (folder / name).glob("*")):
        if _OURS.fullmatch(old.name) and old not in files:
            old.unlink(missing_ok=True)
