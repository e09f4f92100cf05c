"""Finding the recordings in a folder, and the EMA file beside each. No audio is read."""

import logging
import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from vtorch.corpus.names import natural_order, some_of
from vtorch.errors import DataError
from vtorch.files.audio import AUDIO_SUFFIXES, USUAL_SUFFIXES, has_embedded_audio
from vtorch.files.decoding import looks_like_audio
from vtorch.files.ema import EMA_SUFFIXES
from vtorch.files.tables import skim

log = logging.getLogger(__name__)

# Transcripts and labels have these suffixes too, so such a file's content decides.
TEXT_SUFFIXES = frozenset({".csv", ".tsv"})
# Marks converted audio within a folder of recordings, so that it isn't taken for more of them.
OUTPUT_MARK = ".converted"


@dataclass(frozen=True)
class Recording:
    """One utterance. `name` is its path within the folder, without suffix, and is unique there."""

    name: str
    audio: Path
    ema: Path | None = None
    channel: int | None = None  # from 1; None finds the speech


def find_recordings(path: Path | str, channel: int | None = None) -> list[Recording]:
    """The recording at `path`, or those in that folder and its subfolders, in natural order."""
    path = Path(path)
    try:
        if path.is_file():
            beside = _by_stem(path.parent.iterdir())[_stem(path)]
            return [Recording(path.stem, path, _ema_for(path, beside), channel)]
        if not path.is_dir():
            raise DataError(f"{path}: there is no such file or folder. Check the path.")
        mview_patterns: set[str] = set()
        groups = _by_stem(_visible_files(path)).values()
        found = {
            audio: _ema_for(audio, files)
            for files in groups
            for audio in _audio_among(files, mview_patterns)
        }
    except OSError as error:
        raise DataError(f"{error.filename or path}: can't be read ({error.strerror}).") from error
    _name_unused_audio(path, groups, found)
    if not found:
        suffixes = " ".join(sorted(AUDIO_SUFFIXES))
        raise DataError(f"{path}: holds no recordings ({suffixes} or MVIEW .mat). Check the path.")
    names = _unique_names(list(found), path)
    recordings = [Recording(names[audio], audio, ema, channel) for audio, ema in found.items()]
    return sorted(recordings, key=lambda recording: natural_order(recording.name))


def _visible_files(folder: Path) -> Iterator[Path]:
    def fail(error: OSError) -> None:
        raise error

    visited = set()  # links may lead in a circle
    for parent, folders, files in os.walk(folder, onerror=fail, followlinks=True):
        place = Path(parent).resolve()
        if place in visited:
            folders.clear()
            continue
        visited.add(place)
        folders[:] = sorted(
            name
            for name in folders
            if not name.startswith(".") and not Path(parent, name, OUTPUT_MARK).exists()
        )
        yield from (Path(parent, name) for name in files if not name.startswith("."))


def _folded(name: str) -> str:
    """A name as the file systems that ignore letter case and accent encoding see it."""
    return unicodedata.normalize("NFC", name).casefold()


def _stem(path: Path) -> tuple[Path, str]:
    """What a recording's files share. `X.ema.csv`, as conversion writes it, goes with `X.wav`."""
    stem = _folded(path.stem)
    return path.parent, stem.removesuffix(".ema") if path.suffix.lower() in TEXT_SUFFIXES else stem


def _by_stem(files: Iterable[Path]) -> dict[tuple[Path, str], list[Path]]:
    groups = defaultdict(list)
    for file in files:
        groups[_stem(file)].append(file)
    return groups


def _audio_among(files: list[Path], mview_patterns: set[str]) -> list[Path]:
    """The audio files, or else an MVIEW file, whose name's pattern joins `mview_patterns`."""
    for suffixes in (USUAL_SUFFIXES, AUDIO_SUFFIXES):
        if audio := [file for file in files if file.suffix.lower() in suffixes]:
            return audio
    for file in files:
        # Looking inside is slow, so one file answers for all that differ from it only in numbers.
        pattern = re.sub(r"\d+", "0", file.name)
        if file.suffix.lower() == ".mat" and (
            pattern in mview_patterns or has_embedded_audio(file)
        ):
            mview_patterns.add(pattern)
            audio.append(file)
    return audio


def _name_unused_audio(folder: Path, groups: Iterable[list[Path]], used: Container[Path]) -> None:
    beside: list[str] = []
    alone: list[str] = []
    for files in groups:
        (beside if any(file in used for file in files) else alone).extend(
            file.relative_to(folder).as_posix()
            for file in files
            if file not in used
            and file.suffix.lower() not in EMA_SUFFIXES
            and (file.suffix.lower() in AUDIO_SUFFIXES or looks_like_audio(file))
        )
    if beside:
        log.info(
            "%s: not used, as a recording has the same name: %s", folder, some_of(sorted(beside), 3)
        )
    if alone:
        log.warning(
            "%s: not used, for want of an audio suffix: %s. Rename them to end in .wav; "
            "raw samples need saving as WAV.",
            folder,
            some_of(sorted(alone), 50),
        )


def _ema_for(audio: Path, files: list[Path]) -> Path | None:
    """The EMA file among `files`; an articulograph's own file goes before a text export."""
    candidates = sorted(
        (file.stem != audio.stem, file.suffix.lower() in TEXT_SUFFIXES, file)
        for file in files
        if file.suffix.lower() in EMA_SUFFIXES
    )
    return next((file for _, text, file in candidates if not text or _holds_tracks(file)), None)


def _holds_tracks(path: Path) -> bool:
    """Whether a text file has rows of numbers, rather than words or timed labels."""
    with path.open("rb") as file:
        lines = skim(file.read(32_768)).splitlines()
    rows = 0
    for line in lines:
        fields = re.findall(r'[^\s,;"]+', line)
        numbers = sum(bool(re.fullmatch(r"(?i)[-+.\de]*\d|nan", field)) for field in fields)
        rows += numbers >= 8 or numbers == len(fields) >= 3
        if rows == 3:
            return True
    return False


def _unique_names(files: list[Path], folder: Path) -> dict[Path, str]:
    """Names without suffix, except that `a.wav` and `a.flac` keep theirs to stay apart."""
    whole = {file: file.relative_to(folder).as_posix() for file in files}
    names = {file: name.removesuffix(file.suffix) for file, name in whole.items()}
    while True:
        counts = Counter(map(_folded, names.values()))
        clashes = {
            f: whole[f] for f, n in names.items() if counts[_folded(n)] > 1 and n != whole[f]
        }
        if not clashes:
            return names
        names |= clashes
