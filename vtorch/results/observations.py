"""Single files' figures, as judged runs and `vtorch evaluate` store them."""

import json
from collections.abc import Iterator
from os.path import commonprefix
from pathlib import Path
from typing import Any

from vtorch.errors import DataError
from vtorch.evaluate.evaluation_set import matched
from vtorch.files.atomic import write_atomically
from vtorch.judges.scores import RECORDINGS, Observation
from vtorch.results.cells import Experiment
from vtorch.results.store import read_json

EVALUATION = "evaluation.json"
Found = tuple[list[Observation], list[str]]  # and notes


def of_runs(experiment: Experiment) -> Found:
    """Each cell is a system, with its MCD. There are none unless some cell was judged."""
    found, notes = {}, []
    if not any("judged" in result.metrics for result in experiment.results):
        return [], []
    for cell in (cell for cell in experiment.finished if cell.task.makes_speech):
        for seed, result in ((s, each) for s, folds in cell.results.items() for each in folds):
            judged = result.metrics.get("judged", {"files": [], "notes": []})
            own = [Observation(**each) for each in judged["files"]]
            own += distortions("", result.score, f"of features before the vocoder, {cell.basis}")
            for each in own:
                run: Any = {} if each.system in RECORDINGS else {"system": cell.name, "seed": seed}
                each = each._replace(pair=cell.heading, **run)
                # Every run repeats the recordings' figures.
                found[each.pair, each.system, each.seed, each.file, each.model] = each
            notes += [f"{cell.name}, {cell.direction}: {note}" for note in judged["notes"]]
    return list(found.values()), list(dict.fromkeys(notes))


def distortions(system: str, score: Any, recipe: str) -> Iterator[Observation]:
    """From a `Score` or an `AudioScore`."""
    for s in score.sentences:
        failed = getattr(score, "missing", {}).get(s.name, "")
        yield Observation(system, s.name, s.group, "mcd", recipe, s.mcd, s.steps, failed)


def save_evaluation(folder: Path, files: list[Observation], notes: list[str]) -> None:
    record = {"files": [each._asdict() for each in files], "notes": notes}
    write_atomically(folder / EVALUATION, json.dumps(record))


def of_evaluations(files: list[Path]) -> Found:
    """Each is a pair of speakers. Systems and sentences are matched across them by name."""
    found: list[Observation] = []
    notes: list[str] = []
    for file in files:
        try:
            record = read_json(file)
            own = [Observation(**each) for each in record["files"]]
            notes += record["notes"]
        except (KeyError, TypeError) as error:
            raise DataError(f"{file}: is not vtorch evaluate's. Evaluate again.") from error
        names = _short({each.system for each in own}.difference(RECORDINGS)) if files[1:] else {}
        groups = matched({each.group for each in own}, {each.group for each in found})
        for each in own:
            system, group = names.get(each.system, each.system), groups.get(each.group, each.group)
            pair = f"{file.parent.name} ({each.pair})" if files[1:] else each.pair
            found.append(each._replace(system=system, group=group, pair=pair))
    return found, notes


def _short(folders: set[str]) -> dict[str, str]:
    """Without the parts that all share, which name the pair: `out/ann-bob/ours` is `ours`."""
    parts = [Path(folder).parts for folder in folders]
    start, end = (len(commonprefix([each[::step] for each in parts])) for step in (1, -1))  # noqa: RUF071
    kept = ("/".join(each[start : len(each) - end]) or "converted" for each in parts)
    return dict(zip(folders, kept, strict=True))
