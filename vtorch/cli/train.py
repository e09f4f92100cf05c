"""`vtorch train`: one run and its summary. With -m, a sweep."""

import logging
import shlex
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vtorch.cli.arguments import Arguments
from vtorch.cli.compose import compose, out_folder
from vtorch.cli.report import print_report
from vtorch.corpus.parallel import CUTS
from vtorch.errors import DataError
from vtorch.evaluate import EmaScore
from vtorch.evaluate.measures import MEASURES, direction_of
from vtorch.reports.report import remarks
from vtorch.reports.tables import aligned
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
        logger.info("%s: method=%s", _voices(run), values["method"])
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


def _voices(run: Run, alone: bool = False) -> str:
    corpus = run.split.train
    kind = " (synthetic speech)" if corpus.synthetic else ""
    if run.settings.task == "voice" and (alone or corpus.alone):
        return f"{corpus.target.name}'s voice{kind}"
    return direction_of(run.settings.task, corpus.source.name, corpus.target.name) + kind


def _print_summary(
    run: Run, converter: "Converter", machine: Machine, ema_files: str | None
) -> None:
    settings, metrics = run.settings, read_json(run.store.path(METRICS))
    alone, measure = converter.voice.record.alone, MEASURES[settings.task]
    unit = "recordings" if alone else "sentences"
    size = f" gmm.M={settings.gmm.M}" if "gmm" in settings.mapper else ""
    print(f"\nTrained {_voices(run, alone)} on {len(converter.trained_on)} {unit}.")
    print(
        f"  method={settings.method} feature={settings.feature} mapper={settings.mapper}{size} "
        f"generation={settings.generation}"
    )
    for remark in remarks(metrics):
        print(f"  {remark}")
    if metrics["unscored"]:
        print(f"There is no {measure.name}: {metrics['unscored'].rstrip('.')}.")
    else:
        _print_score(run, metrics)
        print(f"  Recipe: {metrics['recipe']}")
        if run.store.path(PHONES).exists():
            print(f"  Each phone: {run.store.path(PHONES)}")
    if run.split.train.textgrids:
        print(f"To check the cuts, open the takes in Praat with {run.folder / CUTS}/*.TextGrid")
    verb = "see" if settings.task == "speech_to_ema" else "listen to"
    listen = f"; {verb} {run.folder / SAMPLES}" if metrics["sample"] else ""
    print(f"Saved in {run.folder}{listen}\nNext:\n  {_next_command(run, machine, ema_files)}")


def _print_score(run: Run, metrics: dict[str, Any]) -> None:
    tested, result = f"on {len(metrics['sentences'])} held-out sentences", run.store.read()
    if isinstance(result, Result) and isinstance(result.score, EmaScore):
        print(f"Predicted EMA {tested}; x is forwards and y is up:\n{aligned(result.score.lines)}")
        return
    print(f"MCD {tested}, mean (std) over frames:")
    after = "after conversion" if run.settings.task == "voice" else "predicted from EMA"
    rows = (MEASURES[run.settings.task].baseline_name, "mcd_unconverted"), (after, "mcd")
    print(aligned([[when, f"{metrics[k]:.2f} ({metrics[f'{k}_std']:.2f}) dB"] for when, k in rows]))


def _next_command(run: Run, machine: Machine, ema_files: str | None) -> str:
    """A conversion that works as printed, in the form that the user started us in."""
    script = Path(sys.argv[0])
    words = [sys.argv[0] if script.name == "vtorch" else "vtorch", "convert"]
    if script.name == "train.py":
        words = [sys.orig_argv[0], str(script.with_name("convert.py"))]
    example = (run.split.test.pairs or run.split.train.pairs)[0].source
    given = example.ema if run.settings.needs_no_audio else example.audio
    words += [f"model={run.folder}", f"input={given}", f"out={run.folder / 'converted'}"]
    if example.channel:
        words.append(f"channel={example.channel}")
    if ema_files:
        words.append(f"ema.files={ema_files}")
    if machine.plugins:
        words.append(f"plugins={','.join(machine.plugins)}")
    return shlex.join(words)
