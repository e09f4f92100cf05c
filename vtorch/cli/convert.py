"""`vtorch convert`: recordings, through a trained voice."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from vtorch.cli.arguments import Arguments
from vtorch.cli.compose import command_values
from vtorch.cli.logs import progress_bar
from vtorch.cli.outputs import Destination, files_of, mark_origin
from vtorch.conversion.output import OutputSettings
from vtorch.conversion.result import NO_EMA, NO_SD, Conversion
from vtorch.corpus import Recording
from vtorch.corpus.speaker import require_clear_ema
from vtorch.errors import DataError, raise_together
from vtorch.files.atomic import write_atomically
from vtorch.rendering.settings import ConversionSettings
from vtorch.settings.config import require
from vtorch.study.values import Machine, take
from vtorch.tasks import task_of
from vtorch.voice.header import stored_settings


@dataclass(frozen=True)
class Files(Destination):
    model: Path
    save_features: bool
    save_ema: bool
    save_sd: bool


def main(arguments: Arguments) -> None:
    values = command_values(arguments)
    files, output = take(Files, values), take(OutputSettings, values)
    steps, device = _steps(values, files.out), take(Machine, values).device
    task, first = task_of(stored_settings(files.model)), next(iter(steps.values()))
    task.check_options(first)
    sounds = task.makes_speech
    require(
        sounds or (output == OutputSettings(out_format="wav") and not files.save_features),
        f"This model (task={task.name}) makes no sound. Leave out save_features and the settings "
        "of the audio.",
    )
    require("feature" in task.streams("target") or not files.save_ema, NO_EMA)
    recordings = task.find_inputs(files.input, first)

    def paths(folder: Path, recording: Recording) -> dict[str, Path]:
        wanted = {output.suffix: sounds, ".mcep.npy": files.save_features}
        wanted[task.suffix] = files.save_ema or not sounds
        return {end: folder / f"{recording.name}{end}" for end in wanted if wanted[end]}

    outputs = [path for folder in steps for r in recordings for path in paths(folder, r).values()]
    files.check(files_of(recordings), outputs)

    from vtorch import Converter

    converter = Converter.load(files.model, device=device)
    record = converter.voice.record
    if record.source.layout and not first.ignores_ema:
        require_clear_ema(recordings)
    require(hasattr(converter.voice, "calibration") or not files.save_sd, NO_SD)
    voice = f"{record.target.name} (a synthetic voice)" if record.synthetic else record.target.name
    if not sounds:
        voice = f"the {'movements' if record.target.layout else 'tracks'} of {voice}"
    problems: dict[str, DataError] = {}  # by message: a bad input is bad at every strength
    for folder, options in steps.items():
        done, results = [], converter.convert_all(recordings, options)
        for recording, result in progress_bar(results, "Converting", len(recordings)):
            try:
                if isinstance(result, DataError):
                    raise result
                files.mark()
                _write(result, paths(folder, recording), output, files.save_sd)
                done.append(recording)
            except DataError as problem:
                problems[str(problem)] = problem
        if not done:
            continue
        if files.save_ema or not sounds:
            written = [path for each in done for path in paths(folder, each).values()]
            mark_origin(folder, written, record.synthetic)
        print(f"Converted {len(done)} of {len(recordings)} to {voice}, in {folder}")
        if record.speakers and not options.speaker:
            names = ", ".join(record.speakers)
            print(f"The positions are a mean speaker's. For mm of one of {names}, set speaker=.")
        elif record.target.layout and not sounds:
            name = options.speaker or record.target.name
            print(f"The positions are those of {name}'s sensors, whoever speaks.")
    raise_together(list(problems.values()))


def _steps(values: dict[str, Any], out: Path) -> dict[Path, ConversionSettings]:
    """The folder and the settings of each strength."""
    values = values | {"layout": values["ema"]}
    if not isinstance(values["strength"], list):
        return {out: take(ConversionSettings, values)}
    each = [take(ConversionSettings, values | {"strength": one}) for one in values["strength"]]
    steps = {out / f"strength-{options.strength:g}": options for options in each}
    require(0 < len(steps) == len(each), "strength= must list different values, such as 0,0.5,1.")
    return steps


def _write(
    conversion: Conversion, paths: dict[str, Path], output: OutputSettings, sd: bool
) -> None:
    require(conversion.ema is not None or ".ema.csv" not in paths, NO_EMA)
    if path := paths.get(output.suffix):
        output.write(path, conversion.audio)  # first, as it may be refused
    if path := paths.get(".ema.csv") or paths.get(".csv"):
        conversion.save_tracks(path, sd)
    if path := paths.get(".mcep.npy"):
        np.save(content := io.BytesIO(), conversion.mcep)
        write_atomically(path, content.getvalue())
