"""Writing `results.csv` and `report.html` for a study or a sweep."""

from pathlib import Path

from vtorch.files.atomic import write_atomically
from vtorch.files.tables import write_csv
from vtorch.study.figures import LONGEST_CLIP_S, chart, samples
from vtorch.study.findings import Comparison, Findings, find
from vtorch.study.results import PENDING, Cell, Results, grouped, read_results
from vtorch.study.settings import as_typed, describe
from vtorch.study.tables import Table, aligned, csv_table, entry, lay_out, published

MOST_PRINTED = 20  # differences or problems; the page has them all


def write_report(folder: Path) -> str:
    """Write both files in `folder`, finished or not. Return the tables and the answer as text."""
    results = read_results(Path(folder))
    findings = find(results)
    tables = lay_out(results)
    write_csv(results.folder / "results.csv", *csv_table(results, findings))
    write_atomically(results.folder / "report.html", _page(results, findings, tables))
    return _text(results, findings, tables)


def _problems(results: Results, findings: Findings) -> list[str]:
    """Everything that has no figure or no comparison, one line each; pending runs are counted."""
    statuses = list(results.unscored.items()) + [
        (f"{cell.name}, {cell.direction}, seed {seed}", status)
        for cell in results.cells
        for seed, status in cell.missing.items()
    ]
    statuses += [
        (f"{cell.name}, {cell.direction}", f"not compared. {reason}")
        for cell, reason in findings.not_compared.items()
    ]
    pending = sum(status == PENDING for _, status in statuses)
    lines = [f"{name}: {status}" for name, status in statuses if status != PENDING]
    return [f"Runs not finished: {pending}"] * bool(pending) + lines


def _text(results: Results, findings: Findings, tables: list[Table]) -> str:
    parts = ["Held-out MCD in dB, as mean (std) over frames.", *map(str, tables)] if tables else []
    if 0 < len(findings.comparisons) <= MOST_PRINTED:
        lines = [
            [cell.name, cell.direction, f"{c.difference.db:+.3f}", _interval_text(c), c.verdict]
            for cell, c in findings.comparisons.items()
        ]
        parts.append(f"EMA minus its MCEP-only match (dB, 95% interval)\n{aligned(lines)}")
    if problems := _problems(results, findings):
        more = len(problems) - MOST_PRINTED
        parts.append("\n".join(problems[:MOST_PRINTED] + [f"... and {more} more"] * (more > 0)))
    return "\n\n".join([*parts, " ".join([findings.answer, *findings.caveats])])


def _interval_text(comparison: Comparison) -> str:
    interval = comparison.difference.interval()
    return "{:+.3f} to {:+.3f}".format(*interval) if interval else ""


def _reach(comparisons: list[Comparison]) -> float:
    """The dB either side of zero that the drawn intervals share; the widest may run off it."""
    ends = [end for c in comparisons for end in c.difference.interval() or [c.difference.db]]
    return round(1.15 * max(map(abs, ends), default=0) + 0.005, 2) or 0.01


def _shared_settings(results: Results) -> dict[str, str]:
    first = results.cells[0].settings if results.cells else {}
    return {
        key: as_typed(value)
        for key, value in first.items()
        if all(cell.settings.get(key) == value for cell in results.cells)
    }


def _facts(results: Results) -> list[str]:
    """The data and the design, a few words each."""
    scores = [score for cell in results.finished for score in cell.scores.values()]
    facts = list(
        dict.fromkeys(f"corpus {c.corpus}{' (synthetic)' * c.synthetic}" for c in results.cells)
    )
    if results.trained:
        facts.append(f"{results.trained} training utterances")
    sizes = {(len(s.sentences), len({sentence.group for sentence in s.sentences})) for s in scores}
    facts += [f"{tested} test utterances in {groups} groups" for tested, groups in sorted(sizes)]
    if results.folds:
        facts.append(f"{results.folds}-fold cross-validation")
    seeds = sorted({seed for cell in results.cells for seed in (*cell.runs, *cell.missing)})
    return facts + [f"seed{'s' * (len(seeds) > 1)} {', '.join(map(str, seeds))}"] * bool(seeds)


def _unconverted(cells: list[Cell]) -> str:
    """The MCD before conversion, or its range where cells scored different frames."""
    figures = [cell.mean("mcd_unconverted") for cell in cells]
    return " to ".join(dict.fromkeys(f"{end(figures):.2f}" for end in (min, max)))


def _notes(results: Results) -> list[str]:
    runs = [run for cell in results.cells for folds in cell.runs.values() for run in folds]
    left_out = {name: reason for run in runs for name, reason in run.left_out.items()}
    return results.notes + [
        f"Left out of training: {name}. {why}" for name, why in left_out.items()
    ]


def _page(results: Results, findings: Findings, tables: list[Table]) -> str:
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
    scores = [score for cell in results.finished for score in cell.scores.values()]
    before = grouped(results.finished, lambda cell: f"{cell.direction}, {cell.measure}")
    return environment.get_template("report.html.jinja").render(
        results=results,
        findings=findings,
        facts=_facts(results),
        problems=_problems(results, findings),
        tables=[(table, chart(table, findings)) for table in tables],
        unconverted={name: _unconverted(cells) for name, cells in before.items()},
        reach=_reach(list(findings.comparisons.values())),
        samples=samples(results, findings),
        notes=_notes(results),
        clip_s=LONGEST_CLIP_S,
        recipes=dict.fromkeys(score.recipe for score in scores),
        settings=_shared_settings(results),
    )
