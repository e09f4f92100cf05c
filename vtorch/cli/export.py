"""`vtorch export`: EMA, recorded or predicted, in a form that other programs read."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from vtorch.cli.arguments import Arguments
from vtorch.cli.compose import command_values
from vtorch.cli.logs import progress_bar
from vtorch.cli.outputs import Destination, files_of, mark_origin, raise_problems
from vtorch.corpus.ema_search import EXPORT_MARK
from vtorch.corpus.folders import is_synthetic
from vtorch.corpus.names import some_of
from vtorch.corpus.recordings import find_ema
from vtorch.corpus.speaker import no_ema_advice, require_clear_ema
from vtorch.errors import DataError, attempt
from vtorch.files.atomic import write_atomically
from vtorch.files.audio import read_audio
from vtorch.files.ema import EmaLayout, read_ema, write_ema_csv, write_ema_wav, write_mview
from vtorch.files.ema.layout import OWN_SUFFIX
from vtorch.files.ema.writing import CHANNELS_SUFFIX, mview_name
from vtorch.study.values import take

logger = logging.getLogger(__name__)

SUFFIXES = {"csv": [OWN_SUFFIX], "mview": [".mat"], "wav": [".wav", CHANNELS_SUFFIX]}


@dataclass(frozen=True)
class ExportRequest(Destination):
    format: Literal["csv", "mview", "wav"]
    channel: int | None
    ema: EmaLayout

    def paths(self, name: str) -> list[Path]:
        path = self.out / name
        stem = mview_name(path.name) if self.format == "mview" else path.name
        return [path.with_name(stem + suffix) for suffix in SUFFIXES[self.format]]


def main(arguments: Arguments) -> None:
    request = take(ExportRequest, command_values(arguments))
    recordings, alone = find_ema(request.input, request.channel, request.ema.files)
    require_clear_ema(recordings)
    tracks = {each.name: each.ema for each in recordings if each.ema} | alone
    if not tracks:
        raise DataError(f"{request.input}: has no EMA files{no_ema_advice(request.ema)}")
    names: dict[Path, str] = {}
    for name in tracks:
        if (other := names.setdefault(path := request.paths(name)[0], name)) != name:
            raise DataError(
                f"{other} and {name} would both become {path}, since MVIEW's names hold only ASCII "
                "letters, digits and _. Rename one, or export each to its own out=."
            )
    outputs = [path for name in tracks for path in request.paths(name)]
    request.check([*files_of(recordings), *alone.values()], outputs)
    if without := [each.name for each in recordings if not each.ema]:
        logger.warning("Not exported, having no EMA: %s.", some_of(without))
    if alone and request.format != "csv":
        logger.warning("Exported without audio, as none was found: %s.", some_of(list(alone)))

    sounds, problems = {each.name: each.audio for each in recordings}, []
    is_new = not any(request.out.glob("*"))
    try:
        for name, file in progress_bar(tracks.items(), "Exporting"):
            if problem := attempt(_export, request, name, file, sounds.get(name)):
                problems.append(problem)
    finally:
        if request.out.is_dir():
            request.mark()
            if is_new:
                write_atomically(request.out / EXPORT_MARK, "")
        if written := [path for path in outputs if path.exists()]:
            synthetic = any(map(is_synthetic, [request.input, *tracks.values()]))
            mark_origin(request.out, written, synthetic)
    if done := len(tracks) - len(problems):
        print(f"Exported {done} of {len(tracks)} as {request.format}, in {request.out}")
        if request.format == "wav":
            print(f"Each file's {CHANNELS_SUFFIX} names its channels and dropouts.")
        renamed = [f"{n} is {p.name}" for p, n in names.items() if p.stem != Path(n).name]
        if renamed and request.format == "mview":
            print(f"MVIEW needs names that MATLAB allows, so {some_of(renamed, 2)}.")
    raise_problems(problems, done)


def _export(request: ExportRequest, name: str, ema: Path, audio: Path | None) -> None:
    path, articulation = request.paths(name)[0], read_ema(ema, request.ema)
    if request.format == "csv":
        write_ema_csv(path, articulation)
    else:
        write = write_mview if request.format == "mview" else write_ema_wav
        write(path, articulation, read_audio(audio, request.channel) if audio else None)
