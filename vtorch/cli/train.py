"""`vtorch train`: one run and its summary. With -m, a sweep."""

import logging
import shlex
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from vtorch.cli.arguments import Arguments
from vtorch.cli.compose import Composer, Machine, plain_values, take
from vtorch.cli.planning import Output, Planner
from vtorch.errors import DataError
from vtorch.runs import SAMPLES, Run, claimed, run_files

logger = logging.getLogger(__name__)


def main(arguments: Arguments) -> None:
    if arguments.multirun or {"launcher", "hydra/launcher", "hydra/sweeper"} & {*arguments.keys}:
        from vtorch.cli.sweep import sweep

        sweep(replace(arguments, multirun=True))
        return
    config = Composer(arguments).compose()
    values = plain_values(config)
    output, machine = take(Output, values), take(Machine, values)
    run = Planner().plan(values)
    folder = output.folder(config.hydra.run.dir, run.settings.method)
    with claimed(folder):
        if (held := run_files(folder)) and not output.overwrite:
            raise DataError(
                f"{folder}: already holds {held[0].name}. "
                "Choose another out=, or add overwrite=true to replace that run."
            )
        logger.info("%s: method=%s", _voices(run), run.settings.method)
        metrics = run.execute(folder, machine.workspace())
    print(_summary(run, metrics, folder))


def _voices(run: Run) -> str:
    corpus = run.train
    kind = " (synthetic speech)" * corpus.synthetic
    return f"{corpus.source.name} to {corpus.target.name}{kind}"


def _summary(run: Run, metrics: dict[str, Any], folder: Path) -> str:
    settings, left_out = run.settings, metrics["left_out"]
    trained = sum(pair.name not in left_out for pair in run.train.pairs)
    size = f" gmm.M={settings.gmm.M}" * ("gmm" in settings.mapper)
    lines = [
        f"Trained {_voices(run)} on {trained} sentences.",
        f"  method={settings.method} feature={settings.feature} mapper={settings.mapper}{size} "
        f"generation={settings.generation}",
    ]
    if left_out:
        lines.append(f"  Left out, for the reasons above: {', '.join(left_out)}")
    if metrics["mcd"] is None:
        lines.append("No sentences were held out, so there is no MCD.")
    else:
        before = f"{metrics['mcd_unconverted']:.2f} ({metrics['mcd_unconverted_std']:.2f})"
        lines += [
            f"MCD on {len(metrics['sentences'])} held-out sentences, mean (std) over frames:",
            f"  before conversion  {before} dB",
            f"  after conversion   {metrics['mcd']:.2f} ({metrics['mcd_std']:.2f}) dB",
            f"  Recipe: {metrics['recipe']}",
        ]
    listen = f"; listen to {folder / SAMPLES}" * bool(metrics["sentences"])
    lines += [f"Saved in {folder}{listen}", "Next:", f"  {_next_command(run, folder)}"]
    return "\n".join(["", *lines])


def _next_command(run: Run, folder: Path) -> str:
    """A conversion that works as printed, in the form that the user started us in."""
    script = Path(sys.argv[0])
    program = [sys.argv[0] if script.name == "vtorch" else "vtorch", "convert"]
    if script.name == "train.py":
        program = [sys.orig_argv[0], str(script.with_name("convert.py"))]
    example = (run.test.pairs or run.train.pairs)[0].source
    words = [f"model={folder}", f"input={example.audio}", f"out={folder / 'converted'}"]
    words += [f"channel={example.channel}"] * bool(example.channel)
    return shlex.join(program + words)
