"""From a study to its jobs."""

import json
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import vtorch
from vtorch.corpus import Corpus
from vtorch.errors import DataError
from vtorch.files.atomic import write_atomically
from vtorch.judges.settings import JudgeSettings
from vtorch.reports.report import write_report
from vtorch.results.design import StudySettings, canonical, describe, variants
from vtorch.results.store import MANIFEST, METRICS, key_of, read_manifest
from vtorch.settings import Settings, parts
from vtorch.settings.config import require
from vtorch.study.jobs import Job, queue, require_finished
from vtorch.study.run import Run, Split, code_of
from vtorch.tasks import task_of


def run_study(
    study: StudySettings,
    corpus: Corpus,
    out: Path,
    workspace: "vtorch.Workspace | None" = None,
    changes: Mapping[str, Any] | None = None,
    tier: str | None = None,
    judging: JudgeSettings | None = None,
) -> str:
    """Run what is unfinished, one job at a time, write the report and return its summary.

    A failed job doesn't stop the others: the report shows it, and then TrainingError is raised.
    """
    jobs = plan_study(study, changes or {}, corpus, out, tier, judging)
    shared = workspace or vtorch.Workspace()
    for job in jobs:
        job.execute(lambda: shared)
    summary = write_report(out)
    require_finished(jobs, out)
    return summary


def plan_study(
    study: StudySettings,
    changes: Mapping[str, Any],
    corpus: Corpus,
    out: Path,
    tier: str | None = None,
    judging: JudgeSettings | None = None,
) -> list[Job]:
    """Record the study's cells in `out`, and queue the jobs that have no result there yet.

    `changes` are nested or dotted, for every cell. A result is named after its settings, data and
    code, so other results stay in the folder but are never taken for these.
    """
    out, planned = Path(out).absolute(), variants(study, changes)
    directions = (
        [corpus, corpus.reversed()] if study.directions == "both" and not corpus.alone else [corpus]
    )
    for source in (each.source for each in directions):
        if not source.layout and any(variant.settings.uses_ema for variant in planned):
            remedy = "" if source is corpus.source else " Or set study.directions=forward."
            source.require_ema("The study", remedy)
    for variant in planned:
        task_of(variant.settings).check_corpus(corpus)
    names = sorted([corpus.source.name, corpus.target.name])
    _require_own_folder(out, study.name, names)

    judging = judging or JudgeSettings()
    cells: list[dict[str, Any]] = []
    jobs: dict[tuple[str, Settings], Job] = {}
    designs = [Split.each(direction, study.folds) for direction in directions]
    for splits in _speakers_left_out(corpus, designs[0]) if study.leave_speaker_out else designs:
        require(
            bool(splits) and all(split.test.pairs for split in splits),
            "A study needs test sentences. Set corpus.test or study.folds.",
        )
        speakers = {"source": splits[0].train.source.name, "target": splits[0].test.target.name}
        for variant in planned:
            keys: dict[int, list[str]] = {seed: [] for seed in study.seeds}
            settings = canonical(variant.settings)
            cell = f"table {variant.table} ({describe(variant.labels)})"
            for fold, split in enumerate(splits):
                for seed in study.seeds:
                    # A seed for each fold keeps the models' luck independent, as intervals assume.
                    own = _as_run(replace(settings, seed=seed * len(splits) + fold), judging)
                    samples = int((fold, seed) == (0, study.seeds[0]))
                    samples *= not study.leave_speaker_out  # who has no coordinates to plot in
                    run = Run(
                        own.values(), split, code_of(own), out, None, samples, None, tier, judging
                    )
                    keys[seed].append(run.key)
                    name = f"{cell}, {' to '.join(speakers.values())}, seed {seed}"
                    name += f", fold {fold + 1}" if study.folds else ""
                    runs = jobs.setdefault((split.digest, _training(own)), Job(name, [])).runs
                    if run not in runs:
                        runs.append(run)
            as_run = _as_run(variant.settings, judging).dotted()
            cells.append(asdict(variant) | speakers | {"settings": as_run, "keys": keys})

    manifest = {
        "study": study.name,
        "speakers": names,
        "title": study.title or study.name,
        "corpus": corpus.name,
        "synthetic": corpus.synthetic,
        "folds": study.folds,
        "leave_speaker_out": study.leave_speaker_out,
        "trained": round(sum(len(split.train.pairs) for split in splits) / len(splits)),
        "notes": corpus.notes,
        "cells": cells,
    }
    write_atomically(out / MANIFEST, json.dumps(manifest, default=str))
    return queue(list(jobs.values()))


def _speakers_left_out(corpus: Corpus, splits: list[Split]) -> list[list[Split]]:
    """For each speaker, the splits that test them on a model of the others' training texts."""
    require(
        len(corpus.by_speaker()) > 1,
        "Leaving each speaker out takes task=speech_to_ema and a list of speakers, such as "
        "'corpus.target=[ann,bob,cat]'.",
    )
    names = [speaker.name for speaker in corpus.speakers]
    return [
        [
            Split(split.train.of_speakers({*names} - {name}), test, key_of(split.digest, name))
            for split in splits
            if (test := split.test.of_speakers([name])).pairs
        ]
        for name in names
    ]


def _as_run(settings: Settings, judging: JudgeSettings) -> Settings:
    """A study keeps no model and scores features, so it trains a vocoder only for judges."""
    unused = settings.synthesis == "learned" and not judging.judges
    return settings.changed({"synthesis": "mixed"}) if unused else settings


def _training(settings: Settings) -> Settings:
    """Equal for runs that can share a model. A learned vocoder, or a user's, needs training."""
    untrained = settings.synthesis in {*parts.BUILT_IN["synthesis"]} - {"learned"}
    synthesis = "mlsa" if untrained else settings.synthesis
    return replace(settings, generation="means", synthesis=synthesis)


def _require_own_folder(out: Path, study: str, speakers: list[str]) -> None:
    if (out / MANIFEST).exists():
        held = read_manifest(out)
        if (held["study"], held["speakers"]) != (study, speakers):
            raise DataError(
                f"{out}: holds the study '{held['study']}' of {' and '.join(held['speakers'])}, "
                "whose report would be replaced. Choose another out=."
            )
    elif any((out / name).exists() for name in ("results.csv", "report.html", METRICS)):
        raise DataError(f"{out}: holds results that are not a study's. Choose another out=.")
