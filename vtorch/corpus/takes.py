"""Long takes as a corpus. Each pair of takes is cut once, into ordinary files in the cache.

That is done on the CPU, before a device is chosen, so that a sweep's jobs all get the same cuts.
"""

import hashlib
import json
import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from vtorch.corpus.names import natural_order
from vtorch.corpus.pairing import Pair
from vtorch.corpus.parallel import Corpus, file_sizes
from vtorch.corpus.recordings import Recording
from vtorch.corpus.speaker import Speaker
from vtorch.corpus.staging import make_once
from vtorch.errors import DataError, attempt
from vtorch.files.audio import Audio, TooLong, read_audio
from vtorch.files.ema import EmaLayout, read_ema, write_est
from vtorch.files.ema.layout import MM_PER_UNIT
from vtorch.files.ema.raw import column_names, plain
from vtorch.files.labels import find_labels, read_labels
from vtorch.files.reading import file_digest, reading
from vtorch.files.textgrid_writing import write_textgrid

log = logging.getLogger(__name__)

VERSION = 1  # raise it when the cuts change, so that caches are written afresh
LONGEST_SENTENCE_SECONDS = 60  # aligning two of these exactly takes up to 1.2 GB
SHORTEST_TAKE_SECONDS, LONGEST_TAKE_SECONDS = 20, 30 * 60
_EMA_SLACK, _SLACK_SECONDS = 0.02, 1.0  # by which a take's files may differ in length
_LONGEST_HOLE_SECONDS = 0.1  # in the EMA at either end of a cut
_SUMMARY = "summary.json"
_ROLES = ("source", "target")

Times = Sequence[tuple[float, float]]  # each cut's start and end in its take, in seconds


def lone_takes(
    source: Sequence[Recording], target: Sequence[Recording]
) -> tuple[list[Pair], list[Recording]] | None:
    """As `pair_recordings`, if each speaker has just one take, whatever their names."""
    if len(source) != 1 or len(target) != 1:
        return None
    pair = Pair("take", "take", source[0], target[0])
    return ([pair], []) if _are_takes(pair) else None


def cut_takes(corpus: Corpus, grouped: bool, cache: Path) -> Corpus:
    """The corpus with cuts in place of any takes. If it is `grouped`, they keep their take's."""
    takes = _takes_among(corpus.pairs)
    if not takes:
        return corpus
    speakers = corpus.source, corpus.target
    pairs = [pair for pair in corpus.pairs if pair not in takes]
    notes = list(corpus.notes)
    textgrids: list[Path] = []
    cuts_of: dict[Recording, list[Recording]] = {}
    for take in takes:
        folder = cache / "corpora" / f"takes-{_key(take, speakers)}"
        make_once(folder, partial(_write_cuts, take, speakers))
        with reading(folder / _SUMMARY):
            count, shares, remarks = json.loads((folder / _SUMMARY).read_bytes())
        both = f"{take.source.audio} and {take.target.audio}"
        if not count:
            notes.append(f"Left out {both}: too little of what they say is the same.")
            continue
        notes.append(
            f"Cut {both} into {count} pairs, which hold {shares[0]:.0%} and {shares[1]:.0%} of "
            f"their speech. The cuts are in {folder}."
        )
        notes += remarks
        for role in _ROLES:
            cuts_of[getattr(take, role)] = _cuts(folder / role, getattr(take, role), count)
        names = _numbered(take.name, count)
        groups = [take.group] * count if grouped else names
        pairs += map(Pair, names, groups, cuts_of[take.source], cuts_of[take.target])
        textgrids += folder.glob("*.TextGrid")
    if not pairs:
        raise DataError(
            f"{both}: too little of what they say is the same. Both speakers must read one text "
            "aloud, in one order. If they do, check corpus.channel."
        )
    pairs.sort(key=lambda pair: natural_order(pair.name))
    source, target = (
        replace(each, recordings=tuple(cut for r in each.recordings for cut in cuts_of.get(r, [r])))
        for each in speakers
    )
    return replace(
        corpus,
        source=source,
        target=target,
        pairs=tuple(pairs),
        notes=tuple(notes),
        textgrids=tuple(sorted(textgrids)),
    )


def _takes_among(pairs: Sequence[Pair]) -> list[Pair]:
    """The largest first, so that one over the limit is refused before any work is done."""
    ranked = sorted(pairs, key=lambda pair: -sum(file_sizes(pair)))
    largest = ranked[0].source, ranked[0].target
    if len(pairs) > 1 and not any(_outlasts(each, LONGEST_SENTENCE_SECONDS) for each in largest):
        return []
    return list(filter(_are_takes, ranked))


def _are_takes(pair: Pair) -> bool:
    return all(_outlasts(each, SHORTEST_TAKE_SECONDS) for each in (pair.source, pair.target))


def _outlasts(recording: Recording, seconds: float) -> bool:
    """An unreadable file doesn't: analysis reports it, together with the other bad ones."""
    read = partial(read_audio, longest_seconds=seconds)
    return isinstance(attempt(read, recording.audio, recording.channel), TooLong)


def _key(take: Pair, speakers: Sequence[Speaker]) -> str:
    facts: list[object] = [VERSION, take.name]
    sides = take.source, take.target
    for recording, speaker, labels in zip(sides, speakers, _label_files(take), strict=True):
        files = [recording.audio, speaker.layout and recording.ema, labels]
        facts += [recording.name, recording.channel, speaker.layout]
        facts += [file and file_digest(file) for file in files]
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:20]


def _label_files(take: Pair) -> list[Path | None]:
    """The source's and the target's. One that could be either's is nobody's."""
    ours, theirs = find_labels([take.source.audio, take.target.audio])
    return [None, None] if ours == theirs else [ours, theirs]


def _numbered(name: str, count: int) -> list[str]:
    return [f"{name}_{number:03}" for number in range(1, count + 1)]


def _cuts(folder: Path, take: Recording, count: int) -> list[Recording]:
    cuts = []
    for name in _numbered(take.name, count):
        ema = folder / f"{name}.ema"
        cuts.append(Recording(name, folder / f"{name}.wav", ema if ema.exists() else None))
    return cuts


def _write_cuts(take: Pair, speakers: Sequence[Speaker], folder: Path) -> None:
    sides = take.source, take.target
    sounds = [_read_take(recording) for recording in sides]
    log.info("Aligning %s with %s", take.source.audio, take.target.audio)
    import torch

    from vtorch.align.takes import Speech, cuts

    speech = [Speech.in_take(audio, torch.device("cpu")) for audio in sounds]
    found, shares, notes = cuts(*speech), [], []
    for side, (role, recording, audio) in enumerate(zip(_ROLES, sides, sounds, strict=True)):
        times = [speech[side].times(*steps) for steps in found[:, side]]
        shares.append(np.diff(found[:, side]).sum() / max(1, len(speech[side].places)))
        files = [cut.audio for cut in _cuts(folder / role, recording, len(times))]
        _write_audio(audio, times, files)
        if (layout := speakers[side].layout) and recording.ema:
            _write_ema(recording.ema, layout, audio.seconds, times, files)
        if labels := _label_files(take)[side]:
            try:
                _write_labels(labels, audio.seconds, times, files)
            except DataError as error:
                notes.append(f"The cuts have no phone labels. {error}")
        names = _numbered(take.name, len(times))
        write_textgrid(
            folder / f"{role}_{recording.name.replace('/', '_')}.TextGrid",
            "cuts",
            [(*span, name) for span, name in zip(times, names, strict=True)],
            audio.seconds,
        )
    (folder / _SUMMARY).write_text(json.dumps([len(found), shares, notes]), encoding="utf-8")


def _read_take(take: Recording) -> Audio:
    try:
        return read_audio(take.audio, take.channel, longest_seconds=LONGEST_TAKE_SECONDS)
    except TooLong as error:
        error.remedy = (
            f"Divide both speakers' takes at the same sentences into parts of up to "
            f"{LONGEST_TAKE_SECONDS // 60} minutes, in a folder for each speaker."
        )
        raise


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
