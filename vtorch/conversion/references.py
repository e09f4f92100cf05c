"""The files that `prosody_from=` names, and which of them goes with each input."""

from dataclasses import dataclass
from pathlib import Path

from vtorch.corpus.recordings import find_ema
from vtorch.errors import DataError
from vtorch.files.ema import EMA_SUFFIXES
from vtorch.rendering.settings import ConversionSettings


@dataclass(frozen=True)
class References:
    place: Path
    files: dict[str, Path]  # by the recording's name, in lower case
    are_audio: bool  # or else they are EMA, whose prosody the model predicts

    @classmethod
    def find(cls, path: Path, options: ConversionSettings, needs_audio: bool) -> "References":
        """Audio if every one has it, unless `path` names EMA files and the model can use those."""
        recordings, silent = find_ema(path, options.channel, options.layout.files)
        if silent and needs_audio:
            raise DataError(
                f"{next(iter(silent.values()))}: has no audio, from which this model takes pitch "
                "and loudness. Give prosody_from= the audio."
            )
        audio = needs_audio or not (silent or path.suffix.lower() in EMA_SUFFIXES)
        files = {each.name: each.audio if audio else each.ema for each in recordings} | silent
        return cls(path, {name.lower(): file for name, file in files.items() if file}, audio)

    def of(self, stem: str, name: str) -> Path:
        """A single file serves all. Else `a01` goes with inputs such as `a01` and `a01_lowered`."""
        if self.place.is_file():
            return next(iter(self.files.values()))
        stem = stem.lower()
        found = [k for k in self.files if stem.startswith(k) and not stem[len(k) :][:1].isalnum()]
        if not found:
            raise DataError(
                f"{name}: has no namesake in {self.place}. Start its name with its original's, "
                "as in a01_lowered, or give prosody_from= one file."
            )
        return self.files[max(found, key=len)]
