"""Phone labels: Praat's TextGrids and the .lab files of MOCHA, HTK, HTS and ESPS."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from math import isfinite
from pathlib import Path
from statistics import median
from typing import NamedTuple

from vtorch.files.places import absolute, folded, words_in
from vtorch.files.reading import Unreadable, read_whole, reading
from vtorch.files.tables import MAX_LIST_BYTES, decode

_SUFFIXES = (".textgrid", ".lab")  # an aligner turns a transcript in a .lab into a TextGrid
_LABEL_WORD = re.compile(r"(lab|tg|phn)s?(files)?|(label|text|grid|phon|align|annot|segment).*")
_LEVELS = 3  # of folders above a recording, in which another may mirror its own
_PHONE_TIER = re.compile(r"(?i)(?<![a-z])(phon|fon|phn)|^seg|^mau$|sampa|arpabet|\bipa\b")
_OTHER_TIER = re.compile(
    r"(?i)(?!.*phones$)"  # such as "Sylvia - phones"
    r".*(wor[dt]|^ort|^kan|syl|sentence|utterance|phrase|text|phonat|phonolog|\btone|stress)"
)
_LONGEST_USUAL_PHONE_S = 0.4
_OVERLAP_S = 0.01  # that rounded times may have
_HTK_UNIT_S = 1e-7
# Praat reads the texts and numbers that stand alone, so the long and the short form are the same.
_PRAAT_VALUE = re.compile(r'"((?:[^"]|"")*+)"|![^\n]*|(?<![^\s=])([-+]?\d[-+.\deE]*+)(?!\S)')
# Over the values' types, t for text and n for number: a header, then intervals or points.
_PRAAT_TIER = re.compile("ttnnn(?:(?:nnt)+|(?:nt)*)")
_STATE = re.compile(r"(.*)\[(\d+)\]|(?:(.+)[_.])?s(\d+)")  # a[2], a_s2 or s2
_CONTEXT = re.compile(r"(?:(?:[^-+^]*\^)?([^-+]+)-)?([^-+]+)(\+.+)?")  # l-p+r; HTS's ll^l-p+r=...


@dataclass(frozen=True)
class LabelSettings:
    tier: str | None = None  # of the TextGrids; None finds the phones


class Label(NamedTuple):
    start: float  # seconds
    end: float
    phone: str


class Tier(NamedTuple):
    name: str  # empty for a .lab file
    labels: list[Label]  # the intervals that have a text


def read_labels(path: Path, tier: str | None = None) -> list[Label]:
    """The labels of `read_tier`."""
    return read_tier(path, tier).labels


def read_tier(path: Path, name: str | None = None) -> Tier:
    """The interval tier of that name, which may be empty, or else the one with the phones."""
    tiers = read_tiers(path)
    with reading(path):
        if name is None or not is_textgrid(path):
            found = _phone_tiers([tier for tier in tiers if tier.labels], path)
        else:
            found = [tier for tier in tiers if tier.name == name]
            found = found or [tier for tier in tiers if folded(tier.name) == folded(name)]
        if len(found) != 1:
            raise Unreadable(_no_tier(name, found, tiers))
        labels = sorted(found[0].labels)
        for start, end, phone in labels:
            if not (isfinite(end - start) and start <= end):
                raise Unreadable(f"{phone} runs from {start:g} to {end:g} s. Mend its times.")
        for one, other in pairwise(labels):
            if other.start < one.end - _OVERLAP_S:
                raise Unreadable(f"has two labels at {other.start:g} s. Mend their times.")
        return Tier(found[0].name, labels)


def read_tiers(path: Path) -> list[Tier]:
    """A TextGrid's interval tiers, or a .lab file as one tier."""
    with reading(path):
        content = read_whole(path, MAX_LIST_BYTES)
        try:
            text = decode(content)
            return list(_from_textgrid(text)) if is_textgrid(path) else [Tier("", _from_lab(text))]
        except (Unreadable, ValueError, IndexError, OverflowError) as error:
            raise Unreadable(
                "isn't a whole TextGrid in text form, or lines of `start end phone`. "
                'Open it in Praat and choose "Save as text file".'
            ) from error


def is_textgrid(path: Path) -> bool:
    return path.suffix.lower() == ".textgrid"


def _phone_tiers(tiers: list[Tier], path: Path) -> list[Tier]:
    """Narrowed down by name and duration, then to the finest, then to the speaker in `path`."""
    tiers = [tier for tier in tiers if not _OTHER_TIER.match(tier.name)]
    named = [tier for tier in tiers if _PHONE_TIER.search(tier.name) or not is_textgrid(path)]
    tiers = list(filter(_are_short, named)) or named or list(filter(_are_short, tiers))
    tiers = [tier for tier in tiers if not any(_subdivides(other, tier) for other in tiers)]
    place = {word for word in words_in(*path.absolute().parts[-4:]) if not word.isdigit()}
    speakers = [{w for w in words_in(tier.name) if not _PHONE_TIER.search(w)} for tier in tiers]
    return [tier for tier, own in zip(tiers, speakers, strict=True) if own & place] or tiers


def _are_short(tier: Tier) -> bool:
    return median(end - start for start, end, _ in tier.labels) <= _LONGEST_USUAL_PHONE_S


def _subdivides(fine: Tier, coarse: Tier) -> bool:
    """As phones do words, and one speaker's phones don't another's."""
    ours, theirs = ({round(label.end, 3) for label in tier.labels} for tier in (fine, coarse))
    return len(ours) > len(theirs) and len(ours & theirs) >= 0.9 * len(theirs)


def _no_tier(name: str | None, found: list[Tier], tiers: list[Tier]) -> str:
    if not (names := ", ".join(f'"{tier.name}"' for tier in found or tiers if tier.name)):
        return "has no phones with their times. Align it by phone (in HTK, with HVite -m)."
    if len({tier.name for tier in found}) < len(found):
        return f"has tiers of the same name ({names}). Rename one in Praat."
    if found:
        return f"has several tiers that may be meant. Set labels.tier= to one of {names}."
    lacking = f'tier "{name}"' if name else "phones with their times"
    return f"has no {lacking}. Set labels.tier= to one of {names}."


def _from_textgrid(text: str) -> Iterator[Tier]:
    """Stated counts are often wrong after editing, so they only help to tell a cut-off file."""
    matches = [match for match in _PRAAT_VALUE.finditer(text) if match.lastindex]
    values = [match[2] or match[1].replace('""', '"') for match in matches]
    types = "".join("n" if match[2] else "t" for match in matches)
    tiers = list(_PRAAT_TIER.finditer(types, 5))
    whole = types == "ttnnn" + "".join(tier[0] for tier in tiers)
    if not whole or values[1] != "TextGrid" or len(tiers) < int(values[4]):
        raise ValueError
    for tier in tiers:
        kind, name, _, end, size, *rest = values[slice(*tier.span())]
        if kind == "IntervalTier":
            rows = zip(map(float, rest[::3]), map(float, rest[1::3]), rest[2::3], strict=True)
            if tier is tiers[-1] and len(rest) < 3 * int(size) and float(rest[-2]) < float(end):
                raise ValueError
            yield Tier(name, [Label(a, b, _tidy(text)) for a, b, text in rows if text.strip()])


def _from_lab(text: str) -> list[Label]:
    rows = [row for line in text.splitlines() if (row := line.split())]
    if ["#"] in rows:  # ESPS: a header, then each label's end and a colour
        rows = rows[rows.index(["#"]) + 1 :]
        rows = [[a[0], b[0], *b[2:]] for a, b in zip([["0"], *rows], rows, strict=False)]
    if not any(re.fullmatch(r"[\d.]+", row[0]) and len(row) > 2 for row in rows):
        return []  # a transcript
    unit = _HTK_UNIT_S if float(rows[-1][1]) > 1_000_000 else 1
    timed = [(float(a) * unit, float(b) * unit, rest) for a, b, *rest in rows if rest]
    if 2 * sum(bool(_STATE.fullmatch(rest[0])) for _, _, rest in timed) > len(timed):
        return _without_context(_from_states(timed))
    return _without_context([Label(start, end, _tidy(rest[0])) for start, end, rest in timed])


def _from_states(rows: list[tuple[float, float, list[str]]]) -> list[Label]:
    """HMM states joined into phones. HTK names the model after its first state and any score."""
    labels: list[Label] = []
    last = 0  # the previous row's state
    for start, end, (state, *rest) in rows:
        match = _STATE.fullmatch(state)  # a pause may be labelled whole
        model, number = (match[1] or match[3], int(match[2] or match[4])) if match else (state, 0)
        named = next((word for word in rest if not re.fullmatch(r"[-+]?\.?\d[-+.\de]*", word)), "")
        if not (last or model or named):
            return []  # states alone
        if named or (model and (not last or model != labels[-1].phone or number <= last)):
            labels.append(Label(start, end, model or named))
        labels[-1], last = labels[-1]._replace(end=end), number
    return labels


def _without_context(labels: list[Label]) -> list[Label]:
    """A hyphen alone marks a context only if it follows the previous phone: TIMIT has ax-h."""
    parts = [m.groups() if (m := _CONTEXT.fullmatch(p)) else (None, p, None) for *_, p in labels]
    if any(right for *_, right in parts) or any(a[1] == b[0] for a, b in pairwise(parts)):
        return [label._replace(phone=own[1]) for label, own in zip(labels, parts, strict=True)]
    return labels


def _tidy(text: str) -> str:
    return unicodedata.normalize("NFC", " ".join(text.split()))


def find_labels(audio: Sequence[Path]) -> list[Path | None]:
    """Each recording's label file, if it has one: a TextGrid before a .lab, then the nearest."""

    @cache
    def listing(folder: Path) -> dict[str, Path]:
        with suppress(OSError):
            return {folded(path.name): path for path in sorted(folder.iterdir())}
        return {}

    @cache
    def places(folder: Path) -> list[Path]:
        return [folder, *_label_folders(folder)]

    def find(path: Path) -> Path | None:
        folders = places(absolute(path.parent))
        names = [folded(path.stem) + suffix for suffix in _SUFFIXES]
        return next((f for name in names for p in folders if (f := listing(p).get(name))), None)

    return [find(path) for path in audio]


def _label_folders(folder: Path) -> Iterator[Path]:
    """For `wav/bob`: `wav/bob/lab`, `wav/lab`, `wav/bob_lab` and `lab/bob`, but not `wav/ann_lab`.

    Each is named for labels, with no other word but those in the path of `folder`.
    """
    own = {"files", *words_in(*folder.parts[-_LEVELS:])}
    for parent in [folder, *folder.parents][: _LEVELS + 1]:
        below = folder.relative_to(parent).parts[1:]
        with suppress(OSError):
            for other in sorted(parent.iterdir()):
                words = words_in(other.name)
                named = set(filter(_LABEL_WORD.fullmatch, words))
                if named and words <= named | own:
                    yield other.joinpath(*below)
