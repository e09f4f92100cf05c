"""From a command's values to runs in folders of their own: one, a grid of them, or a search."""

import json
import logging
from collections.abc import Mapping
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from vtorch.errors import TrainingError
from vtorch.files.atomic import write_atomically
from vtorch.judges.settings import JudgeSettings
from vtorch.results.store import FINISHED, METRICS, SWEEP_CODE, key_of, read_json, read_sweep_code
from vtorch.settings.config import require
from vtorch.settings.parts import load_plugins
from vtorch.study.hydra_adapter import MOST_JOBS, Config
from vtorch.study.jobs import Job, queue
from vtorch.study.launch import execute_on_worker, fetch_encoders, launch, workers
from vtorch.study.run import Run, Split, code_of
from vtorch.study.values import Data, Machine, take, take_settings, take_tier
from vtorch.tasks import task_of
from vtorch.voice.header import model_file, stored_settings

logger = logging.getLogger(__name__)

_FEW_RECORDINGS = 10  # of a target alone, who then can't spare one for a score

Splits = dict[tuple[Data, str], Split]  # by the data, and what is needed of its pairs


def plan_run(values: Mapping[str, Any], folder: Path, splits: Splits) -> Run:
    """A checked run. Through `splits`, a sweep's runs share the reading of their corpus."""
    settings, data = take_settings(values), take(Data, values)
    task, init = task_of(settings), None
    if values["init"]:
        init = model_file(Path(values["init"]).expanduser()).absolute()
        settings.require_compatible(stored_settings(init))
    if (key := (data, task.pairs)) not in splits:
        corpus = data.load(take(Machine, values), task.pairs)
        few = task.any_speaker and corpus.alone and len(corpus.pairs) < _FEW_RECORDINGS
        if few and corpus.test is None:
            corpus = replace(corpus, test=0)
        [splits[key]] = Split.each(corpus)
    task.check_corpus(splits[key].train)
    config = yaml.safe_dump(dict(values), sort_keys=False, allow_unicode=True)
    run = Run(settings.values(), splits[key], code_of(settings), folder, config)
    return replace(run, init=init, tier=take_tier(values), judging=take(JudgeSettings, values))


def run_grid(config: Config, folder: Path, overwrite: bool) -> list[Job]:
    """Check every combination, run the unfinished ones, and return the jobs of all."""
    splits: Splits = {}
    planned = [_job(values, folder, splits, swept) for swept, values in config.combinations()]
    jobs = list({job.runs[0].folder: job for job in planned}.values())
    if repeats := len(planned) - len(jobs):
        logger.warning("%d combinations repeat another's settings and data; run once.", repeats)
    waiting = _queue(jobs, folder, overwrite)
    logger.info("%d jobs in %s; %d already finished", len(jobs), folder, len(jobs) - len(waiting))
    launch(waiting, config, folder)
    return jobs


def run_search(config: Config, folder: Path) -> None:
    """Let a sweeper such as Optuna's choose the jobs, each of which returns its error."""
    first = plan_run(config.values, folder, {})
    require(bool(first.split.test.pairs), "A search needs held-out sentences. Set corpus.test.")
    fetch_encoders([first.settings])
    with workers(config, config.hydra.sweeper.get("n_jobs", MOST_JOBS)) as worker:
        config.search(partial(worker, partial(_trial, folder)), folder)


def _trial(folder: Path, values: dict[str, Any]) -> float:
    load_plugins((machine := take(Machine, values)).plugins)
    job = _job(values, folder, {})
    for waiting in _queue([job], folder, overwrite=False):
        execute_on_worker(waiting, machine)
    if (status := job.status()) != FINISHED:
        raise TrainingError(f"{job.name}: {status}")
    [run] = job.runs
    return float(read_json(run.store.path(METRICS))[task_of(run.settings).measure.figure])


def _job(values: dict[str, Any], sweep: Path, splits: Splits, swept: str = "") -> Job:
    """Its folder is named after its settings, so it is found again if the sweep grows."""
    run = plan_run(values, sweep, splits)
    settings, data = run.settings, json.dumps(asdict(take(Data, values)), default=_whole_path)
    label = f"{settings.method}-{settings.feature}-M{settings.gmm.M}-seed{settings.seed}"
    if not task_of(settings).compares_features:
        label = f"{settings.task}-{settings.method}-{settings.mapper}-seed{settings.seed}"
    name = f"{label}-{key_of(run.values, data, *[str(run.init)] * bool(run.init))[:8]}"
    # One thread gives the same figures under every launcher, however many cores a job gets.
    return Job(f"{name} ({swept})" if swept else name, [replace(run, folder=sweep / name)], 1)


def _queue(jobs: list[Job], folder: Path, overwrite: bool) -> list[Job]:
    """Also note the code, so that the report can set apart what other code left in `folder`."""
    code = {name: digest for job in jobs for name, digest in job.runs[0].code.items()}
    write_atomically(folder / SWEEP_CODE, json.dumps(read_sweep_code(folder) | code))
    return queue(jobs, overwrite)


def _whole_path(path: Path) -> str:
    """One spelling for each place. A speaker's name in a shipped corpus stays as it is."""
    return str(path.resolve() if path.exists() else path)
