"""The report of a listening test: a page, CSV files, LaTeX tables and PDF charts."""

from dataclasses import dataclass
from functools import partial
from math import isnan
from pathlib import Path
from textwrap import fill
from typing import NamedTuple

from vtorch.corpus.names import natural_order
from vtorch.errors import DataError
from vtorch.evaluate.crossed import FEWEST_LEVELS
from vtorch.files.atomic import write_atomically
from vtorch.files.tables import write_csv
from vtorch.listening.answers import MAX_FILES, Rating, Sitting, read_key, read_sittings
from vtorch.listening.design import KEY, SITE
from vtorch.listening.pages import render
from vtorch.listening.scores import Result, score
from vtorch.reports.figures import Chart, new_figure
from vtorch.settings.config import require

SIMULATED = "SIMULATED answers, not listeners' ratings"
# For each question and measure: its title, the format of its figures, and its chart's axis.
TABLES = {
    ("naturalness", "mean"): ("Naturalness: mean opinion score, from 1 to 5", ".2f", (1, 5)),
    ("naturalness", "difference"): ("Naturalness: paired differences", "+.2f", None),
    ("similarity", "mean"): ("Similarity to the target: mean, from 1 to 4", ".2f", (1, 4)),
    ("similarity", "same"): ("Similarity: % judged the same speaker", ".1f", (0, 100)),
    ("similarity", "difference"): ("Similarity: paired differences", "+.2f", None),
    ("preference", "preferred"): ("Preference: % of choices for the first", ".1f", (0, 100)),
}


class Section(NamedTuple):
    name: str  # of its files
    title: str
    lines: list[list[str]]  # the table's headings, then its rows
    chart: Chart | None


@dataclass(frozen=True)
class ListeningReport:
    results: list[Result]
    sittings: list[Sitting]  # one for each file, whether it counts or not
    text: str

    def __str__(self) -> str:
        return self.text


def report_listening_test(
    test: Path | str, results: Path | str, out: Path | str, shared_links: bool = False
) -> ListeningReport:
    """Score the answers in the folder `results`, and write or update the report in `out`."""
    test, results, out = Path(test), Path(results), Path(out)
    key, page = read_key(test), out / "report.html"
    require(
        not out.resolve().is_relative_to((test / SITE).resolve()),
        f"{out}: would be published with the test, and it names the systems. Choose another out=.",
    )
    taken = page.exists() or (out / "results.csv").exists()
    require(
        not taken or (page.exists() and key["test"].encode() in page.read_bytes()),
        f"{out}: holds the results of something else. Choose another out=.",
    )
    folder = results.parent if results.is_file() else results
    sittings = read_sittings(_files(results, test, out), folder, key, shared_links)
    left_out = [f"{each.file}: {each.left_out}" for each in sittings if each.left_out]
    if not (counted := [each for each in sittings if not each.left_out]):
        raise DataError("\n  ".join([f"{results}: holds no answers that count.", *left_out]))
    found = [r for part in key["parts"] for r in score(part["question"], key["systems"], counted)]

    simulated, size = counted[0].simulated, len(counted)
    texts = len({rating.text for each in counted for rating in each.ratings})
    who = f"{SIMULATED}: {size} sitting" if simulated else f"{size} listener"
    basis = f"{who}{'s' * (size > 1)}, {texts} sentences{' of synthetic speech' * key['synthetic']}"
    sections = []
    for kind, (title, form, axis) in TABLES.items():
        if rows := [each for each in found if kind == (each.question, each.measure)]:
            chart = _chart(rows, title, basis, axis) if axis else None
            sections.append(Section("-".join(kind), title, _lines(rows, form), chart))

    shown = {"sections": sections, "basis": basis, "left_out": left_out}
    shown["notes"] = _notes(counted, texts)
    write_atomically(page, render("report.html", key=key, simulated=simulated, **shown))
    _write_exhibits(out, sections, basis)
    _write_csv(out, found, sittings, {"simulated": simulated, "synthetic": key["synthetic"]})
    return ListeningReport(found, sittings, render("summary.txt", **shown))


def _files(results: Path, test: Path, out: Path) -> list[Path]:
    """Whatever their names, since listeners and mail programs rename them."""
    if results.is_file():
        return [results]
    if not results.is_dir():
        raise DataError(f"{results}: there is no such folder. Give results= the listeners' files.")
    ours = [test / SITE, test / KEY, out / "tables", out / "figures", out / "report.html"]
    ours += [out / f"{name}.csv" for name in ("results", "ratings", "listeners")]
    ours, paths = [each.resolve() for each in ours], []
    for path in results.rglob("[!.]*"):
        if path.is_file() and not any(map(path.resolve().is_relative_to, ours)):
            paths.append(path)
        if len(paths) > MAX_FILES:
            raise DataError(f"{results}: holds over {MAX_FILES:,} files. Keep only answers in it.")
    return sorted(paths, key=lambda path: natural_order(str(path.with_suffix(""))))


def _notes(counted: list[Sitting], texts: int) -> list[str]:
    notes = []
    if min(len(counted), texts) < FEWEST_LEVELS:
        notes.append(f"Intervals need {FEWEST_LEVELS} listeners and {FEWEST_LEVELS} sentences.")
    if unnumbered := sum(each.number is None for each in counted):
        notes.append(f"{unnumbered} had a link without a number, and so a list chosen by chance.")
    return notes


def _label(result: Result) -> str:
    word = "over" if result.measure == "preferred" else "minus"
    return f"{result.system} {word} {result.baseline}" if result.baseline else result.system


def _lines(results: list[Result], form: str) -> list[list[str]]:
    compared = bool(results[0].baseline)
    heading = {"mean": "Mean", "difference": "Difference"}.get(results[0].measure, "%")
    lines = [["System", heading, "95% interval", "p (Holm)" if compared else "Ratings"]]
    for each in results:
        interval = "" if isnan(each.low) else f"{each.low:{form}} to {each.high:{form}}"
        p = "" if isnan(each.p_holm) else "<0.001" if each.p_holm < 0.001 else f"{each.p_holm:.3f}"
        last = p if compared else str(each.ratings)
        lines.append([_label(each), f"{each.value:{form}}", interval, last])
    return lines


def _chart(results: list[Result], title: str, basis: str, axis: tuple[int, int]) -> Chart:
    """A dot on its 95% interval for each row, at the width of a paper's column."""
    names, places = [fill(_label(each), 20, max_lines=3) for each in results], range(len(results))
    with new_figure(3.5, 1 + 0.18 * len(names) * max(n.count("\n") + 1.5 for n in names)) as figure:
        axes = figure.subplots()
        if results[0].baseline:
            axes.axvline(50, color="0.6", linewidth=0.8)
        ends = [each.low for each in results], [each.high for each in results]
        axes.hlines(places, *ends, color="0.25", linewidth=1.5)
        axes.scatter([each.value for each in results], places, 16, "0.25", clip_on=False, zorder=3)
        axes.set_yticks(places, names)
        axes.set(xlim=axis, ylim=(len(names) - 0.5, -0.5))
        axes.locator_params("x", nbins=4, integer=True, steps=[1, 2.5, 10])
        axes.grid()
        figure.suptitle(title, fontsize=9)
        figure.supxlabel(fill(f"{basis}. 95% intervals.", 58), fontsize=7.5)
        return Chart.of(figure)


def _write_exhibits(out: Path, sections: list[Section], basis: str) -> None:
    latex = partial(render, "tables.tex", basis=basis)
    write_atomically(out / "tables/all.tex", latex(sections=sections, document=True))
    for each in sections:
        write_atomically(out / f"tables/{each.name}.tex", latex(sections=[each], document=False))
        if each.chart:
            write_atomically(out / f"figures/{each.name}.pdf", each.chart.pdf)
            write_atomically(out / f"figures/{each.name}.svg", each.chart.svg)


def _write_csv(
    out: Path, results: list[Result], sittings: list[Sitting], marks: dict[str, bool]
) -> None:
    rows = [
        [*each[:5], *("" if isnan(x) else f"{x:.6g}" for x in each[5:]), *marks.values()]
        for each in results
    ]
    write_csv(out / "results.csv", [*Result._fields, *marks], rows)
    counted = [each for each in sittings if not each.left_out]
    rows = [[s.file, s.number, *rating, *marks.values()] for s in counted for rating in s.ratings]
    write_csv(out / "ratings.csv", ["listener", "number", *Rating._fields, *marks], rows)
    rows = [[s.file, s.number, s.missed, s.simulated, s.left_out] for s in sittings]
    header = "listener", "number", "checks_missed", "simulated", "left_out"
    write_csv(out / "listeners.csv", header, rows)
