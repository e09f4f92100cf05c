"""Each cell's MCD by phone, and its difference from that of its MCEP-only match."""

from dataclasses import dataclass
from typing import Any

from vtorch.evaluate.phones import COLUMNS, Phone, phones_in
from vtorch.evaluate.statistics import FEWEST_GROUPS, sentences_of
from vtorch.reports.findings import HELPS, HURTS, NO_VERDICT, Findings, verdict
from vtorch.reports.tables import interval_text
from vtorch.results.cells import Cell, Experiment, group_by
from vtorch.results.design import describe

MOST_SHOWN = 12


@dataclass(frozen=True)
class Breakdown:
    cell: Cell
    phones: list[Phone]
    family: int  # how many differences a verdict allows for; 0 if the cell has no match

    @property
    def title(self) -> str:
        return f"{self.cell.name}, {self.cell.heading}"

    def verdict(self, phone: Phone) -> str:
        return verdict(phone.difference, self.family) if phone.difference else ""

    @property
    def answer(self) -> str:
        """Where the feature clearly helps or hurts, in a few words."""
        found = group_by(self.phones, self.verdict)
        if not found.keys() - {NO_VERDICT, ""}:
            return f"no verdict, as no phone is in {FEWEST_GROUPS} different test sentences"
        clear = [
            f"{word} in {' '.join(phone.name for phone in found[word])}"
            for word in (HELPS, HURTS)
            if word in found
        ]
        return "; ".join(clear) or "no clear change in any phone"

    @property
    def lines(self) -> list[list[str]]:
        """A table's headings and rows."""
        lines = [["Phone", "Count", "Groups", "MCD (dB)", "95% interval"]]
        if self.family:
            lines[0] += ["Difference (dB)", "95% interval", "Verdict"]
        for phone in self.phones:
            line = [phone.name, str(phone.count), str(phone.mcd.groups), f"{phone.mcd.db:.2f}"]
            line.append(interval_text(phone.mcd, ".2f"))
            if found := phone.difference:
                line += [f"{found.db:+.3f}", interval_text(found), self.verdict(phone)]
            lines.append(line + [""] * (len(lines[0]) - len(line)))
        return lines


def break_down(experiment: Experiment, findings: Findings) -> list[Breakdown]:
    """For every finished cell whose target has labels."""
    breakdowns = []
    for cell in filter(lambda cell: cell.labelled, experiment.finished):
        comparison = findings.comparisons.get(cell)
        seeds = comparison.seeds if comparison else list(cell.results)
        sides = [cell, comparison.match] if comparison else [cell]
        if phones := phones_in(*(sentences_of(side.fold_scores(seeds)) for side in sides)):
            tested = max(1, sum(phone.mcd.groups >= FEWEST_GROUPS for phone in phones))
            family = comparison.family * tested if comparison else 0
            breakdowns.append(Breakdown(cell, phones, family))
    return breakdowns


def best_of(breakdowns: list[Breakdown]) -> list[Breakdown]:
    """In each direction, each compared feature's lowest cell, or else the lowest of all."""
    shown = []
    for own in group_by(breakdowns, lambda b: b.cell.setup).values():
        compared = group_by((b for b in own if b.family), lambda b: b.cell.settings["feature"])
        shown += [min(peers, key=lambda b: b.cell.mean()) for peers in compared.values() or [own]]
    return shown[:MOST_SHOWN]


def phones_csv(breakdowns: list[Breakdown]) -> tuple[list[str], list[list[Any]]]:
    """The header, and a row for each cell and phone."""
    rows = []
    for each in breakdowns:
        cell = each.cell
        place = [cell.table, describe(cell.labels), cell.settings["feature"]]
        place += [cell.source, cell.target, "synthetic" if cell.synthetic else "no"]
        rows += [[*place, *phone.row(), each.verdict(phone)] for phone in each.phones]
    return ["table", "label", "feature", "source", "target", "synthetic", *COLUMNS, "verdict"], rows
