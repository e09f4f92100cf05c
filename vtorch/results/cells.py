"""Reading a study's folder, or a sweep's folder of runs, as the cells of tables."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any

from vtorch.errors import DataError
from vtorch.evaluate.measures import Measure
from vtorch.results.design import MATCHES, ROW, as_typed, describe
from vtorch.results.store import MANIFEST, PENDING, Result, Store, key_of, read_manifest, stores_in
from vtorch.settings.code import code_digest
from vtorch.settings.config import dotted
from vtorch.tasks import Task, task_named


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
    settings: dict[str, Any]  # dotted; in a sweep, with what identifies the data and the code
    study: str = ""  # its name; none in a sweep
    only_table: bool = False  # of its study, so that its name can leave the table out
    results: dict[int, list[Result]] = field(default_factory=dict)  # finished seeds: each fold's
    missing: dict[int, str] = field(default_factory=dict)  # other seeds: PENDING or "failed: ..."

    @property
    def task(self) -> type[Task]:
        return task_named(self.settings.get("task", "voice"))  # 0.1.0 had no other

    @property
    def measure(self) -> Measure:
        return self.task.measure

    @property
    def direction(self) -> str:
        return self.task.direction(self.source, self.target)

    @property
    def heading(self) -> str:
        return self.direction + (" (synthetic)" if self.synthetic else "")

    @property
    def basis(self) -> str:
        """What its figures are measured on. Only figures on the same basis are comparable."""
        khz = self.settings["rate"] / 1000
        return self.measure.basis.format(analysis=self.settings["analysis"], khz=khz)

    @property
    def setup(self) -> tuple[str, str]:
        """Equal for cells that can be ranked against each other."""
        return self.direction, self.basis

    @property
    def name(self) -> str:
        place = f"table {self.table}" if self.table.isdigit() else self.table
        return describe(self.labels) + (f" ({place})" if place and not self.only_table else "")

    @property
    def first(self) -> Result:
        """Of the first finished seed and fold, which is the one that has a sample."""
        return next(iter(self.results.values()))[0]

    @cached_property
    def scores(self) -> dict[int, Any]:
        """Each finished seed's score, of its task's kind, pooled over the folds."""
        pooled = {}
        for seed, folds in self.results.items():
            sentences: Any = tuple(s for result in folds for s in result.score.sentences)
            pooled[seed] = replace(folds[0].score, sentences=sentences)
        return pooled

    @property
    def labelled(self) -> bool:
        """Whether it has scores by phone."""
        sentences = (each for score in self.scores.values() for each in score.sentences)
        return any(getattr(each, "phones", None) for each in sentences)

    @property
    def seeds(self) -> list[int]:
        return sorted([*self.results, *self.missing])

    @property
    def baseline(self) -> float:
        return self.mean(self.measure.baseline)

    @property
    def beats_baseline(self) -> bool:
        return self.mean() < self.baseline

    @property
    def settings_in_use(self) -> dict[str, Any]:
        """Less those of parts that were not chosen. Results up to 0.2.0 don't list them."""
        if listed := self.first.metrics.get("settings_in_use"):
            return listed
        old = self.settings
        used = {*old["mapper"].split("_"), old["synthesis"], "align", "f0", "room"}
        used |= {"encoder"} if old.get("encoder.name") else set()
        used |= {"cleanup"} if old["feature"] != "mcep" else set()
        return {k: v for k, v in old.items() if "." not in k or k.partition(".")[0] in used}

    def fold_scores(self, seeds: Iterable[int]) -> list[list[Any]]:
        return [[result.score for result in self.results[seed]] for seed in seeds]

    def mean(self, figure: str | None = None) -> float:
        """A figure of the scores, by default the one that ranks them, over the finished seeds."""
        return fmean(getattr(s, figure or self.measure.figure) for s in self.scores.values())


@dataclass
class Experiment:
    """A study or a sweep, finished or not."""

    folder: Path
    title: str
    cells: list[Cell]
    folds: int | None = None
    trained: int | None = None  # utterances for each model, where all have about as many
    notes: list[str] = field(default_factory=list)
    leave_speaker_out: bool = False
    unscored: dict[str, str] = field(default_factory=dict)  # a sweep's folders with no score: why
    outdated: list[str] = field(default_factory=list)  # a sweep's folders from other code

    @property
    def finished(self) -> list[Cell]:
        return [cell for cell in self.cells if cell.results]

    @property
    def results(self) -> list[Result]:
        return [each for cell in self.cells for folds in cell.results.values() for each in folds]

    @property
    def from_other_code(self) -> bool:
        """Whether any figure was made by other code or libraries than are installed."""
        return any(result.metrics["code"]["vtorch"] != code_digest() for result in self.results)


def group_by[T, K: Hashable](items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    """Items by key, in order of first appearance."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def lowest(cells: Iterable[Cell]) -> Cell:
    return min(cells, key=Cell.mean)


def read_experiment(folder: Path) -> Experiment:
    if not folder.is_dir():
        raise DataError(f"{folder}: no such folder. Give the out= of a study, a sweep or evaluate.")
    return _read_study(folder) if (folder / MANIFEST).exists() else _read_sweep(folder)


def _read_study(folder: Path) -> Experiment:
    study, cells = read_manifest(folder), []
    shared = {key: study[key] for key in ("study", "corpus", "synthetic")}
    shared["only_table"] = len({entry["table"] for entry in study["cells"]} - {MATCHES}) == 1
    for entry in study["cells"]:
        keys = entry.pop("keys")
        del entry["settings"]["seed"]
        cells.append(cell := Cell(**entry, **shared))
        for seed, folds in keys.items():
            found = [Store(folder, key).read() for key in folds]
            if statuses := [each for each in found if isinstance(each, str)]:
                cell.missing[int(seed)] = min(statuses, key=lambda status: status == PENDING)
            else:
                cell.results[int(seed)] = [each for each in found if isinstance(each, Result)]
    design = {key: study[key] for key in ("title", "folds", "trained", "notes")}
    design["leave_speaker_out"] = study.get("leave_speaker_out", False)
    return Experiment(folder, cells=cells, **design)


def _read_sweep(folder: Path) -> Experiment:
    sweep = Experiment(folder, f"Runs in {folder.resolve().name}", [])
    cells: dict[str, Cell] = {}
    for name, store in stores_in(folder).items():
        result = store.read()
        if store.outdated():
            sweep.outdated.append(name)
        elif isinstance(result, str):
            sweep.unscored[name] = result
        elif not result.score.sentences:
            sweep.unscored[name] = (
                f"not scored: {result.metrics.get('unscored') or 'no sentences were held out'}"
            )
        else:
            corpus, settings = result.metrics["corpus"], dotted(result.metrics["settings"])
            settings |= {f"corpus.{k}": corpus[k] for k in ("name", "train", "test", "digest")}
            settings |= {f"{part}.code": code[:8] for part, code in result.metrics["code"].items()}
            seed, speakers = settings.pop("seed"), (corpus["source"], corpus["target"])
            cell = Cell("", "", {}, *speakers, corpus["name"], corpus["synthetic"], settings)
            key = key_of(settings, speakers)
            if key in cells and seed in cells[key].results:  # run twice, say on two devices
                key, cell.labels = name, {"folder": name}
            cells.setdefault(key, cell).results[seed] = [result]
    if not (cells or sweep.unscored or sweep.outdated):
        raise DataError(f"{folder}: holds no runs. Give the out= of a study, a sweep or evaluate.")
    sweep.cells = _labelled(list(cells.values()))
    return sweep


def _labelled(cells: list[Cell]) -> list[Cell]:
    """A sweep's cells in order, labelled with the settings that vary."""

    def varies(key: str) -> bool:
        # Leave out a setting that varies only because the method or the data does.
        data = key.startswith("corpus.")
        fixed = [] if data or key == "method" or key.endswith(".code") else ["method"]
        if key == "corpus.digest":
            fixed = ["corpus.name", "corpus.train", "corpus.test"]
        known = (cell for cell in cells if key in cell.settings)
        peers = group_by(
            known, lambda c: (c.measure, data and c.direction, *map(c.settings.get, fixed))
        )
        return any(len({as_typed(c.settings[key]) for c in p}) > 1 for p in peers.values())

    def order(value: Any) -> tuple[bool, bool, Any]:
        number = isinstance(value, int | float)
        return value not in ("mcep", None), number, value if number else as_typed(value)

    usual = "feature" if all(cell.task.compares_features for cell in cells) else "mapper"
    known = dict.fromkeys(["gmm.M", *(key for cell in cells for key in cell.settings)])
    keys = sorted(filter(varies, known), key=lambda key: key == "feature") or [usual]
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
