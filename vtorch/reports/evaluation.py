"""The report of `vtorch evaluate`'s folder, or of one that holds several, each for a pair."""

from pathlib import Path

from vtorch.files.atomic import write_atomically
from vtorch.files.tables import read_rows
from vtorch.reports.exhibits import write_exhibits
from vtorch.reports.judged import Judged
from vtorch.reports.rendering import render
from vtorch.reports.tables import aligned
from vtorch.results.observations import of_evaluations


def write_evaluation_report(folder: Path, records: list[Path]) -> str:
    """Write the page, the CSV files and the LaTeX tables, and return the tables as text."""
    (judged := Judged(*of_evaluations(records))).write(folder)
    write_exhibits(folder, {"judges": judged.tables}, None)
    files = [file for record in records for file in record.parent.glob("systems.csv")]
    others = {file.parent.resolve().name: read_rows(file) for file in files}
    page = render("evaluation.html", title=folder.resolve().name, judged=judged, others=others)
    write_atomically(folder / "report.html", page)
    return str(judged) or "\n\n".join(f"{name}\n{aligned(rows)}" for name, rows in others.items())
