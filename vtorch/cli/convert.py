"""`vtorch convert`: recordings, through a trained voice."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from vtorch.cli.arguments import Arguments
from vtorch.cli.compose import command_values
from vtorch.cli.logs import progress_bar
from vtorch.cli.outputs import Destination, files_of
from vtorch.conversion.output import OutputSettings
from vtorch.conversion.settings import ConversionSettings
from vtorch.corpus import Recording, find_recordings
from vtorch.corpus.speaker import require_clear_ema
from vtorch.errors import DataError, raise_together
from vtorch.files.atomic import write_atomically
from vtorch.files.ema import write_ema_csv
from vtorch.settings.config import require
from vtorch.study.store import MODEL
from vtorch.study.values import Machine, take

if TYPE_CHECKING:
    from vtorch.conversion.result import Conversion


@dataclass(frozen=True)
class Files(Destination):
    model: Path
    save_features: bool
    save_ema: bool


def main(arguments: Arguments) -> None:
    values = command_values(arguments)
    files, output = take(Files, values), take(OutputSettings, values)
    steps, device = _steps(values, files.out), take(Machine, values).device
    model = files.model / MODEL if files.model.is_dir() else files.model
    if not model.is_file():
        raise DataError(f"{model}: there is no such model. Give model= a finished run's folder.")
    first = next(iter(steps.values()))
    recordings = find_recordings(files.input, first.channel, first.layout.files)

    def paths(folder: Path, recording: Recording) -> dict[str, Path]:
        wanted = {output.suffix: True, ".mcep.npy": files.save_features, ".ema.csv": files.save_ema}
        return {end: folder / f"{recording.name}{end}" for end in wanted if wanted[end]}

    outputs = [path for folder in steps for r in recordings for path in paths(folder, r).values()]
    files.check(files_of(recordings), outputs)

    from vtorch import Converter

    converter = Converter.load(model, device=device)
    record = converter.voice.record
    if record.source.layout and not first.ignores_ema:
        require_clear_ema(recordings)
    voice = f"{record.target.name} (a synthetic voice)" if record.synthetic else record.target.name
    problems: dict[str, DataError] = {}  # by message: a bad input is bad at every strength
    for folder, options in steps.items():
        done, results = 0, converter.convert_all(recordings, options)
        for recording, result in progress_bar(results, "Converting", len(recordings)):
            try:
                if isinstance(result, DataError):
                    raise result
                files.mark()
                _write(result, paths(folder, recording), output)
                done += 1
            except DataError as problem:
                problems[str(problem)] = problem
        if done:
            print(f"Converted {done} of {len(recordings)} to {voice}, in {folder}")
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


def _write(conversion: "Conversion", paths: dict[str, Path], output: OutputSettings) -> None:
    require(
        conversion.ema is not None or ".ema.csv" not in paths,
        "save_ema=true needs a model that predicts the target's EMA. "
        "Train with an EMA feature, such as feature=emamcep, on two speakers who have EMA.",
    )
    output.write(paths[output.suffix], conversion.audio)  # first, as it may be refused
    if conversion.ema and (path := paths.get(".ema.csv")):
        write_ema_csv(path, conversion.ema)
    if path := paths.get(".mcep.npy"):
        np.save(content := io.BytesIO(), conversion.mcep)
        write_atomically(path, content.getvalue())
