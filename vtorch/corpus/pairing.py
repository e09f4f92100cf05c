"""Pairing two speakers' recordings by sentence, when the names may also carry the speaker.

An *affix* is a part that most of one folder's names share, such as `msak0_`. Each affix is stripped
in turn on each side, shortest first. The choice that pairs most files without undoing earlier pairs
is kept.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from typing import NamedTuple

from vtorch.corpus.names import SEPARATORS, Key, has_number, name_key, natural_order, some_of, units
from vtorch.corpus.recordings import Recording
from vtorch.errors import DataError, raise_together


class NotParallel(DataError):
    """Two speakers' recordings that give no pairs. Its arguments are the cause and the remedy."""

    def __str__(self) -> str:
        return f"{' '.join(self.args)} Or use method=encoder, which needs no parallel sentences."


@dataclass(frozen=True)
class Pair:
    """One sentence, said by both speakers. Pairs of one `group` stay on one side of a split."""

    name: str
    group: str
    source: Recording
    target: Recording

    @classmethod
    def alone(cls, recording: Recording) -> "Pair":
        """A recording paired with itself. `a.wav` and `a.flac` are one group."""
        group = recording.name.removesuffix(recording.audio.suffix)
        return cls(recording.name, group, recording, recording)

    def file_sizes(self) -> list[int]:
        """The bytes of the source's and the target's audio; 0 for a file that isn't there."""
        files = self.source.audio, self.target.audio
        return [file.stat().st_size if file.exists() else 0 for file in files]


def in_order(pairs: Iterable[Pair]) -> tuple[Pair, ...]:
    return tuple(sorted(pairs, key=lambda pair: natural_order(pair.name)))


class _Name(NamedTuple):
    """A file name, or what is left of it, unit by unit: as compared and as written."""

    key: Key
    text: list[str]

    def without(self, start: int, stop: int) -> "_Name":
        return _Name(self.key[:start] + self.key[stop:], self.text[:start] + self.text[stop:])

    def starts_word(self, at: int) -> bool:
        return at in (0, len(self.key)) or self.text[at - 1][-1] in SEPARATORS


class _Stripped(NamedTuple):
    """One folder's names with one affix stripped."""

    length: int  # of the affix, in units
    penalty: int  # 0 if the cut falls between words, 2 if within a lower-case word
    names: dict[int, _Name]  # by position in the folder; only those that have the affix


_Match = tuple[list[int], list[int]]  # the source's and the target's recordings of one sentence


def pair_recordings(
    source: Sequence[Recording], target: Sequence[Recording]
) -> tuple[list[Pair], list[Recording]]:
    """The pairs in natural order, and the recordings without a partner.

    Raises DataError if nothing pairs, or if a folder holds a paired sentence twice.
    """
    sides = source, target
    stripped, matches = _best_affixes(source, target)
    if not matches:
        examples = [some_of([recording.name for recording in side], 3) for side in sides]
        raise NotParallel(
            f"No sentence is in both folders: one has {examples[0]}; the other has {examples[1]}.",
            "Both speakers must say the same sentences, in files named alike but for the speaker.",
        )
    matches, by_folder = _matched_by_subfolder(matches, source, target)
    raise_together(
        [
            DataError(
                f"{' and '.join(str(side[i].audio) for i in found)}: the same sentence "
                "more than once. Keep one of them in the folder."
            )
            for match in matches
            for side, found in zip(sides, match, strict=True)
            if len(found) > 1
        ]
    )
    pairs = []
    for (i,), (j,) in matches:
        # The least of the two spellings, so that the name is the same in both directions.
        name = min(
            (_subfolder(side[k]) if by_folder else "")
            + ("".join(variant.names[k].text).rstrip(SEPARATORS) or side[k].audio.stem)
            for side, variant, k in zip(sides, stripped, (i, j), strict=True)
        )
        pairs.append(Pair(name, name, source[i], target[j]))
    paired = {pair.source for pair in pairs} | {pair.target for pair in pairs}
    unpaired = [recording for recording in (*source, *target) if recording not in paired]
    return list(in_order(pairs)), unpaired


def name_like(recording: Recording, example: Pair, partnered: Recording) -> str:
    """Its name without the affix that `partnered`, the same speaker's, loses in `example`."""
    before, found, after = partnered.name.rpartition(example.name)
    return recording.name.removeprefix(before).removesuffix(after if found else "")


def _best_affixes(
    source: Sequence[Recording], target: Sequence[Recording]
) -> tuple[tuple[_Stripped, _Stripped], list[_Match]]:
    ours, theirs = list(_stripped(source)), list(_stripped(target))
    # An index of keys finds the few combinations that pair anything, in linear time.
    by_key = defaultdict(set)
    for j, variant in enumerate(theirs):
        for name in variant.names.values():
            by_key[name.key].add(j)
    combinations = {
        (i, j)
        for i, variant in enumerate(ours)
        for name in variant.names.values()
        for j in by_key.get(name.key, ())
    }
    best, best_score = (ours[0], theirs[0]), (0, 0)
    best_matches: list[_Match] = []
    for i, j in sorted(combinations, key=lambda c: (ours[c[0]].length + theirs[c[1]].length, c)):
        matches = _matches(
            *(((k, name.key) for k, name in side.names.items()) for side in (ours[i], theirs[j]))
        )
        score = len(matches), -ours[i].penalty - theirs[j].penalty
        # One partner may change, to allow for a stray copy of one of the other speaker's files.
        if score > best_score and _changed_partners(best_matches, matches) <= 1:
            best, best_score, best_matches = (ours[i], theirs[j]), score, matches
    return best, best_matches


def _stripped(recordings: Sequence[Recording]) -> Iterator[_Stripped]:
    """The names as they are, then without each affix at their ends or in their middle."""
    names = [_Name(name_key(r.audio.stem), units(r.audio.stem)) for r in recordings]
    yield _Stripped(0, 0, dict(enumerate(names)))

    def common(parts: Iterable[Key]) -> list[Key]:
        return [part for part, count in Counter(parts).items() if 2 * count >= len(names)]

    starts = common(name.key[:at] for name in names for at in range(len(name.key)))
    ends = common(name.key[at:] for name in names for at in range(1, len(name.key) + 1))
    for start, end in product(starts, ends):
        matching = {
            k: name
            for k, name in enumerate(names)
            if (stop := len(name.key) - len(end)) > len(start)
            and (name.key[: len(start)], name.key[stop:]) == (start, end)
        }
        if not matching or not (start or end):
            continue
        first = next(iter(matching.values()))
        cuts = len(start), len(first.key) - len(end)
        # A lone name can't show which part is the speaker, so its sentence number must stay.
        keeps_number = has_number(first.key[slice(*cuts)]) and not has_number(end)
        if len(matching) == 1 and not (keeps_number and sum(map(str.isdecimal, start)) <= 1):
            continue
        yield _Stripped(
            len(start) + len(end),
            sum(1 + _within_word(first, at) for at in cuts if not first.starts_word(at)),
            {
                k: name.without(len(name.key) - len(end), len(name.key)).without(0, len(start))
                for k, name in matching.items()
            },
        )

    words = [_inner_words(name) for name in names]
    for word in common(word for spans in words for word in spans):
        rest = {k: names[k].without(*spans[word]) for k, spans in enumerate(words) if word in spans}
        if len(rest) > 1:
            yield _Stripped(len(word), 0, rest)


def _within_word(name: _Name, at: int) -> bool:
    return name.text[at - 1].isalpha() and name.text[at].islower()


def _inner_words(name: _Name) -> dict[Key, tuple[int, int]]:
    """Each word but the first and the last, with its start and stop."""
    starts = [at for at in range(1, len(name.key)) if name.starts_word(at)]
    return {name.key[start:stop]: (start, stop) for start, stop in pairwise(starts)}


def _matches(source: Iterable[tuple[int, Key]], target: Iterable[tuple[int, Key]]) -> list[_Match]:
    found: dict[Key, _Match] = defaultdict(lambda: ([], []))
    for side, keys in enumerate((source, target)):
        for position, key in keys:
            found[key][side].append(position)
    return [match for match in found.values() if all(match)]


def _changed_partners(before: list[_Match], after: list[_Match]) -> int:
    forwards = {ours[0]: theirs for ours, theirs in after}
    backwards = {theirs[0]: ours for ours, theirs in after}
    return sum(
        forwards.get(ours[0], theirs) != theirs or backwards.get(theirs[0], ours) != ours
        for ours, theirs in before
    )


def _subfolder(recording: Recording) -> str:
    return recording.name[: recording.name.rfind("/") + 1]


def _matched_by_subfolder(
    matches: list[_Match], source: Sequence[Recording], target: Sequence[Recording]
) -> tuple[list[_Match], bool]:
    """Where names recur in several subfolders (`sad/01`, `glad/01`), those must agree too."""
    if all(len(ours) == len(theirs) == 1 for ours, theirs in matches):
        return matches, False
    narrowed = [
        match
        for ours, theirs in matches
        for match in _matches(
            ((i, name_key(_subfolder(source[i]))) for i in ours),
            ((j, name_key(_subfolder(target[j]))) for j in theirs),
        )
    ]
    return (narrowed, True) if narrowed else (matches, False)
