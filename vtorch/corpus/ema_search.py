"""Finding a recording's EMA file by name: beside it, or in a neighbouring folder.

Speakers' files often share names, and one speaker's EMA must never be taken for another's. So the
folders' names decide which are neighbours, and a file that lies with audio belongs to that audio.
"""

import glob
import os
import re
from collections import defaultdict
from collections.abc import Container
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from vtorch.corpus.names import some_of
from vtorch.errors import DataError
from vtorch.files.audio import AUDIO_SUFFIXES
from vtorch.files.ema import EMA_SUFFIXES
from vtorch.files.places import absolute, folded, words_in
from vtorch.files.tables import skim

# Marks a folder of exported copies, so that they aren't taken for their originals.
EXPORT_MARK = ".exported"

# Transcripts and labels have these suffixes too, so such a file's content decides.
_TEXT_SUFFIXES = frozenset({".csv", ".tsv"})
AUDIO_WORD = re.compile(r"(?i)(wave?|audio|sound|flac|acoustic)[ _-]?(s|files|data)?")
_EMA_WORD = re.compile(r"(?i)(ema|pos|mat|mview|txy)[ _-]?(s|files|data)?")
_TAG = re.compile(r"[ _-][^\W\d_]")  # starts `_BPC`, but not the `_2` of a second take
_LEVELS = 3  # how far above a recording its `wav/` may be


@dataclass(frozen=True)
class _Candidate:
    file: Path
    tag: str  # what its name adds to the recording's
    neighbour: Path | None  # the `pos/` that it lies under; None if it is beside the audio

    @property
    def pattern(self) -> str:
        """The `ema.files` that chooses it."""
        name = self.file.name
        ending = name[len(shared_stem(self.file)) - len(self.tag) - len(folded(name)) :]
        return f"{self.neighbour.name}/*{ending}" if self.neighbour else f"*{ending}"


@dataclass
class _Listing:
    audio: dict[str, Path] = field(default_factory=dict)  # by stem
    ema: list[Path] = field(default_factory=list)
    folders: dict[Path, set[str]] = field(default_factory=dict)  # with the words of their names
    named_for_audio: set[Path] = field(default_factory=set)  # of the folders
    exported: bool = False


class EmaSearch:
    """Lists each folder once. `files` is the setting `ema.files`."""

    def __init__(self, files: str | None = None) -> None:
        wanted = Path(files or "").expanduser()
        self._wanted_name = folded(wanted.name) if "*" in wanted.name else ""
        self._wanted_folder = wanted.parent if self._wanted_name else wanted
        self._list, self._candidates_in = cache(_list), cache(self._find_candidates)

    def ema_for(self, audio: Path) -> Path | None:
        """Raises DataError if several files may be the one."""
        found = [each for each in self._candidates(audio) if self._is_wanted(each, audio)]
        found = [each for each in found if may_hold_tracks(each.file)]
        beside = [each for each in found if not each.neighbour]
        if same_name := [each.file for each in beside if not each.tag]:
            # An articulograph's own file goes before a text export.
            return min(same_name, key=lambda f: (f.stem != audio.stem, _is_text(f), f))
        if beside and self._wanted_name:
            found = beside
        if len(found) > 1:
            settings = " or ".join(f"ema.files='{each.pattern}'" for each in found[:4])
            raise DataError(
                f"{audio}: its EMA may be any of {some_of([str(each.file) for each in found])}. "
                f"Choose with {settings}."
            )
        return found[0].file if found else None

    def companions(self, audio: Path) -> list[Path]:
        """Every file with an EMA suffix that goes with the audio, chosen or not."""
        return [each.file for each in self._candidates(audio)]

    def audio_for(self, ema: Path) -> Path | None:
        """The audio file that an EMA file goes with. Of several, the nearest."""
        own = absolute(ema.parent)
        folders = [own, *self._list(own).folders, own.parent]
        for top in [own, *own.parents][:_LEVELS]:
            folders += [each / own.relative_to(top) for each in self._list(top.parent).folders]
        for folder in folders:
            audio = self._list(folder).audio
            if (stem := _owner(ema, audio)) and own / ema.name in self.companions(audio[stem]):
                return _spelled_like(ema, audio[stem])
        return None

    def _candidates(self, audio: Path) -> list[_Candidate]:
        if audio.suffix.lower() not in AUDIO_SUFFIXES:  # a file that was named by itself
            self._list(absolute(audio.parent)).audio[shared_stem(audio)] = audio
        return self._candidates_in(audio.parent).get(shared_stem(audio), [])

    def _find_candidates(self, folder: Path) -> dict[str, list[_Candidate]]:
        """Those of each audio file in the folder, by its stem."""
        own = absolute(folder)
        found = defaultdict(list)
        for place, neighbour in {**self._neighbours(own), own: None}.items():
            there = self._list(place)
            taken = there.audio if neighbour and not self._is_wanted_folder(neighbour) else {}
            spelled = _spelled_like(folder, place) if neighbour else folder
            for file in there.ema:
                if (stem := _owner(file, self._list(own).audio)) and not _owner(file, taken):
                    tag = shared_stem(file)[len(stem) :]
                    found[stem].append(_Candidate(spelled / file.name, tag, neighbour))
        return found

    def _neighbours(self, own: Path) -> dict[Path, Path]:
        """Each folder to search, and its top: for `wav/ann`, `pos/ann` and `pos`."""
        siblings, inner = self._list(own.parent), self._list(own).folders
        words = words_in(own.name)
        if own in siblings.named_for_audio:  # `wav` has any; `ann_wav` has `ema`, not `bob_ema`
            theirs = words_in(*(f.name for f in siblings.named_for_audio)) - words
            near = [f for f, named in siblings.folders.items() if not named & theirs]
            near = [own.parent, *(f for f in near if _may_share_owner(words, words_in(f.name)))]
        else:  # `ann` has `ann_ema`, and `ema` unless that goes with a `wav`
            near = [f for f, named in siblings.folders.items() if words and words < named]
            if not siblings.named_for_audio:
                near += [f for f in siblings.folders if _EMA_WORD.fullmatch(f.name)]
        near += [f for f in inner if _EMA_WORD.fullmatch(f.name)]
        found = {folder: folder for folder in near}
        for top in own.parents[: _LEVELS - 1]:
            if AUDIO_WORD.fullmatch(top.name):
                found |= {f / own.relative_to(top): f for f in self._list(top.parent).folders}
        found = {place: top for place, top in found.items() if not self._list(top).exported}
        if self._wanted_folder.parts:
            found |= {f: f for f in (*siblings.folders, *inner) if self._is_wanted_folder(f)}
            if not any(map(self._is_wanted_folder, (own, *found, *found.values()))):
                far = absolute(self._wanted_folder)
                found[far] = far
        return found

    def _is_wanted(self, candidate: _Candidate, audio: Path) -> bool:
        places = candidate.neighbour, absolute(candidate.file.parent)
        if self._wanted_folder.parts and not any(map(self._is_wanted_folder, filter(None, places))):
            return False
        pattern = self._wanted_name.replace("*", glob.escape(folded(audio.stem)), 1)
        name = folded(candidate.file.name)
        return not pattern or fnmatchcase(name, pattern) or fnmatchcase(name, f"{pattern}.*")

    def _is_wanted_folder(self, folder: Path) -> bool:
        ending = tuple(part for part in self._wanted_folder.parts if part != "..")
        return folder.parts[-len(ending) :] == ending


def shared_stem(path: Path) -> str:
    """What a recording's files share. `X.ema.csv`, as vtorch writes it, goes with `X.wav`."""
    stem = folded(path.stem)
    return stem.removesuffix(".ema") if _is_text(path) else stem


def is_kind(name: str) -> bool:
    """Whether a folder is named for the kind of its files, as `wav` and `matfiles` are."""
    return bool(AUDIO_WORD.fullmatch(name) or _EMA_WORD.fullmatch(name))


def may_hold_tracks(path: Path) -> bool:
    """False for a text file of words or timed labels, rather than rows of numbers."""
    if not _is_text(path):
        return True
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


def _is_text(path: Path) -> bool:
    return path.suffix.lower() in _TEXT_SUFFIXES


def _owner(ema: Path, stems: Container[str]) -> str | None:
    """The longest of `stems` that is the file's name, or its name less a tag."""
    stem = shared_stem(ema)
    shorter = [stem[: tag.start()] for tag in _TAG.finditer(stem)]
    return next((each for each in (stem, *reversed(shorter)) if each in stems), None)


def _list(folder: Path) -> _Listing:
    listing = _Listing()
    with suppress(OSError):  # a neighbour may be absent, or somebody else's
        for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
            path = folder / entry.name
            if entry.name.startswith("."):
                listing.exported |= entry.name == EXPORT_MARK
            elif path.suffix.lower() in AUDIO_SUFFIXES:
                listing.audio.setdefault(shared_stem(path), path)
            elif path.suffix.lower() in EMA_SUFFIXES:
                listing.ema.append(path)
            elif entry.is_dir():
                listing.folders[path] = words_in(path.name)
                if any(map(AUDIO_WORD.fullmatch, listing.folders[path])):
                    listing.named_for_audio.add(path)
    return listing


def _may_share_owner(*folders: set[str]) -> bool:
    """By their words, less those for a kind of file or a rate."""
    ours, theirs = ({w for w in f if not is_kind(w) and not w[0].isdigit()} for f in folders)
    return ours <= theirs or theirs <= ours


def _spelled_like(given: Path, found: Path) -> Path:
    return found if given.is_absolute() else Path(os.path.relpath(found))
