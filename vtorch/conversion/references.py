"""The files that `prosody_from=` or `reference=` names, and which of them goes with each input."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from vtorch.corpus import Recording, find_recordings, pair_recordings
from vtorch.corpus.recordings import find_ema
from vtorch.errors import DataError
from vtorch.files.ema import EMA_SUFFIXES
from vtorch.rendering.settings import ConversionSettings


class References:
    def __init__(self, key: str, place: Path, files: dict[str, Path], are_audio: bool) -> None:
        """`key` is the setting, and `files` are by their recordings' names."""
        self.key, self.place, self.files, self.are_audio = key, place, files, are_audio
        self._partners: dict[str, Path] = {}

    @classmethod
    def of_timing(cls, path: Path) -> "References":
        return cls(
            "reference", path, {each.name: each.audio for each in find_recordings(path)}, True
        )

    @classmethod
    def of_prosody(cls, path: Path, options: ConversionSettings, needs_audio: bool) -> "References":
        """Audio if every one has it, unless `path` names EMA files and the model can use those."""
        recordings, silent = find_ema(path, options.channel, options.layout.files)
        if silent and needs_audio:
            raise DataError(
                f"{next(iter(silent.values()))}: has no audio, from which this model takes pitch "
                "and loudness. Give prosody_from= the audio."
            )
        audio = needs_audio or not (silent or path.suffix.lower() in EMA_SUFFIXES)
        files = {each.name: each.audio if audio else each.ema for each in recordings} | silent
        return cls("prosody_from", path, {k: file for k, file in files.items() if file}, audio)

    def pair(self, inputs: Sequence[Recording]) -> None:
        """As a corpus's speakers are paired, so that `ann_01` finds `bob_01`."""
        with suppress(DataError):  # each input then names its own lack
            pairs, _ = pair_recordings(inputs, [Recording(*each) for each in self.files.items()])
            self._partners = {pair.source.name: pair.target.audio for pair in pairs}

    def of(self, stem: str, name: str) -> Path:
        """A single file serves all. Otherwise `a01` also serves a copy such as `a01_lowered`."""
        if self.place.is_file():
            return next(iter(self.files.values()))
        if stem in self._partners:
            return self._partners[stem]
        starts = [key for key in self.files if stem.lower().startswith(key.lower())]
        if not (found := [key for key in starts if not stem[len(key) :][:1].isalnum()]):
            raise DataError(
                f"{name}: has no namesake in {self.place}. Name the two alike, or give "
                f"{self.key}= one file."
            )
        return self.files[max(found, key=len)]
