"""Phone labels: Praat's TextGrids and the .lab files of MOCHA, HTK and ESPS, and where they lie."""

import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import islice
from math import isfinite
from pathlib import Path
from statistics import median
from typing import NamedTuple

from vtorch.files.reading import Unreadable, read_whole, reading
from vtorch.files.tables import MAX_LIST_BYTES, decode

_SUFFIXES = (".textgrid", ".lab")  # an aligner turns a transcript in a .lab into a TextGrid
_LABEL_WORD = re.compile(r"(lab|tg|phn)s?(files)?|(label|text|grid|phon|align|annot|segment).*")
_LEVELS = 3  # of folders above a recording, in which another may mirror its own
_PHONE_TIER = re.compile(r"(?i)phon|fon|phn|^seg|^mau$")
_OTHER_TIER = re.compile(r"(?i)word|^ort|^kan|syl|sentence|utterance|phrase|text")
_LONGEST_USUAL_PHONE_S = 0.4
_HTK_UNIT_S = 1e-7
# Praat reads the texts and numbers that stand alone, so the long and the short form are the same.
_PRAAT_VALUE = re.compile(r'"((?:[^"]|"")*+)"|![^\n]*|(?<![^\s=])([-+]?\d[-+.\deE]*+)(?!\S)')
_IN_CONTEXT = re.compile(r"[^-+]+-([^-+]+)\+.+")  # HTK's l-p+r, and HTS's longer form


class Label(NamedTuple):
    start: float  # seconds
    end: float
    phone: str


def read_labels(path: Path) -> list[Label]:
    """The stretches that have a label."""
    with reading(path):
        parse = _from_textgrid if path.suffix.lower() == ".textgrid" else _from_lab
        try:
            labels = parse(decode(read_whole(path, MAX_LIST_BYTES)))
        except (Unreadable, ValueError, IndexError, OverflowError) as error:
            raise Unreadable(
                "isn't a whole TextGrid in text form, or lines of `start end phone`. "
                'Open it in Praat and choose "Save as text file".'
            ) from error
        if not labels:
            raise Unreadable(
                'has no phones with their times. Align it, or name its tier of phones "phones".'
            )
        for start, end, phone in labels:
            if not (isfinite(end - start) and start <= end):
                raise Unreadable(f"{phone} runs from {start:g} to {end:g} s. Mend its times.")
        return labels


def _from_textgrid(text: str) -> list[Label]:
    """The interval tier whose name speaks of phones, or else that with the most labels."""
    values = (
        match[2] or match[1].replace('""', '"')
        for match in _PRAAT_VALUE.finditer(text)
        if match.lastindex
    )
    _, kind, _, _, count = islice(values, 5)
    if kind != "TextGrid":
        raise ValueError(kind)
    tiers = []
    for _ in range(int(count)):
        kind, name, _, _, size = islice(values, 5)
        labels = []
        for _ in range(int(size)):
            if kind == "IntervalTier":
                start, end, phone = islice(values, 3)
                labels += _labelled(float(start), float(end), phone)
            else:  # a point's time and mark
                _, _ = islice(values, 2)
        if labels and (_PHONE_TIER.search(name) or _might_be_phones(name, labels)):
            tiers.append((bool(_PHONE_TIER.search(name)), len(labels), labels))
    return max(tiers)[-1] if tiers else []


def _might_be_phones(tier: str, labels: list[Label]) -> bool:
    usual = median(label.end - label.start for label in labels)
    return usual <= _LONGEST_USUAL_PHONE_S and not _OTHER_TIER.search(tier)


def _from_lab(text: str) -> list[Label]:
    rows = [row for line in text.splitlines() if (row := line.split())]
    if ["#"] in rows:  # ESPS: a header, then each label's end and a colour
        rows = rows[rows.index(["#"]) + 1 :]
        rows = [[a[0], b[0], *b[2:]] for a, b in zip([["0"], *rows], rows, strict=False)]
    if not any(re.fullmatch(r"[\d.]+", row[0]) and len(row) > 2 for row in rows):
        return []  # a transcript
    unit = _HTK_UNIT_S if float(rows[-1][1]) > 1_000_000 else 1
    labels = []
    for start, end, *rest in rows:
        phone = rest[0] if rest else ""
        phone = match[1] if (match := _IN_CONTEXT.fullmatch(phone)) else phone
        labels += _labelled(float(start) * unit, float(end) * unit, phone)
    return labels


def _labelled(start: float, end: float, text: str) -> list[Label]:
    phone = unicodedata.normalize("NFC", " ".join(text.split()))
    return [Label(start, end, phone)] if phone else []


def find_labels(audio: Sequence[Path]) -> list[Path | None]:
    """Each recording's label file, if it has one: a TextGrid before a .lab, then the nearest."""

    @cache
    def listing(folder: Path) -> dict[str, Path]:
        with suppress(OSError):
            return {_folded(path.name): path for path in sorted(folder.iterdir())}
        return {}

    @cache
    def places(folder: Path) -> list[Path]:
        return [folder, *_label_folders(folder)]

    def find(path: Path) -> Path | None:
        folders = places(Path(os.path.abspath(path.parent)))  # noqa: PTH100 (resolve follows links)
        names = [_folded(path.stem) + suffix for suffix in _SUFFIXES]
        return next((f for name in names for p in folders if (f := listing(p).get(name))), None)

    return [find(path) for path in audio]


def _label_folders(folder: Path) -> Iterator[Path]:
    """For `wav/bob`: `wav/bob/lab`, `wav/lab`, `wav/bob_lab` and `lab/bob`, but not `wav/ann_lab`.

    Each is named for labels, with no other word but those in the path of `folder`.
    """
    own = {"files", *_words(" ".join(folder.parts[-_LEVELS:]))}
    for parent in [folder, *folder.parents][: _LEVELS + 1]:
        below = folder.relative_to(parent).parts[1:]
        with suppress(OSError):
            for other in sorted(parent.iterdir()):
                words = _words(other.name)
                named = set(filter(_LABEL_WORD.fullmatch, words))
                if named and words <= named | own:
                    yield other.joinpath(*below)


def _words(name: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", _folded(name)))


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
