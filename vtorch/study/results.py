"""Reading a study's folder, or a sweep's folder of runs, as the cells of tables."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any, TypeVar

from vtorch.errors import DataError
from vtorch.evaluate.score import Score
from vtorch.study.settings import ROW, as_typed, describe, dotted
from vtorch.study.store import (
    MANIFEST,
    ROLES,
    Run,
    failure_path,
    key_of,
    read_cause,
    read_json,
    read_manifest,
    read_run,
    score_from,
)

PENDING = "not finished"
T = TypeVar("T")
K = TypeVar("K", bound=Hashable)


@dataclass(eq=False)
class Cell:
    """One entry of a table: the same settings and direction, for each seed."""

    table: str
    condition: str
    labels: dict[str, str]  # the first names the row, the others the column
    source: str
    target: str
    corpus: str
    synthetic: bool
    settings: dict[str, Any]  # dotted; in a sweep, with what identifies the data
    study: str = ""  # its name; none in a sweep
    runs: dict[int, list[Run]] = field(default_factory=dict)  # finished seeds: a run for each fold
    missing: dict[int, str] = field(default_factory=dict)  # other seeds: PENDING or "failed: ..."

    @property
    def direction(self) -> str:
        return f"{self.source} to {self.target}"

    @property
    def measure(self) -> str:
        """Two MCDs can be set side by side only if this is the same."""
        return f"{self.settings['analysis']} analysis at {self.settings['rate'] / 1000:g} kHz"

    @property
    def name(self) -> str:
        place = f"table {self.table}" if self.table.isdigit() else self.table
        return describe(self.labels) + (f" ({place})" if place else "")

    @cached_property
    def scores(self) -> dict[int, Score]:
        """Each finished seed's score, pooled over the folds."""
        return {
            seed: Score(tuple(s for run in runs for s in run.score.sentences), runs[0].score.recipe)
            for seed, runs in self.runs.items()
        }

    def mean(self, figure: str = "mcd") -> float:
        """One of `Score`'s figures in dB, averaged over the finished seeds."""
        return fmean(getattr(score, figure) for score in self.scores.values())


@dataclass
class Results:
    folder: Path
    title: str
    cells: list[Cell]
    folds: int | None = None
    trained: int | None = None  # utterances for each model, where all have about as many
    notes: list[str] = field(default_factory=list)
    unscored: dict[str, str] = field(default_factory=dict)  # a sweep's folders with no score: why

    @property
    def finished(self) -> list[Cell]:
        return [cell for cell in self.cells if cell.runs]


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    """Items by key, in order of first appearance."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def read_results(folder: Path) -> Results:
    if not folder.is_dir():
        raise DataError(f"{folder}: no such folder. Give the folder of a study or a sweep.")
    return _read_study(folder) if (folder / MANIFEST).exists() else _read_sweep(folder)


def _read_study(folder: Path) -> Results:
    study = read_manifest(folder)
    cells = []
    for entry in study["cells"]:
        keys = entry.pop("keys")
        del entry["settings"]["seed"]
        shared = {key: study[key] for key in ("study", "corpus", "synthetic")}
        cells.append(cell := Cell(**entry, **shared))
        for seed, folds in keys.items():
            runs = [run for key in folds if (run := read_run(folder, key))]
            failures = [path for key in folds if (path := failure_path(folder, key)).exists()]
            if len(runs) == len(folds):
                cell.runs[int(seed)] = runs
            else:
                cell.missing[int(seed)] = (
                    f"failed: {read_cause(failures[0])}" if failures else PENDING
                )
    return Results(folder, study["title"], cells, study["folds"], study["trained"], study["notes"])


def _read_sweep(folder: Path) -> Results:
    results = Results(folder, f"Runs in {folder.resolve().name}", [])
    marks = ("metrics.json", "failure.txt", "config.yaml", "train.log", ".hydra")
    places = {path.parent for mark in marks for path in folder.rglob(mark)}
    cells: dict[str, Cell] = {}
    for place in sorted(places):
        name = place.relative_to(folder).as_posix()
        if any(part.startswith(".") for part in place.relative_to(folder).parts):
            continue  # Hydra's own files, or a run that is being written
        try:
            cell, seed, run = _read_run_folder(place, folder)
        except DataError as error:
            results.unscored[name] = str(error)
            continue
        key = key_of(cell.settings, cell.direction)
        if key in cells and seed in cells[key].runs:  # run twice, say on two devices: show both
            key, cell.labels = name, {"folder": name}
        cells.setdefault(key, cell).runs[seed] = [run]
    if not cells and not results.unscored:
        raise DataError(f"{folder}: holds no runs. Give the folder of a study or a sweep.")
    results.cells = _labelled(list(cells.values()))
    return results


def _read_run_folder(place: Path, root: Path) -> tuple[Cell, int, Run]:
    """A scored run as a cell of its own, or DataError with its status."""
    if not (place / "metrics.json").exists():
        failure = place / "failure.txt"
        raise DataError(f"failed: {read_cause(failure)}" if failure.exists() else PENDING)
    metrics = read_json(place / "metrics.json")
    try:
        if metrics["mcd"] is None:
            raise DataError("not scored: no sentences were held out")
        corpus, settings, score = (
            metrics["corpus"],
            dotted(metrics["settings"]),
            score_from(metrics),
        )
        settings |= {f"corpus.{key}": corpus[key] for key in ("name", "train", "test", "digest")}
        seed, left_out = settings.pop("seed"), metrics["left_out"]
        speakers = corpus["source"], corpus["target"]
        cell = Cell("", "", {}, *speakers, corpus["name"], corpus["synthetic"], settings)
    except (KeyError, TypeError) as error:
        raise DataError("not scored: its metrics.json is not a vtorch run's") from error
    for sentence in score.sentences:
        files = {role: place / "samples" / f"{sentence.name}.{role}.wav" for role in ROLES}
        if all(path.exists() for path in files.values()):
            sample = {role: path.relative_to(root).as_posix() for role, path in files.items()}
            return cell, seed, Run(score, left_out, sample | {"name": sentence.name})
    return cell, seed, Run(score, left_out, {})


def _labelled(cells: list[Cell]) -> list[Cell]:
    """A sweep's cells in order, labelled with the settings that vary."""

    def varies(key: str) -> bool:
        # What merely follows from the method, or from the choice of data, says nothing new.
        data = key.startswith("corpus.")
        fixed = [] if data or key == "method" else ["method"]
        if key == "corpus.digest":
            fixed = ["corpus.name", "corpus.train", "corpus.test"]
        peers = grouped(cells, lambda c: (data and c.direction, *(c.settings[k] for k in fixed)))
        return any(len({as_typed(c.settings.get(key)) for c in p}) > 1 for p in peers.values())

    def order(value: Any) -> tuple[bool, bool, Any]:
        number = isinstance(value, int | float)
        return value not in ("mcep", None), number, value if number else as_typed(value)

    known = dict.fromkeys(["gmm.M", *(key for cell in cells for key in cell.settings)])
    keys = sorted(filter(varies, known), key=lambda key: key == "feature") or ["feature"]
    # A table has room for one setting across; any others are spelled out in the rows.
    for cell in cells:
        labels = {key: as_typed(cell.settings.get(key)) for key in keys} | cell.labels
        if "corpus.digest" in labels:
            labels["corpus.digest"] = labels["corpus.digest"][:8]
        if len(labels) > 2:
            across = {keys[-1]: labels.pop(keys[-1])}
            labels = {ROW: describe(labels)} | across
        cell.labels = labels
    return sorted(cells, key=lambda cell: [order(cell.settings.get(key)) for key in keys])
