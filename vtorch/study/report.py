"""Writing `results.csv` and `report.html` for a study or a sweep."""

from pathlib import Path
from typing import Any

from vtorch.corpus.names import some_of
from vtorch.files.atomic import write_atomically
from vtorch.files.tables import write_csv
from vtorch.study.figures import LONGEST_CLIP_S, chart, samples
from vtorch.study.findings import Comparison, Findings, find
from vtorch.study.results import Cell, Experiment, group_by, read_experiment
from vtorch.study.settings import as_typed, describe
from vtorch.study.store import PENDING
from vtorch.study.tables import Table, aligned, csv_table, entry, lay_out, published

MOST_PRINTED = 20  # differences or problems; the page has them all


def write_report(folder: Path) -> str:
    """Write both files in `folder`, finished or not. Return the tables and the answer as text."""
    experiment = read_experiment(Path(folder))
    findings = find(experiment)
    tables = lay_out(experiment)
    write_csv(experiment.folder / "results.csv", *csv_table(experiment, findings))
    write_atomically(experiment.folder / "report.html", _page(experiment, findings, tables))
    return _text(experiment, findings, tables)


def _problems(experiment: Experiment, findings: Findings) -> list[str]:
    """Everything that has no figure or no comparison, one line each; pending runs are counted."""
    statuses = list(experiment.unscored.items()) + [
        (f"{cell.name}, {cell.direction}, seed {seed}", status)
        for cell in experiment.cells
        for seed, status in cell.missing.items()
    ]
    statuses += [
        (f"{cell.name}, {cell.direction}", f"not compared. {reason}")
        for cell, reason in findings.not_compared.items()
    ]
    pending = sum(status == PENDING for _, status in statuses)
    lines = [f"{name}: {status}" for name, status in statuses if status != PENDING]
    if experiment.outdated:
        names = some_of(experiment.outdated, 3)
        lines.append(f"Not shown, since the sweep has been started with other code: {names}")
    return [f"Runs not finished: {pending}", *lines] if pending else lines


def _text(experiment: Experiment, findings: Findings, tables: list[Table]) -> str:
    parts = ["Held-out MCD in dB, as mean (std) over frames.", *map(str, tables)] if tables else []
    if 0 < len(findings.comparisons) <= MOST_PRINTED:
        lines = [
            [cell.name, cell.direction, f"{c.difference.db:+.3f}", _interval_text(c), c.verdict]
            for cell, c in findings.comparisons.items()
        ]
        subject = findings.subject[0].upper() + findings.subject[1:]
        parts.append(f"{subject} minus its MCEP-only match (dB, 95% interval)\n{aligned(lines)}")
    for listed in filter(None, [_problems(experiment, findings), _notes(experiment)]):
        if len(listed) > MOST_PRINTED:
            listed[MOST_PRINTED:] = [f"... and {len(listed) - MOST_PRINTED} more"]
        parts.append("\n".join(listed))
    return "\n\n".join([*parts, " ".join([findings.answer, *findings.caveats])])


def _interval_text(comparison: Comparison) -> str:
    interval = comparison.difference.interval()
    return "{:+.3f} to {:+.3f}".format(*interval) if interval else ""


def _reach(comparisons: list[Comparison]) -> float:
    """The dB either side of zero that the drawn intervals share; the widest may run off it."""
    ends = [end for c in comparisons for end in c.difference.interval() or [c.difference.db]]
    return round(1.15 * max(map(abs, ends), default=0) + 0.005, 2) or 0.01


def _facts(experiment: Experiment) -> list[str]:
    """The data and the design, a few words each."""
    scores = [score for cell in experiment.finished for score in cell.scores.values()]
    corpora = dict.fromkeys((cell.corpus, cell.synthetic) for cell in experiment.cells)
    facts = [f"corpus {name}{' (synthetic)' if synthetic else ''}" for name, synthetic in corpora]
    if experiment.trained:
        facts.append(f"{experiment.trained} training utterances")
    sizes = {(len(s.sentences), len({sentence.group for sentence in s.sentences})) for s in scores}
    facts += [f"{tested} test utterances in {groups} groups" for tested, groups in sorted(sizes)]
    if experiment.folds:
        facts.append(f"{experiment.folds}-fold cross-validation")
    seeds = sorted({seed for cell in experiment.cells for seed in (*cell.results, *cell.missing)})
    if seeds:
        facts.append(f"seed{'s' if len(seeds) > 1 else ''} {', '.join(map(str, seeds))}")
    return facts


def _unconverted(cells: list[Cell]) -> str:
    """The MCD before conversion, or its range where cells scored different frames."""
    figures = [cell.mean("mcd_unconverted") for cell in cells]
    return " to ".join(dict.fromkeys(f"{end(figures):.2f}" for end in (min, max)))


def _notes(experiment: Experiment) -> list[str]:
    lines = (line for result in experiment.results for line in remarks(result.metrics))
    return list(dict.fromkeys(lines))


def remarks(metrics: dict[str, Any]) -> list[str]:
    """What a run left out, and what else it noted."""
    sets = {"training": metrics["left_out"], "the test set": metrics["left_out_of_test"]}
    lines = [f"Left out of {s}: {name}. {why}" for s in sets for name, why in sets[s].items()]
    return lines + metrics["notes"]


def _page(experiment: Experiment, findings: Findings, tables: list[Table]) -> str:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        entry=entry, published=published, describe=describe, interval=_interval_text
    )
    typed = [{f"{k}={as_typed(v)}" for k, v in cell.settings.items()} for cell in experiment.cells]
    before = group_by(experiment.finished, lambda cell: f"{cell.direction}, {cell.measure}")
    return environment.get_template("report.html.jinja").render(
        experiment=experiment,
        findings=findings,
        facts=_facts(experiment),
        problems=_problems(experiment, findings),
        tables=[(table, chart(table, findings)) for table in tables],
        unconverted={name: _unconverted(cells) for name, cells in before.items()},
        reach=_reach(list(findings.comparisons.values())),
        samples=samples(experiment, findings),
        notes=experiment.notes + _notes(experiment),
        clip_s=LONGEST_CLIP_S,
        recipes=dict.fromkeys(result.score.recipe for result in experiment.results),
        settings=sorted(set.intersection(*typed)) if typed else [],
    )
