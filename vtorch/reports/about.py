"""What a report's reader must know of the data, the design and the features."""

import time
from importlib.metadata import version

from vtorch.results.cells import Experiment
from vtorch.settings.config import CONF, entries

PAPER = "(Toth & Black 2007,"


def facts(experiment: Experiment) -> list[str]:
    """The data and the design, a few words each."""
    scores = [score for cell in experiment.finished for score in cell.scores.values()]
    corpora = dict.fromkeys((cell.corpus, cell.synthetic) for cell in experiment.cells)
    found = [f"corpus {name}{' (synthetic)' if synthetic else ''}" for name, synthetic in corpora]
    if experiment.trained:
        found.append(f"{experiment.trained} training utterances")
    sizes = {(len(s.sentences), len({sentence.group for sentence in s.sentences})) for s in scores}
    found += [f"{tested} test utterances in {groups} groups" for tested, groups in sorted(sizes)]
    if experiment.folds:
        found.append(f"{experiment.folds}-fold cross-validation")
    seeds = sorted({seed for cell in experiment.cells for seed in (*cell.results, *cell.missing)})
    if seeds:
        found.append(f"seed{'s' if len(seeds) > 1 else ''} {', '.join(map(str, seeds))}")
    return found


def speakers(experiment: Experiment) -> list[str]:
    """A line for each, as far as the runs recorded them."""
    lines = []
    for corpus in (result.metrics.get("corpus", {}) for result in experiment.results):
        for name, sensors in corpus.get("sensors", {}).items():
            ema = f"sensors {', '.join(sensors)}" if sensors else "audio alone"
            lines.append(f"{name} ({corpus['examples'][name]} and so on): {ema}")
    return list(dict.fromkeys(lines))


def features(experiment: Experiment) -> dict[str, str]:
    """A line on each: the comment in its file in `conf/`, or the start of a user's docstring."""
    lines = {}
    for cell in experiment.cells:
        if (name := cell.settings["feature"]) in entries("feature"):
            text = (CONF / "feature" / f"{name}.yaml").read_text("utf-8")
            lines[name] = text.splitlines()[1].removeprefix("# ").replace("(paper,", PAPER)
        elif cell.results:
            text = cell.first.metrics.get("feature") or "A feature from a plugin."
            lines[name] = " ".join(text.partition("\n\n")[0].split())
    return lines


def provenance(experiment: Experiment) -> str:
    """When, and with what, the runs and the report were made."""
    runs = [result.metrics for result in experiment.results]
    report = f"Report written on {time.strftime('%Y-%m-%d')} with vtorch {version('vtorch')}."
    if not runs:
        return report
    versions = " and ".join(sorted({run["versions"]["vtorch"] for run in runs}))
    dates = sorted({run["date"] for run in runs if "date" in run})
    when = f" on {dates[0]}" if dates else ""
    if len(dates) > 1:
        when = f" from {dates[0]} to {dates[-1]}"
    return f"Trained{when} with vtorch {versions}. {report}"
