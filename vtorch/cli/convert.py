"""`vtorch convert`: a recording or a folder, through a trained voice."""

import io
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from vtorch.cli.arguments import Arguments
from vtorch.cli.compose import command_values
from vtorch.cli.logs import progress_bar
from vtorch.conversion.settings import ConversionSettings
from vtorch.corpus import Recording, find_recordings
from vtorch.corpus.names import some_of
from vtorch.corpus.recordings import OUTPUT_MARK
from vtorch.errors import DataError, SettingsError, raise_together
from vtorch.files.atomic import write_atomically
from vtorch.files.audio import write_audio
from vtorch.files.ema import write_ema_csv
from vtorch.settings.config import require
from vtorch.study.store import MODEL
from vtorch.study.values import Machine, take

if TYPE_CHECKING:
    from vtorch.conversion.result import Conversion


@dataclass(frozen=True)
class Files:
    model: Path
    input: Path
    out: Path
    overwrite: bool
    save_features: bool
    save_ema: bool

    @property
    def nested(self) -> bool:
        return self.out.resolve().is_relative_to(self.input.resolve())

    def outputs(self, recording: Recording) -> dict[str, Path]:
        wanted = {".wav": True, ".mcep.npy": self.save_features, ".ema.csv": self.save_ema}
        return {end: self.out / f"{recording.name}{end}" for end in wanted if wanted[end]}


def main(arguments: Arguments) -> None:
    values = command_values(arguments)
    files, options = (
        take(Files, values),
        take(ConversionSettings, values | {"layout": values["ema"]}),
    )
    device = take(Machine, values).device
    model = files.model / MODEL if files.model.is_dir() else files.model
    if not model.is_file():
        raise DataError(f"{model}: there is no such model. Give model= a finished run's folder.")
    recordings = _inputs(files, options.channel)
    _check_outputs(files, recordings)

    from vtorch import Converter

    converter = Converter.load(model, device=device)
    problems = []
    results = converter.convert_all(recordings, options)
    for recording, result in progress_bar(results, "Converting", len(recordings)):
        if isinstance(result, DataError):
            problems.append(result)
        else:
            if files.nested:
                write_atomically(files.out / OUTPUT_MARK, "")
            _write(result, files.outputs(recording))
    if done := len(recordings) - len(problems):
        record = converter.voice.record
        voice = (
            f"{record.target.name} (a synthetic voice)" if record.synthetic else record.target.name
        )
        print(f"Converted {done} of {len(recordings)} to {voice}, in {files.out}")
    raise_together(problems)


def _inputs(files: Files, channel: int | None) -> list[Recording]:
    recordings, out = find_recordings(files.input, channel), files.out.resolve()
    if files.nested and any(r.audio.parent.resolve().is_relative_to(out) for r in recordings):
        raise DataError(
            f"{files.out}: holds input recordings, which are never replaced. Choose another out=."
        )
    return recordings


def _check_outputs(files: Files, recordings: list[Recording]) -> None:
    require(files.out.is_dir() or not files.out.exists(), f"{files.out}: out= must be a folder.")
    require(
        files.out.suffix.lower() != ".wav" or files.out.is_dir(),
        f"{files.out}: out= is a folder, in which each output keeps its input's name.",
    )
    outputs = [path for recording in recordings for path in files.outputs(recording).values()]
    # Letter case is folded because the output's file system may do so.
    counts = Counter(str(path.resolve()).casefold() for path in outputs)
    if shared := [str(path) for path in outputs if counts[str(path.resolve()).casefold()] > 1]:
        raise DataError(f"Two inputs would share an output: {some_of(shared, 4)}. Rename one.")
    existing = [path for path in outputs if path.exists()]
    inputs = {_identity(p) for r in recordings for p in (r.audio, r.ema) if p and p.exists()}
    if same := [str(path) for path in existing if _identity(path) in inputs]:
        raise DataError(f"{some_of(same, 3)}: an input is never replaced. Choose another out=.")
    if existing and not files.overwrite:
        raise DataError(
            f"{some_of([str(path) for path in existing], 3)}: already there. "
            "Choose another out=, or add overwrite=true."
        )


def _identity(path: Path) -> tuple[int, int]:
    """The same for every name and link of one file."""
    status = path.stat()
    return status.st_dev, status.st_ino


def _write(conversion: "Conversion", outputs: dict[str, Path]) -> None:
    if path := outputs.get(".ema.csv"):
        if conversion.ema is None:
            raise SettingsError(
                "save_ema=true needs a model that predicts the target's EMA. "
                "Train with an EMA feature, such as feature=emamcep, on two speakers who have EMA."
            )
        write_ema_csv(path, conversion.ema)
    if path := outputs.get(".mcep.npy"):
        np.save(content := io.BytesIO(), conversion.mcep)
        write_atomically(path, content.getvalue())
    write_audio(outputs[".wav"], conversion.audio)
