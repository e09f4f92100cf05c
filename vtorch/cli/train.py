"""`vtorch train`: one run and its summary. With -m, a sweep."""

import logging
import shlex
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from vtorch.cli.arguments import Arguments
from vtorch.cli.compose import compose, out_folder
from vtorch.cli.report import print_report
from vtorch.corpus.parallel import CUTS
from vtorch.errors import DataError
from vtorch.reports.judged import Judged
from vtorch.reports.report import remarks
from vtorch.reports.tables import aligned
from vtorch.results.cells import read_experiment
from vtorch.results.observations import of_runs
from vtorch.results.store import (
    CONFIG,
    FAILURE,
    MANIFEST,
    METRICS,
    PHONES,
    SAMPLES,
    Result,
    read_json,
)
from vtorch.settings.config import require
from vtorch.study.hydra_adapter import Config
from vtorch.study.jobs import require_finished
from vtorch.study.launch import check_launcher
from vtorch.study.run import Run
from vtorch.study.sweep import plan_run, run_grid, run_search
from vtorch.study.values import Machine, take
from vtorch.tasks import task_of

if TYPE_CHECKING:
    from vtorch import Converter

logger = logging.getLogger(__name__)


def main(arguments: Arguments) -> None:
    launching = {"launcher", "hydra/launcher", "hydra/sweeper"} & {*arguments.keys}
    sweeping = arguments.multirun or bool(launching)
    config = compose(replace(arguments, multirun=sweeping))
    values, overwrite = config.values, config.values["overwrite"]
    require(isinstance(overwrite, bool), f"overwrite={overwrite} must be true or false.")
    if sweeping:
        _sweep(config, out_folder(values["out"], config.hydra.sweep.dir, "sweep"), overwrite)
        return
    run = plan_run(values, out_folder(values["out"], config.hydra.run.dir, values["method"]), {})
    machine = take(Machine, values)
    with run.store.claimed():
        if (held := run.store.files()) and not overwrite:
            raise DataError(
                f"{run.folder}: already holds {held[0].name}. "
                "Choose another out=, or add overwrite=true to replace that run."
            )
        logger.info("%s: method=%s", _title(run), values["method"])
        converter = run.execute(machine.workspace())
    _print_summary(run, converter, machine, values["ema"].get("files"))


def _sweep(config: Config, folder: Path, overwrite: bool) -> None:
    for name, kind in (METRICS, "single run"), (MANIFEST, "study"):
        require(not (folder / name).exists(), f"{folder}: holds a {kind}. Choose another out=.")
    check_launcher(config)
    if config.sweeper == "basic":
        jobs = run_grid(config, folder, overwrite)
        print_report(folder)
        require_finished(jobs, folder)
        return
    try:
        run_search(config, folder)
    finally:
        if any(folder.glob(f"*/{CONFIG}")):
            print_report(folder)
    for best in folder.glob("optimization_results.yaml"):
        print(best.read_text(encoding="utf-8").replace("++", ""), end="")
    failed = sorted(file.parent.name for file in folder.glob(f"*/{FAILURE}"))
    require(not failed, f"Some trials failed, each with a {FAILURE}: {', '.join(failed)}")


def _title(run: Run, alone: bool = False) -> str:
    corpus = run.split.train
    names = (corpus.target if alone else corpus.source).name, corpus.target.name
    return task_of(run.settings).direction(*names) + " (synthetic speech)" * corpus.synthetic


def _print_summary(
    run: Run, converter: "Converter", machine: Machine, ema_files: str | None
) -> None:
    settings, metrics = run.settings, read_json(run.store.path(METRICS))
    record, task, result = converter.voice.record, converter.voice.task, run.store.read()
    measure, score = task.measure, result.score if isinstance(result, Result) else None
    unit = "recordings" if record.alone else "sentences"
    amount = f"{len(record.trained_on)} {unit} ({record.speech_seconds:.0f} s of speech)"
    size = f" gmm.M={settings.gmm.M}" if "gmm" in settings.mapper else ""
    print(f"\nTrained {_title(run, record.alone)} on {amount}.")
    print(
        f"  method={settings.method} feature={settings.feature} mapper={settings.mapper}{size} "
        f"generation={settings.generation}"
    )
    for remark in remarks(metrics):
        print(f"  {remark}")
    if metrics["unscored"] or not score:
        print(f"There is no {measure.name}: {metrics['unscored'].rstrip('.')}.")
    else:
        heading, rows = score.summary(measure.figure_name, measure.baseline_name)
        print(f"{heading}:\n{aligned(rows)}\n  Recipe: {metrics['recipe']}")
        if run.store.path(PHONES).exists():
            print(f"  Each phone: {run.store.path(PHONES)}")
    if "judged" in metrics:
        print(Judged(*of_runs(read_experiment(run.folder))))
    if run.split.train.textgrids:
        print(f"To check the cuts, open the takes in Praat with {run.folder / CUTS}/*.TextGrid")
    verb = "listen to" if task.makes_speech else "see"
    listen = f"; {verb} {run.folder / SAMPLES}" if metrics["sample"] else ""
    print(f"Saved in {run.folder}{listen}\nNext:\n  {_next_command(run, machine, ema_files)}")
    if settings.live:
        print(f"  {shlex.join(['vtorch', 'live', f'model={run.folder}'])}")
    if score and score.sentences and (shortfall := measure.shortfall(score)):
        print(shortfall)


def _next_command(run: Run, machine: Machine, ema_files: str | None) -> str:
    """A conversion that works as printed, in the form that the user started us in."""
    script = Path(sys.argv[0])
    words = [sys.argv[0] if script.name == "vtorch" else "vtorch", "convert"]
    if script.name == "train.py":
        words = [sys.orig_argv[0], str(script.with_name("convert.py"))]
    example = (run.split.test.pairs or run.split.train.pairs)[0].source
    given = example.audio if task_of(run.settings).reads_audio else example.ema
    words += [f"model={run.folder}", f"input={given}", f"out={run.folder / 'converted'}"]
    if example.channel:
        words.append(f"channel={example.channel}")
    if ema_files:
        words.append(f"ema.files={ema_files}")
    if machine.plugins:
        words.append(f"plugins={','.join(machine.plugins)}")
    return shlex.join(words)
