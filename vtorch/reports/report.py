"""The report of a study, a sweep or an evaluation: its page, its CSV files and its exhibits."""

import time
from importlib.metadata import version
from pathlib import Path
from typing import Any

from vtorch.files.atomic import write_atomically
from vtorch.files.tables import write_csv
from vtorch.reports.breakdown import best_of, break_down, phones_csv
from vtorch.reports.evaluation import write_evaluation_report
from vtorch.reports.exhibits import write_exhibits
from vtorch.reports.findings import find
from vtorch.reports.judged import Judged
from vtorch.reports.rendering import render
from vtorch.reports.samples import LONGEST_CLIP_S, samples
from vtorch.reports.sensors import SENSORS, by_sensor, sensors_csv
from vtorch.reports.tables import csv_table, lay_out
from vtorch.results.cells import Cell, Experiment, group_by, read_experiment
from vtorch.results.observations import EVALUATION, of_runs
from vtorch.results.store import MANIFEST, PHONES, stores_in
from vtorch.settings.config import CONF, entries


def write_report(folder: Path, causes: bool = True) -> str:
    """Write the files in `folder`, finished or not. Return the tables and the answer as text.

    Without `causes`, the text only counts the runs that failed.
    """
    if (record := (folder := Path(folder)) / EVALUATION).exists():
        return write_evaluation_report(folder, [record])
    records = sorted(folder.glob(f"*/{EVALUATION}"))
    if records and not ((folder / MANIFEST).exists() or stores_in(folder)):
        return write_evaluation_report(folder, records)
    experiment = read_experiment(folder)
    (judged := Judged(*of_runs(experiment))).write(folder)
    findings, tables = find(experiment), lay_out(experiment)
    write_csv(folder / "results.csv", *csv_table(experiment, findings))
    if breakdowns := break_down(experiment, findings):
        write_csv(folder / PHONES, *phones_csv(breakdowns))
    else:
        (folder / PHONES).unlink(missing_ok=True)

    if sensors := by_sensor(experiment) if experiment.leave_speaker_out else []:
        write_csv(folder / SENSORS, *sensors_csv(sensors, experiment.cells[0].synthetic))
    else:
        (folder / SENSORS).unlink(missing_ok=True)

    breakdowns = best_of(breakdowns)
    compared = list(group_by(findings.comparisons.values(), lambda c: c.cell.heading).values())
    parts: dict[str, list] = {"mcd": tables, "differences": compared, "phones": breakdowns}
    parts["judges"] = judged.tables
    shared = {"experiment": experiment, "findings": findings, "tables": tables, "judged": judged}
    shared |= {"breakdowns": breakdowns, "sensors": sensors, "notes": _notes(experiment)}
    page = render(
        "report.html",
        **shared,
        causes=True,
        compared=compared,
        charts=write_exhibits(folder, parts, findings),
        features={cell.settings["feature"]: _about_feature(cell) for cell in experiment.finished},
        samples=samples(experiment),
        clip_s=LONGEST_CLIP_S,
        today=time.strftime("%Y-%m-%d"),
        version=version("vtorch"),
    )
    write_atomically(folder / "report.html", page)
    return render("summary.txt", **shared, causes=causes).strip()


def remarks(metrics: dict[str, Any]) -> list[str]:
    """What a run left out, and its other notes."""
    sets = {"training": metrics["left_out"], "the test set": metrics["left_out_of_test"]}
    lines = [f"Left out of {s}: {name}. {why}" for s in sets for name, why in sets[s].items()]
    return lines + metrics["notes"]


def _notes(experiment: Experiment) -> list[str]:
    runs = [result.metrics for result in experiment.results]
    lines = [line for run in runs for line in remarks(run)]
    lines += [note for run in runs for note in run.get("corpus", {}).get("notes", [])]
    return list(dict.fromkeys(lines + experiment.notes))


def _about_feature(cell: Cell) -> str:
    """The comment in the feature's file in `conf/`, or the start of a user's docstring."""
    if (name := cell.settings["feature"]) in entries("feature"):
        comment = (CONF / "feature" / f"{name}.yaml").read_text("utf-8").splitlines()[1]
        return comment.removeprefix("# ").replace("(paper,", "(Toth & Black 2007,")
    text = cell.first.metrics.get("feature") or "A feature from a plugin."
    return " ".join(text.partition("\n\n")[0].split())
