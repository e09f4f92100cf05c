"""Cutting long recordings, with their EMA and labels, into ordinary files in the cache.

That is done once and on the CPU, before a device is chosen, so that a sweep's jobs share the cuts.
"""

import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from vtorch.analysis.cache import key_for
from vtorch.corpus.pairing import Pair
from vtorch.corpus.parallel import Corpus
from vtorch.corpus.recordings import Recording
from vtorch.corpus.staging import cached_folder
from vtorch.errors import DataError, attempt
from vtorch.files.audio import Audio, read_audio
from vtorch.files.ema import EmaLayout, read_ema, write_est
from vtorch.files.ema.raw import column_names, plain
from vtorch.files.labels import Label, find_labels, read_tiers
from vtorch.files.reading import file_digest
from vtorch.files.textgrid_writing import write_tiers
from vtorch.settings.code import code_digest

log = logging.getLogger(__name__)

PREFIX = "takes-"  # of the cache's folders of cuts
LONGEST_TAKE_SECONDS, LONGEST_PIECE_SECONDS = 30 * 60, 15
_EMA_SLACK, _SLACK_SECONDS = 0.02, 1.0  # by which a take's files may differ in length
_LONGEST_HOLE_SECONDS = 0.1  # in the EMA at either end of a cut
_SUMMARY = "summary.json"

Times = Sequence[tuple[float, float]]  # each cut's start and end in its take, in seconds


@dataclass(frozen=True)
class Cuts:
    """What one pair of takes, or one long recording, was cut into."""

    pairs: list[Pair]
    folder: Path
    shares: list[float]  # of each speaker's speech that a pair's cuts hold
    notes: list[str]


@dataclass(frozen=True)
class _Take:
    """A long recording, and all that is cut with it."""

    role: str
    recording: Recording
    layout: EmaLayout | None
    labels: Path | None

    def cuts(self, folder: Path, count: int) -> list[Recording]:
        cuts = []
        for name in _numbered(self.recording.name, count):
            audio, ema = (folder / self.role / f"{name}{suffix}" for suffix in (".wav", ".ema"))
            own = ema if ema.exists() else None
            cuts.append(Recording(name, audio, own, speaker=self.recording.speaker))
        return cuts

    def write(self, folder: Path, audio: Audio, times: Times, name: str) -> list[str]:
        """The cuts, and a TextGrid that numbers them after `name`. Returns notes for the user."""
        names = _numbered(name, len(times))
        tier = [(*span, each) for span, each in zip(times, names, strict=True)]
        textgrid = folder / f"{self.role}_{self.recording.name.replace('/', '_')}.TextGrid"
        write_tiers(textgrid, {"cuts": tier}, {}, audio.seconds)
        files = [cut.audio for cut in self.cuts(folder, len(times))]
        _write_audio(audio, times, files)
        if self.layout and self.recording.ema:
            _write_ema(self.recording.ema, self.layout, audio.seconds, times, files)
        problem = self.labels and _write_labels(self.labels, audio.seconds, times, files)
        return [f"The cuts have no phone labels. {problem}"] if problem else []


def cut_pair(pair: Pair, corpus: Corpus, cache: Path) -> Cuts:
    """Two takes, cut where both speakers pause; or a recording that is its own partner.

    With `corpus.group`, the cuts stay in their take's group.
    """
    recordings = list(dict.fromkeys([pair.source, pair.target]))
    labels = find_labels([each.audio for each in recordings])
    if len(set(labels)) < len(labels):  # one file that could be either speaker's
        labels = [None, None]
    layouts = {speaker.name: speaker.layout for speaker in corpus.speakers}
    roles = ("source", "target")[-len(recordings) :]
    takes = list(map(_Take, roles, recordings, [layouts[r.speaker] for r in recordings], labels))

    facts: list[object] = [code_digest(cut_pair), pair.name]
    for take in takes:
        files = take.recording.audio, take.layout and take.recording.ema, take.labels
        facts += [take.recording.name, take.recording.channel, take.layout]
        facts += [file and file_digest(file) for file in files]
    folder = cached_folder(cache, PREFIX + key_for(*facts), partial(_cut, takes, pair.name))

    count, shares, notes = json.loads((folder / _SUMMARY).read_bytes())
    names, cuts = _numbered(pair.name, count), [take.cuts(folder, count) for take in takes]
    groups = [pair.group] * count if corpus.group else names
    return Cuts(list(map(Pair, names, groups, cuts[0], cuts[-1])), folder, shares, notes)


def _cut(takes: Sequence[_Take], name: str, folder: Path) -> None:
    sounds = [_read_take(take.recording, paired=len(takes) > 1) for take in takes]
    log.info("Cutting %s", " and ".join(str(take.recording.audio) for take in takes))
    import torch

    from vtorch.align.takes import SpeechSteps, cuts

    speech = [SpeechSteps.in_take(audio, torch.device("cpu")) for audio in sounds]
    if len(takes) == 1:
        times, shares = [speech[0].pieces(LONGEST_PIECE_SECONDS)], []
    else:
        sides = list(zip(speech, cuts(*speech).swapaxes(0, 1), strict=True))
        times = [[side.times(*steps) for steps in spans] for side, spans in sides]
        shares = [np.diff(spans).sum() / max(1, len(side.places)) for side, spans in sides]
    notes = []
    for take, audio, own in zip(takes, sounds, times, strict=True):
        notes += take.write(folder, audio, own, name)
    (folder / _SUMMARY).write_text(json.dumps([len(times[0]), shares, notes]), encoding="utf-8")


def _read_take(take: Recording, paired: bool) -> Audio:
    if not paired:
        return read_audio(take.audio, take.channel)
    remedy = (
        "Divide both speakers' takes at the same sentences into parts of up to "
        f"{LONGEST_TAKE_SECONDS // 60} minutes, in a folder for each speaker."
    )
    return read_audio(
        take.audio, take.channel, longest_seconds=LONGEST_TAKE_SECONDS, if_longer=remedy
    )


def _numbered(name: str, count: int) -> list[str]:
    return [f"{name}_{number:03}" for number in range(1, count + 1)]


def _write_audio(audio: Audio, times: Times, files: Sequence[Path]) -> None:
    """As floats, which lose nothing of any take."""
    from scipy.io import wavfile

    for (start, end), file in zip(times, files, strict=True):
        file.parent.mkdir(parents=True, exist_ok=True)
        samples = audio.samples[round(start * audio.rate) : round(end * audio.rate)]
        wavfile.write(file, audio.rate, samples)


def _write_labels(path: Path, seconds: float, times: Times, files: Sequence[Path]) -> str | None:
    """Every tier is cut. Returns what is wrong with the labels, if they can't be."""
    if isinstance(found := attempt(read_tiers, path), DataError):
        return str(found)
    tiers: dict[str, list[Label]] = {}
    for number, (name, labels) in enumerate(found, 1):
        tiers[f"{name} {number}" if name in tiers else name or "phones"] = labels
    last = max((label.end for labels in tiers.values() for label in labels), default=0)
    if last > seconds + _SLACK_SECONDS:
        return f"{path}: runs to {last:g} s, but its take lasts {seconds:.1f} s. Mend its times."
    for (start, end), file in zip(times, files, strict=True):
        own = {
            name: [(a - start, b - start, text) for a, b, text in labels if a < end and b > start]
            for name, labels in tiers.items()
        }
        if any(own.values()):
            write_tiers(file.with_suffix(".TextGrid"), own, {}, end - start)
    return None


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
    columns = column_names(whole.sensors, [plain(axis) for axis in layout.plane])
    for (start, end), file in zip(times, files, strict=True):
        rows = slice(*np.searchsorted(whole.times, [start, end]))
        own = whole.times[rows] - start
        if len(own) > 1 and own[0] < _LONGEST_HOLE_SECONDS:  # or else the cut has no EMA
            values = (whole.positions[rows] / layout.scale).reshape(len(own), -1)
            # Reading a cut adds the layout's offset again.
            write_est(file.with_suffix(".ema"), columns, own - (layout.offset or 0), values)
