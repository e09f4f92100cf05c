"""Writing the report of a study or a sweep: its page, its CSV files and its exhibits."""

from pathlib import Path
from typing import Any

from vtorch.corpus.names import some_of
from vtorch.files.atomic import write_atomically
from vtorch.files.tables import write_csv
from vtorch.reports import about
from vtorch.reports.breakdown import Breakdown, break_down, chosen, phones_csv
from vtorch.reports.exhibits import (
    Exhibit,
    difference_exhibits,
    mcd_exhibits,
    phone_exhibits,
    write_exhibits,
)
from vtorch.reports.findings import Comparison, Findings, find, lowest
from vtorch.reports.samples import LONGEST_CLIP_S, samples
from vtorch.reports.tables import (
    Table,
    aligned,
    csv_table,
    entry,
    interval_text,
    lay_out,
    published,
)
from vtorch.results.cells import Cell, Experiment, group_by, read_experiment
from vtorch.results.design import as_typed, describe
from vtorch.results.store import PENDING, PHONES

MOST_PRINTED = 20  # differences or problems; the page has them all


def write_report(folder: Path, causes: bool = True) -> str:
    """Write the files in `folder`, finished or not. Return the tables and the answer as text.

    Without `causes`, the text only counts the runs that failed.
    """
    experiment = read_experiment(folder := Path(folder))
    findings, tables = find(experiment), lay_out(experiment)
    write_csv(folder / "results.csv", *csv_table(experiment, findings))
    if breakdowns := break_down(experiment, findings):
        write_csv(folder / PHONES, *phones_csv(breakdowns))
    else:
        (folder / PHONES).unlink(missing_ok=True)
    shown = chosen(breakdowns)
    mcd, phones = mcd_exhibits(tables, findings), phone_exhibits(shown)
    parts = list(zip(tables, mcd, strict=True)), list(zip(shown, phones, strict=True))
    write_atomically(folder / "report.html", _page(experiment, findings, *parts))
    write_exhibits(folder, [*mcd, *difference_exhibits(findings), *phones])
    return _text(experiment, findings, tables, shown, causes)


def _problems(experiment: Experiment, findings: Findings, causes: bool = True) -> list[str]:
    """Everything that has no figure or no comparison, a line for each cause."""
    statuses = list(experiment.unscored.items()) + [
        (f"{cell.name}, {cell.direction}, seed {seed}", status)
        for cell in experiment.cells
        for seed, status in cell.missing.items()
    ]
    statuses += [
        (f"{cell.name}, {cell.direction}", f"not compared. {reason}")
        for cell, reason in findings.not_compared.items()
    ]
    alike = group_by(statuses, lambda each: each[1])
    counts = {"not finished": len(alike.pop(PENDING, []))}
    if not causes:
        counts["failed"] = sum(len(alike.pop(s)) for s in list(alike) if s.startswith("failed"))
    lines = [f"Runs {kind}: {count}" for kind, count in counts.items() if count]
    lines += [f"{some_of([name for name, _ in own], 1)}: {why}" for why, own in alike.items()]
    if experiment.outdated:
        names = some_of(experiment.outdated, 3)
        lines.append(f"Not shown, since the sweep has been started with other code: {names}")
    return lines


def _text(
    experiment: Experiment,
    findings: Findings,
    tables: list[Table],
    breakdowns: list[Breakdown],
    causes: bool,
) -> str:
    captions = group_by(tables, lambda table: table.ranked_by.caption)
    parts = [str(part) for caption, own in captions.items() for part in (caption, *own)]
    if 0 < len(findings.comparisons) <= MOST_PRINTED:
        lines = [
            [cell.name, cell.direction, f"{d.db:+.3f}", interval_text(d), comparison.verdict]
            for cell, comparison in findings.comparisons.items()
            for d in [comparison.difference]
        ]
        subject = findings.subject[0].upper() + findings.subject[1:]
        parts.append(f"{subject} minus its MCEP-only match (dB, 95% interval)\n{aligned(lines)}")
    if answers := [[b.cell.name, b.cell.direction, b.answer] for b in breakdowns if b.family]:
        parts.append(f"By phone, for each feature's lowest MCD\n{aligned(answers)}")
    for listed in filter(None, [_problems(experiment, findings, causes), _notes(experiment)]):
        if len(listed) > MOST_PRINTED:
            listed[MOST_PRINTED:] = [f"... and {len(listed) - MOST_PRINTED} more"]
        parts.append("\n".join(listed))
    return "\n\n".join([*parts, " ".join([findings.answer, *findings.caveats])])


def _reach(comparisons: list[Comparison]) -> float:
    """The dB either side of zero that the drawn intervals share; the widest may run off it."""
    ends = [end for c in comparisons for end in c.difference.interval() or [c.difference.db]]
    return round(1.15 * max(map(abs, ends), default=0) + 0.005, 2) or 0.01


def _baseline(cells: list[Cell]) -> str:
    """Such as the MCD before conversion, or its range where cells scored different frames."""
    figures = [cell.mean(cell.ranked_by.baseline) for cell in cells]
    return " to ".join(dict.fromkeys(f"{end(figures):.2f}" for end in (min, max)))


def _coordinates(experiment: Experiment) -> dict[str, list[list[str]]]:
    """For each speaker's best prediction of EMA, a table of its first seed."""
    cells = (cell for cell in experiment.finished if cell.task == "speech_to_ema")
    bests = map(lowest, group_by(cells, lambda cell: cell.direction).values())
    return {f"{c.heading}: {c.name}": next(iter(c.scores.values())).lines for c in bests}


def _notes(experiment: Experiment) -> list[str]:
    runs = [result.metrics for result in experiment.results]
    lines = [line for run in runs for line in remarks(run)]
    if not experiment.cells or not experiment.cells[0].study:  # a study has them in its own notes
        lines += [note for run in runs for note in run["corpus"].get("notes", [])]
    return list(dict.fromkeys(lines))


def remarks(metrics: dict[str, Any]) -> list[str]:
    """What a run left out, and what else it noted."""
    sets = {"training": metrics["left_out"], "the test set": metrics["left_out_of_test"]}
    lines = [f"Left out of {s}: {name}. {why}" for s in sets for name, why in sets[s].items()]
    return lines + metrics["notes"]


def _page(
    experiment: Experiment,
    findings: Findings,
    tables: list[tuple[Table, Exhibit]],
    breakdowns: list[tuple[Breakdown, Exhibit]],
) -> str:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        entry=entry, published=published, describe=describe, interval=interval_text
    )
    typed = [{f"{k}={as_typed(v)}" for k, v in cell.settings.items()} for cell in experiment.cells]
    before = group_by(experiment.finished, lambda cell: f"{cell.direction}, {cell.measure}")
    return environment.get_template("report.html.jinja").render(
        experiment=experiment,
        findings=findings,
        facts=about.facts(experiment),
        speakers=about.speakers(experiment),
        features=about.features(experiment),
        provenance=about.provenance(experiment),
        problems=_problems(experiment, findings),
        tables=tables,
        breakdowns=breakdowns,
        measures=group_by((cell.ranked_by for cell in experiment.cells), lambda m: m.title),
        baselines=[
            f"{by.baseline_name.capitalize()}: {_baseline(cells)} {by.unit} ({name})."
            for name, cells in before.items()
            for by in [cells[0].ranked_by]
        ],
        coordinates=_coordinates(experiment),
        reach=_reach(list(findings.comparisons.values())),
        samples=samples(experiment, findings),
        notes=experiment.notes + _notes(experiment),
        clip_s=LONGEST_CLIP_S,
        recipes=dict.fromkeys(result.score.recipe for result in experiment.results),
        settings=sorted(set.intersection(*typed)) if typed else [],
    )
