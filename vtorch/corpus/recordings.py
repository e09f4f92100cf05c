"""Finding the recordings that a file, a folder or a pattern names. No audio is read."""

import glob
import logging
import os
import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from vtorch.corpus.ema_search import EmaSearch, may_hold_tracks, shared_stem
from vtorch.corpus.names import natural_order, some_of
from vtorch.errors import DataError, attempt
from vtorch.files.audio import AUDIO_SUFFIXES, USUAL_SUFFIXES, has_embedded_audio
from vtorch.files.decoding import looks_like_audio
from vtorch.files.ema import EMA_SUFFIXES
from vtorch.files.ema.layout import OWN_SUFFIX
from vtorch.files.places import folded
from vtorch.files.reading import reading

log = logging.getLogger(__name__)

# Marks converted audio within a folder of recordings, so that it isn't taken for more of them.
OUTPUT_MARK = ".converted"
WILDCARD = re.compile(r"[*?]|\[.+?\]")


@dataclass(frozen=True)
class Recording:
    """One utterance. `name` is its path within the folder, without suffix, and is unique there."""

    name: str
    audio: Path
    ema: Path | None = None
    channel: int | None = None  # from 1; None finds the speech
    ema_problem: str = ""  # if several files may be its EMA: which, and how to choose
    speaker: str = ""  # their name, once the recording is in a corpus


def find_recordings(
    path: Path | str, channel: int | None = None, ema_files: str | None = None
) -> list[Recording]:
    """The recordings of a file, a pattern, or a folder and its subfolders, in natural order.

    `ema_files` is the setting `ema.files`.
    """
    path = Path(path)
    with reading(path):
        if recordings := _recordings(path, channel, EmaSearch(ema_files)):
            return recordings
    suffixes = " ".join(sorted(AUDIO_SUFFIXES))
    raise DataError(f"{path}: holds no recordings ({suffixes} or MVIEW .mat). Check the path.")


@dataclass(frozen=True)
class EmaFile:
    """An EMA file, named as a recording is, and its audio if it has any."""

    name: str
    ema: Path
    audio: Path | None = None


def find_ema_files(path: Path | str, ema_files: str | None = None) -> list[EmaFile]:
    """The EMA files that a file, a folder or a pattern names, or else its recordings' EMA."""
    path, search = Path(path), EmaSearch(ema_files)
    with reading(path):
        own = _ema_files(path, search)
        recordings = [] if _names_ema(path) else _recordings(path, None, search)
    if problems := [each.ema_problem for each in recordings if each.ema_problem]:
        raise DataError(problems[0])
    # A recording has one EMA file, whichever others lie with it.
    found = [EmaFile(each.name, each.ema, each.audio) for each in recordings if each.ema]
    known = {each.audio for each in recordings}
    found += [each for each in own if each.audio not in known]
    unused = {each.ema for each in own} - {each.ema for each in found}
    if tables := [str(file) for file in unused if file.name.lower().endswith(OWN_SUFFIX)]:
        log.warning(  # they may be edits, which would else seem to have changed nothing
            "Not used, as their recordings have other EMA: %s. To use them, give '%s'.",
            some_of(sorted(tables), 5),
            Path(min(tables)).with_name(f"*{OWN_SUFFIX}"),
        )
    if not found:
        suffixes = " ".join(sorted(EMA_SUFFIXES))
        raise DataError(f"{path}: holds no EMA files ({suffixes}). Check the path.")
    return sorted(found, key=lambda each: natural_order(each.name))


def find_ema(
    path: Path, channel: int | None = None, ema_files: str | None = None
) -> tuple[list[Recording], dict[str, Path]]:
    """As `find_recordings`, but `path` may name EMA files instead, whose audio is looked for.

    Also gives, by name, those that have no audio.
    """
    search = EmaSearch(ema_files)
    with reading(path):
        if not _names_ema(path) and (recordings := _recordings(path, channel, search)):
            return recordings, {}
        found = _ema_files(path, search)
    if not found:
        raise DataError(f"{path}: holds neither recordings nor EMA files. Check the path.")
    recordings = [
        Recording(each.name, each.audio, each.ema, channel) for each in found if each.audio
    ]
    return recordings, {each.name: each.ema for each in found if not each.audio}


def base_folder(path: Path) -> Path:
    """The folder itself, a file's folder, or the one in which a pattern starts."""
    return next(folder for folder in (path, *path.parents) if folder.is_dir())


def _recordings(path: Path, channel: int | None, search: EmaSearch) -> list[Recording]:
    folder = base_folder(path)
    if path.is_file():
        found = [path]
    else:
        groups = _by_stem(_files(path))
        found = [audio for files in groups for audio in _audio_among(files)]
        # An MVIEW file that goes with an audio file is that recording's EMA, and not another.
        companions = {file.resolve() for audio in found for file in search.companions(audio)}
        others = (file for files in groups for file in files if file.suffix.lower() == ".mat")
        found += _mview_among([file for file in others if file.resolve() not in companions])
        _name_unused_audio(folder, groups, set(found))
    recordings = []
    for audio, name in _unique_names(found, folder).items():
        ema = audio if audio.suffix.lower() == ".mat" else attempt(search.ema_for, audio)
        if isinstance(ema, DataError):
            recordings.append(Recording(name, audio, None, channel, str(ema)))
        else:
            recordings.append(Recording(name, audio, ema, channel))
    return sorted(recordings, key=lambda recording: natural_order(recording.name))


def _names_ema(path: Path) -> bool:
    return path.is_file() and path.suffix.lower() in EMA_SUFFIXES


def _ema_files(path: Path, search: EmaSearch) -> list[EmaFile]:
    files = [file for file in _files(path) if file.suffix.lower() in EMA_SUFFIXES]
    files = files if _names_ema(path) else list(filter(may_hold_tracks, files))
    found = [
        EmaFile(name, file, search.audio_for(file) or (file if has_embedded_audio(file) else None))
        for file, name in _unique_names(files, base_folder(path)).items()
    ]
    return sorted(found, key=lambda each: natural_order(each.name))


def _files(path: Path) -> list[Path]:
    if path.exists():
        return list(_visible_files(path)) if path.is_dir() else [path]
    folder = base_folder(path)
    pattern = str(path.relative_to(folder))
    if not WILDCARD.search(pattern):
        raise DataError(f"{path}: there is no such file or folder. Check the path.")
    files: set[Path] = set()
    # Unlike Path.glob, this passes over hidden files.
    for match in map(Path, glob.glob(pattern, root_dir=folder, recursive=True)):  # noqa: PTH207
        if not any((folder / each / OUTPUT_MARK).exists() for each in (match, *match.parents[:-1])):
            found = folder / match
            files.update(_visible_files(found) if found.is_dir() else [found])
    if not files:
        raise DataError(f"{path}: matches no file in {folder}. Check the pattern.")
    return sorted(files)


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


def _by_stem(files: Iterable[Path]) -> list[list[Path]]:
    groups = defaultdict(list)
    for file in files:
        groups[file.parent, shared_stem(file)].append(file)
    return list(groups.values())


def _audio_among(files: list[Path]) -> list[Path]:
    usual = [file for file in files if file.suffix.lower() in USUAL_SUFFIXES]
    return usual or [file for file in files if file.suffix.lower() in AUDIO_SUFFIXES]


def _mview_among(files: list[Path]) -> Iterator[Path]:
    patterns = set()
    for file in files:
        # Looking inside is slow, so one file answers for all that differ from it only in numbers.
        pattern = re.sub(r"\d+", "0", str(file))
        if pattern in patterns or has_embedded_audio(file):
            patterns.add(pattern)
            yield file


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


def _unique_names(files: list[Path], folder: Path) -> dict[Path, str]:
    """Names without suffix, except that `a.wav` and `a.flac` keep theirs to stay apart."""
    whole = {file: file.relative_to(folder).as_posix() for file in files}
    names = {file: _without_suffix(name, file) for file, name in whole.items()}
    while True:
        counts = Counter(map(folded, names.values()))
        clashes = {f: whole[f] for f, n in names.items() if counts[folded(n)] > 1 and n != whole[f]}
        if not clashes:
            return names
        names |= clashes


def _without_suffix(name: str, file: Path) -> str:
    is_own = name.lower().endswith(OWN_SUFFIX)
    return name[: -len(OWN_SUFFIX)] if is_own else name.removesuffix(file.suffix)
