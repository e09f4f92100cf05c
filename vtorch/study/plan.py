"""From a study to the trainings that it still needs."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from vtorch.corpus import Corpus
from vtorch.errors import DataError, SettingsError
from vtorch.files.atomic import write_atomically
from vtorch.settings import Settings
from vtorch.study.settings import StudySettings, canonical, describe, dotted, variants
from vtorch.study.store import MANIFEST, failure_path, key_of, read_manifest, read_run


@dataclass(frozen=True)
class Job:
    """One training, and the results that its model gives."""

    name: str
    train: Corpus
    test: Corpus
    data: str  # changes whenever either set does
    results: dict[str, Settings]  # by key; they differ in generation and synthesis alone
    sample: bool  # whether to convert a test sentence for the report
    out: Path


def plan_study(
    study: StudySettings, base: Mapping[str, Any], corpus: Corpus, out: Path
) -> list[Job]:
    """Record the study's cells in `out`, and return the jobs that have no result there yet.

    `base` holds nested or dotted changes for every cell. A result is named after its settings and
    data, so results from other settings stay in the folder but are never taken for these.
    """
    out = Path(out).absolute()
    planned = variants(study, base)
    directions = [corpus, corpus.reversed()] if study.directions == "both" else [corpus]
    if any(variant.settings.feature != "mcep" for variant in planned):
        _require_ema(directions)
    names = sorted([corpus.source.name, corpus.target.name])
    _require_own_folder(out, study.name, names)

    cells: list[dict[str, Any]] = []
    jobs: dict[tuple[str, Settings], Job] = {}
    for direction in directions:
        speakers = {"source": direction.source.name, "target": direction.target.name}
        splits = _splits(direction, study.folds)
        for variant in planned:
            keys: dict[int, list[str]] = {seed: [] for seed in study.seeds}
            settings = canonical(variant.settings)
            for fold, (data, train, test) in enumerate(splits):
                for seed in study.seeds:
                    # A seed for each fold keeps the models' luck independent, as intervals assume.
                    own = replace(settings, seed=seed * len(splits) + fold)
                    keys[seed].append(key := key_of(data, own.values()))
                    if read_run(out, key):
                        continue
                    failure_path(out, key).unlink(missing_ok=True)
                    name = (
                        f"table {variant.table} ({describe(variant.labels)}), "
                        f"{' to '.join(speakers.values())}, seed {seed}"
                    ) + (f", fold {fold + 1}" if study.folds else "")
                    sample = (fold, seed) == (0, study.seeds[0])
                    job = Job(name, train, test, data, {}, sample, out)
                    training = replace(own, generation="means", synthesis="mlsa")
                    jobs.setdefault((data, training), job).results[key] = own
            cells.append(
                asdict(variant) | speakers | {"settings": dotted(variant.settings), "keys": keys}
            )

    manifest = {
        "study": study.name,
        "speakers": names,
        "title": study.title or study.name,
        "corpus": corpus.name,
        "synthetic": corpus.synthetic,
        "folds": study.folds,
        "trained": round(sum(len(train.pairs) for _, train, _ in splits) / len(splits)),
        "notes": corpus.notes,
        "cells": cells,
    }
    write_atomically(out / MANIFEST, json.dumps(manifest))
    order = list(dict.fromkeys(data for data, _ in jobs))
    return [jobs[k] for k in sorted(jobs, key=lambda k: _sharing_order(order.index(k[0]), k[1]))]


def _sharing_order(split: int, settings: Settings) -> tuple[Any, ...]:
    """Neighbours share their analysis, then their frames, then their first alignment."""
    frames = settings.analysis, settings.rate, split, settings.cleanup.first_frame
    return *frames, settings.align.features, settings.feature, repr(settings.cleanup)


def _splits(corpus: Corpus, folds: int | None) -> list[tuple[str, Corpus, Corpus]]:
    """Each fold's name for its data, its training set and its test set."""
    splits = corpus.folds(folds) if folds else [corpus.split()]
    if not all(test.pairs for _, test in splits):
        raise SettingsError("A study needs test sentences. Set corpus.test or study.folds.")
    content = version("vtorch"), corpus.digest(), corpus.source.name, corpus.target.name
    return [
        (key_of(content, [[(p.name, p.group) for p in part.pairs] for part in split]), *split)
        for split in splits
    ]


def _require_ema(directions: list[Corpus]) -> None:
    for direction, remedy in zip(
        directions, ["", " Or set study.directions=forward."], strict=False
    ):
        if direction.source.layout is None:
            speaker = direction.source
            raise DataError(
                f"The study needs {speaker.name}'s EMA. {speaker.no_ema_reason}{remedy}"
            )


def _require_own_folder(out: Path, study: str, speakers: list[str]) -> None:
    if (out / MANIFEST).exists():
        held = read_manifest(out)
        if (held["study"], held["speakers"]) != (study, speakers):
            raise DataError(
                f"{out}: holds the study '{held['study']}' of {' and '.join(held['speakers'])}, "
                "whose report would be replaced. Choose another out=."
            )
    elif any((out / name).exists() for name in ("results.csv", "report.html", "metrics.json")):
        raise DataError(f"{out}: holds results that are not a study's. Choose another out=.")
