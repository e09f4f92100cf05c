"""The files that `prosody_from=` or `reference=` names, and which of them goes with each input."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from vtorch.corpus import Recording, find_recordings, pair_recordings
from vtorch.corpus.recordings import find_ema
from vtorch.errors import DataError, attempt
from vtorch.files.audio import Audio, read_audio
from vtorch.files.ema import EMA_SUFFIXES
from vtorch.rendering.settings import ConversionSettings


@dataclass
class References:
    key: str  # the setting
    place: Path
    recordings: list[Recording]  # an EMA file that has no audio stands in the audio's place
    use_audio: bool = True  # or else their EMA, whose prosody the model predicts
    partners: dict[str, Recording] = field(default_factory=dict)  # by an input's name

    @classmethod
    def of_timing(cls, path: Path) -> "References":
        return cls("reference", path, find_recordings(path))

    @classmethod
    def of_prosody(cls, path: Path, options: ConversionSettings, needs_audio: bool) -> "References":
        """Audio if every one has it, unless `path` names EMA files and the model can use those."""
        recordings, silent = find_ema(path, None, options.layout.files)
        if silent and needs_audio:
            raise DataError(
                f"{next(iter(silent.values()))}: has no audio, from which this model takes pitch "
                "and loudness. Give prosody_from= the audio."
            )
        use_audio = needs_audio or not (silent or path.suffix.lower() in EMA_SUFFIXES)
        recordings += [Recording(name, file, file) for name, file in silent.items()]
        return cls("prosody_from", path, recordings, use_audio)

    def pair(self, inputs: Sequence[Recording]) -> None:
        """As a corpus's speakers are paired, so that `ann_01` finds `bob_01`."""
        with suppress(DataError):  # each input then names its own lack
            pairs, _ = pair_recordings(inputs, self.recordings)
            self.partners = {pair.source.name: pair.target for pair in pairs}

    def of(self, stem: str, name: str) -> Recording:
        """A single file serves all. Otherwise `a01` serves itself and copies such as `a01_2`."""
        if self.place.is_file():
            return self.recordings[0]
        starts = [each for each in self.recordings if stem.lower().startswith(each.name.lower())]
        if found := [each for each in starts if not stem[len(each.name) :][:1].isalnum()]:
            return max(found, key=lambda each: len(each.name))
        if stem not in self.partners:
            raise DataError(
                f"{name}: has no namesake in {self.place}. Name the two alike, or give "
                f"{self.key}= one file."
            )
        return self.partners[stem]


def read_reference(recording: Recording, channel: int | None) -> Audio:
    """By the inputs' `channel`, if the file has it."""
    audio = attempt(read_audio, recording.audio, channel)
    return read_audio(recording.audio) if isinstance(audio, DataError) else audio
