"""Choosing test and training sentences. The choice depends on the groups' names alone."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from vtorch.corpus.names import Key, groups_of, name_key, some_of
from vtorch.corpus.pairing import Pair, name_like
from vtorch.corpus.recordings import Recording
from vtorch.corpus.sentence_list import read_sentence_list
from vtorch.errors import DataError
from vtorch.settings.config import require


def grouped(pairs: Sequence[Pair], pattern: str, setting: str = "corpus.group") -> list[Pair]:
    """The pairs, each in the group named by the part of its name that `pattern` matches."""
    found = groups_of([pair.name for pair in pairs], pattern, setting)
    spellings: dict[Key, str] = {}
    return [
        replace(pair, group=spellings.setdefault(name_key(group), group))
        for pair, group in zip(pairs, found, strict=True)
    ]


def singles(
    unpaired: Sequence[Recording], pairs: Sequence[Pair], pattern: str | None
) -> tuple[Pair, ...]:
    """Recordings without a partner, each in the group that it would be in if it had one."""
    found, example, taken = [], pairs[0], {pair.name for pair in pairs}
    for each in unpaired:
        partnered = example.source if each.speaker == example.source.speaker else example.target
        name = name_like(each, example, partnered)
        match = re.search(pattern, name) if pattern else None
        own = each.name + "+" * (each.name in taken)  # as after a slip in the numbering
        found.append(Pair(own, match[0] if match else name, each, each))
    return tuple(found)


def held_out(pairs: Sequence[Pair], test: int | None) -> list[Pair]:
    """Whole groups, until there are `test` pairs of each speaker (None: a tenth)."""
    require((test or 0) >= 0, f"corpus.test={test} must be 0 or more, or a list in a file.")
    groups, total = _shuffled_groups(pairs), _by_speaker(pairs)
    wanted = {name: max(1, round(n / 10)) if test is None else test for name, n in total.items()}
    chosen, taken = [], Counter[str]()
    for group in groups:
        counts = _by_speaker(group)
        # A tenth never takes a speaker's last sentences. A number that does so is refused later.
        spares = test is not None or all(
            taken[name] + counts[name] < total[name] for name in counts
        )
        if spares and any(taken[name] < wanted[name] for name in counts):
            chosen += group
            taken += counts
    return chosen


def for_training(pairs: Sequence[Pair], test: Sequence[Pair], count: int | None) -> list[Pair]:
    """`count` of each speaker's untested pairs (None: all). A larger count only adds pairs."""
    tested, chosen = {pair.name for pair in test}, []
    # From the far end of the shuffle, so that the size of the test set doesn't change the choice.
    rest = [p for group in _shuffled_groups(pairs)[::-1] for p in group if p.name not in tested]
    for speaker, total in _by_speaker(pairs).items():
        own = [pair for pair in rest if pair.target.speaker == speaker]
        require(
            bool(own),
            f"corpus.test holds out all {total} sentences of {speaker}, leaving none to train on. "
            "Hold out fewer; 0 trains on all. Groups and repeated texts are held out whole.",
        )
        require(
            count is None or 1 <= count <= len(own),
            f"corpus.train={count} must be from 1 to {len(own)}, the sentences of {speaker} that "
            "aren't held out. corpus.train=null takes them all.",
        )
        chosen += own[:count]
    return chosen


def fold_tests(pairs: Sequence[Pair], count: int) -> list[list[Pair]]:
    """`count` test sets, which together hold every group once, and share out each speaker's."""
    groups = sorted(_shuffled_groups(pairs), key=lambda group: sorted(_by_speaker(group)))
    require(
        2 <= count <= len(groups),
        f"{count} folds can't be made. Choose from 2 to the number of groups, {len(groups)}. "
        "The repeats of a text are one group.",
    )
    return [[pair for group in groups[fold::count] for pair in group] for fold in range(count)]


def texts_on_both_sides(
    train: Sequence[Pair], test: Sequence[Pair], by_text: Sequence[Pair]
) -> list[str]:
    """A note, if a tested pair's group in `by_text` is also trained on."""
    text = {pair.name: pair.group for pair in by_text}
    trained = {text[pair.name]: pair.name for pair in train}
    found = [f"{p.name} like {trained[text[p.name]]}" for p in test if text[p.name] in trained]
    note = (
        f"{len(found)} of the {len(test)} held-out utterances seem to repeat a training text "
        f"({some_of(found, 3)}), which flatters the scores. List whole texts in corpus.test=FILE, "
        "or set corpus.test to a number and leave corpus.group out."
    )
    return [note] if found else []


def _by_speaker(pairs: Sequence[Pair]) -> Counter[str]:
    return Counter(pair.target.speaker for pair in pairs)


def _shuffled_groups(pairs: Sequence[Pair]) -> list[list[Pair]]:
    """Ordered by a hash of the name: the same on every machine, and stable as files come and go."""
    groups = defaultdict(list)
    for pair in pairs:
        groups[pair.group].append(pair)
    hashes = {name: hashlib.sha256(ascii(name_key(name)).encode()).digest() for name in groups}
    return [groups[name] for name in sorted(groups, key=hashes.__getitem__)]


def listed(path: Path, pairs: Sequence[Pair], whole_groups: bool) -> list[Pair]:
    """The pairs that a file lists."""
    chosen = read_sentence_list(path, pairs)
    names, groups = {pair.name for pair in chosen}, {pair.group for pair in chosen}
    missing = [pair.name for pair in pairs if pair.group in groups and pair.name not in names]
    if missing and whole_groups:
        raise DataError(
            f"{path}: lists only part of a group, so a text would be both trained on and tested. "
            f"Add {some_of(missing)}, or change corpus.group."
        )
    return chosen
