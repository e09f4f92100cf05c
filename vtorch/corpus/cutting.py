"""Cutting a long recording, with its EMA and labels, into ordinary files in the cache.

That is done once and on the CPU, before a device is chosen, so that a sweep's jobs share the cuts.
"""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from vtorch.corpus.recordings import Recording
from vtorch.corpus.speaker import Speaker
from vtorch.corpus.staging import make_once
from vtorch.errors import DataError
from vtorch.files.audio import Audio
from vtorch.files.ema import EmaLayout, read_ema, write_est
from vtorch.files.ema.layout import MM_PER_UNIT
from vtorch.files.ema.raw import column_names, plain
from vtorch.files.labels import read_labels
from vtorch.files.reading import file_digest, reading
from vtorch.files.textgrid_writing import write_textgrid

VERSION = 2  # raise it when the cuts change, so that caches are written afresh
PREFIX = "takes-"  # of the cache's folders of cuts
_EMA_SLACK, _SLACK_SECONDS = 0.02, 1.0  # by which a take's files may differ in length
_LONGEST_HOLE_SECONDS = 0.1  # in the EMA at either end of a cut
_SUMMARY = "summary.json"

Times = Sequence[tuple[float, float]]  # each cut's start and end in its take, in seconds


@dataclass(frozen=True)
class Take:
    """A long recording, and all that is cut with it."""

    role: str
    recording: Recording
    layout: EmaLayout | None
    labels: Path | None

    def cuts(self, folder: Path, count: int) -> list[Recording]:
        cuts = []
        for name in numbered(self.recording.name, count):
            audio, ema = (folder / self.role / f"{name}{suffix}" for suffix in (".wav", ".ema"))
            cuts.append(Recording(name, audio, ema if ema.exists() else None))
        return cuts

    def write(self, folder: Path, audio: Audio, times: Times, name: str) -> list[str]:
        """The cuts, and a TextGrid that numbers them after `name`. Returns notes for the user."""
        write_textgrid(
            folder / f"{self.role}_{self.recording.name.replace('/', '_')}.TextGrid",
            "cuts",
            [(*span, each) for span, each in zip(times, numbered(name, len(times)), strict=True)],
            audio.seconds,
        )
        files = [cut.audio for cut in self.cuts(folder, len(times))]
        _write_audio(audio, times, files)
        if self.layout and self.recording.ema:
            _write_ema(self.recording.ema, self.layout, audio.seconds, times, files)
        try:
            if self.labels:
                _write_labels(self.labels, audio.seconds, times, files)
        except DataError as error:
            return [f"The cuts have no phone labels. {error}"]
        return []


def cut_once(
    name: str, takes: Sequence[Take], cache: Path, cut: Callable[[Path], Any]
) -> tuple[Path, Any]:
    """The folder that `cut` fills unless it is there, and the plain values that `cut` returned."""
    facts: list[object] = [VERSION, name]
    for take in takes:
        files = take.recording.audio, take.layout and take.recording.ema, take.labels
        facts += [take.recording.name, take.recording.channel, take.layout]
        facts += [file and file_digest(file) for file in files]
    folder = cache / "corpora" / (PREFIX + hashlib.sha256(repr(facts).encode()).hexdigest()[:20])

    def fill(place: Path) -> None:
        (place / _SUMMARY).write_text(json.dumps(cut(place)), encoding="utf-8")

    make_once(folder, fill)
    with reading(folder / _SUMMARY):
        return folder, json.loads((folder / _SUMMARY).read_bytes())


def numbered(name: str, count: int) -> list[str]:
    return [f"{name}_{number:03}" for number in range(1, count + 1)]


def with_cuts(speaker: Speaker, cuts_of: dict[Recording, list[Recording]]) -> Speaker:
    recordings = (cut for each in speaker.recordings for cut in cuts_of.get(each, [each]))
    return replace(speaker, recordings=tuple(recordings))


def _write_audio(audio: Audio, times: Times, files: Sequence[Path]) -> None:
    """As floats, which lose nothing of any take."""
    from scipy.io import wavfile

    for (start, end), file in zip(times, files, strict=True):
        file.parent.mkdir(parents=True, exist_ok=True)
        samples = audio.samples[round(start * audio.rate) : round(end * audio.rate)]
        wavfile.write(file, audio.rate, samples)


def _write_labels(path: Path, seconds: float, times: Times, files: Sequence[Path]) -> None:
    labels = read_labels(path)
    if (last := max(label.end for label in labels)) > seconds + _SLACK_SECONDS:
        raise DataError(
            f"{path}: runs to {last:g} s, but its take lasts {seconds:.1f} s. Mend its times."
        )
    for (start, end), file in zip(times, files, strict=True):
        if own := [
            (a - start, b - start, phone) for a, b, phone in labels if a < end and b > start
        ]:
            write_textgrid(file.with_suffix(".TextGrid"), "phones", own, end - start)


def _write_ema(
    path: Path, layout: EmaLayout, seconds: float, times: Times, files: Sequence[Path]
) -> None:
    """In the take's own axes and units, so that a model reads the speaker's other files too."""
    whole = read_ema(path, layout)
    if abs(whole.times[-1] - seconds) > max(_EMA_SLACK * seconds, _SLACK_SECONDS):
        raise DataError(
            f"{path}: lasts {whole.times[-1]:.1f} s but its audio {seconds:.1f} s, so they can't "
            "be cut together. Set ema.rate=HZ if the rate is wrong, trim the longer one's end if "
            "they start together, or set ema=none."
        )
    assert layout.forwards and layout.up and layout.units
    axes = layout.forwards, layout.up
    scale = [MM_PER_UNIT[layout.units] * (-1 if axis[0] == "-" else 1) for axis in axes]
    columns = column_names(whole.sensors, [plain(axis) for axis in axes])
    for (start, end), file in zip(times, files, strict=True):
        rows = slice(*np.searchsorted(whole.times, [start, end]))
        own = whole.times[rows] - start
        if len(own) > 1 and own[0] < _LONGEST_HOLE_SECONDS:  # or else the cut has no EMA
            values = (whole.positions[rows] / scale).reshape(len(own), -1)
            write_est(file.with_suffix(".ema"), columns, own, values)
