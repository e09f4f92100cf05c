"""`vtorch convert`: recordings, through a trained model."""

import io
import logging
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from vtorch.cli.arguments import Arguments
from vtorch.cli.compose import command_values
from vtorch.cli.logs import progress_bar
from vtorch.cli.outputs import Destination, files_of, mark_origin
from vtorch.cli.stimuli import TABLE, Grid
from vtorch.conversion.output import OutputSettings
from vtorch.conversion.result import NO_EMA, NO_SD, Conversion
from vtorch.corpus import Recording
from vtorch.corpus.speaker import require_clear_ema
from vtorch.errors import DataError, raise_together
from vtorch.files.atomic import write_atomically
from vtorch.files.labels import find_labels
from vtorch.settings.config import require
from vtorch.study.values import Machine, take
from vtorch.tasks import Task, task_of
from vtorch.voice.header import stored_settings

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Files(Destination):
    model: Path
    save_features: bool
    save_ema: bool
    save_sd: bool


@dataclass(frozen=True)
class Outputs:
    """What is written for each recording, and under which names."""

    files: Files
    audio: OutputSettings
    task: Task
    stem: str | None  # if out= names a file
    labels: dict[str, Path]  # by the recording's name, if they are to be moved

    def paths(self, folder: Path, recording: Recording) -> dict[str, Path]:
        sounds, files = self.task.makes_speech, self.files
        wanted = {
            "audio": sounds and self.audio.suffix,
            "tracks": (files.save_ema or not sounds) and self.task.suffix,
            "features": files.save_features and ".mcep.npy",
            "labels": recording.name in self.labels and ".TextGrid",
        }
        return {
            k: folder / f"{self.stem or recording.name}{end}" for k, end in wanted.items() if end
        }

    def write(self, conversion: Conversion, folder: Path, recording: Recording) -> float:
        """Returns the audio's loudness in LUFS, for a grid's table."""
        paths, loudness = self.paths(folder, recording), np.nan
        require(bool(conversion.ema or conversion.tracks) or "tracks" not in paths, NO_EMA)
        self.files.mark()
        if path := paths.get("audio"):  # first, as it may be refused
            loudness = self.audio.write(path, conversion.audio, measure=folder != self.files.out)
        if path := paths.get("tracks"):
            conversion.save_tracks(path, self.files.save_sd)
        if path := paths.get("features"):
            np.save(content := io.BytesIO(), conversion.mcep)
            write_atomically(path, content.getvalue())
        if path := paths.get("labels"):
            try:
                conversion.save_labels(path, self.labels[recording.name])
            except DataError as problem:  # the stimulus itself is whole
                logger.warning("%s", problem)
        return loudness


def main(arguments: Arguments) -> None:
    values = command_values(arguments)
    files, audio, grid = take(Files, values), take(OutputSettings, values), Grid.of(values)
    task, conditions = task_of(stored_settings(files.model)), list(grid.conditions.values())
    for options in conditions:
        task.check_options(options)
    require(
        task.makes_speech
        or (audio == OutputSettings(out_format="wav") and not files.save_features),
        f"This model (task={task.name}) makes no sound. Leave out save_features and the settings "
        "of the audio.",
    )
    require("feature" in task.streams("target") or not files.save_ema, NO_EMA)
    require(
        not (conditions[0].live and (files.save_sd or (files.save_ema and task.makes_speech))),
        "live=true predicts no deviations, and a voice no EMA. Leave out save_sd and save_ema.",
    )
    recordings = task.find_inputs(files.input, conditions[0])
    grid.require_within_limit(len(recordings))
    outputs = _planned(Outputs(files, audio, task, None, {}), grid, recordings, arguments)
    files = outputs.files

    from vtorch import Converter

    converter = Converter.load(files.model, device=take(Machine, values).device)
    record = converter.voice.record
    if record.source.layout and not conditions[0].ignores_ema:
        require_clear_ema(recordings)
    require(hasattr(converter.voice, "calibration") or not files.save_sd, NO_SD)
    voice = f"{record.target.name} (a synthetic voice)" if record.synthetic else record.target.name
    if not task.makes_speech:
        voice = f"the {'movements' if record.target.layout else 'tracks'} of {voice}"
    problems: dict[str, DataError] = {}  # by message: a bad input is bad in every condition
    # These check their options at once, and convert only when they are read.
    conversions = [converter.convert_all(recordings, options) for options in conditions]
    for (name, options), results in zip(grid.conditions.items(), conversions, strict=True):
        folder, written = files.out / name, []
        for recording, result in progress_bar(results, "Converting", len(recordings)):
            try:
                if isinstance(result, DataError):
                    raise result
                loudness = outputs.write(result, folder, recording)
            except DataError as problem:
                problems[str(problem)] = problem
                for path in filter(Path.exists, outputs.paths(folder, recording).values()):
                    logger.warning("%s: is left from an earlier run, with its settings.", path)
                continue
            written.append(paths := list(outputs.paths(folder, recording).values()))
            grid.add(
                paths[0].relative_to(files.out),
                recording.audio,
                options,
                result.audio.seconds,
                loudness,
            )
        if written and (files.save_ema or not task.makes_speech):
            mark_origin(folder, [path for paths in written for path in paths], record.synthetic)
        if written:
            place = written[0][0] if outputs.stem else folder
            print(f"Converted {len(written)} of {len(recordings)} to {voice}, in {place}")
    if grid.rows and grid.is_listed:
        grid.write(files.out)
        print(f"Each file's settings, duration and loudness: {files.out / TABLE}")
    if grid.rows and record.speakers and not conditions[0].speaker:
        names = ", ".join(record.speakers)
        print(f"The positions are a mean speaker's. For mm of one of {names}, set speaker=.")
    elif grid.rows and record.target.layout and not task.makes_speech:
        name = conditions[0].speaker or record.target.name
        print(f"The positions are those of {name}'s sensors, whoever speaks.")
    raise_together(list(problems.values()))


def _planned(
    outputs: Outputs, grid: Grid, recordings: list[Recording], arguments: Arguments
) -> Outputs:
    """With the name of a single file, and any labels. Nothing that is read may be replaced."""
    files, audio, out = outputs.files, outputs.audio, outputs.files.out
    ends = (".wav", ".flac") if outputs.task.makes_speech else (outputs.task.suffix,)
    end = next((end for end in ends if out.name.lower().endswith(end)), None)
    if end and not out.is_dir():
        require(
            len(recordings) == 1 and not grid.is_listed,
            f"{out}: out= may name a file only for one input and no lists. Give it a folder.",
        )
        if end == ".flac" and "out_format" not in arguments.keys:
            audio = replace(audio, out_format="flac")
        require(
            end in (audio.suffix, outputs.task.suffix),
            f"{out}: must end in {audio.suffix} for out_format={audio.out_format}.",
        )
        files = replace(files, input=recordings[0].audio, out=out.parent)
        outputs = replace(outputs, files=files, audio=audio, stem=out.name[: -len(end)])
    options = next(iter(grid.conditions.values()))
    if any(each.changes_timing for each in grid.conditions.values()):
        found = zip(recordings, find_labels([each.audio for each in recordings]), strict=True)
        outputs = replace(outputs, labels={each.name: file for each, file in found if file})
    paths = [
        path
        for name in grid.conditions
        for each in recordings
        for path in outputs.paths(files.out / name, each).values()
    ]
    files.check(
        files_of(recordings),
        paths + [files.out / TABLE] * grid.is_listed,
        [*outputs.labels.values(), *filter(None, (options.reference, options.prosody_from))],
    )
    return outputs
