"""Two speakers' long takes of one text, as a corpus of pairs."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from vtorch.corpus.cutting import Take, cut_once, numbered, with_cuts
from vtorch.corpus.names import natural_order
from vtorch.corpus.pairing import NotParallel, Pair
from vtorch.corpus.parallel import Corpus, file_sizes
from vtorch.corpus.recordings import Recording
from vtorch.files.audio import Audio, TooLong, outlasts, read_audio
from vtorch.files.labels import find_labels

log = logging.getLogger(__name__)

LONGEST_SENTENCE_SECONDS = 60  # aligning two of these exactly takes up to 1.2 GB
SHORTEST_TAKE_SECONDS, LONGEST_TAKE_SECONDS = 20, 30 * 60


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
    long = _takes_among(corpus.pairs)
    if not long:
        return corpus
    pairs = [pair for pair in corpus.pairs if pair not in long]
    notes, singles = list(corpus.notes), list(corpus.singles)
    textgrids: list[Path] = []
    cuts_of: dict[Recording, list[Recording]] = {}
    for pair in long:
        takes = _takes_of(pair, corpus)
        cut = partial(_cut, takes, pair.name)
        folder, (count, shares, remarks) = cut_once(pair.name, takes, cache, cut)
        both = f"{pair.source.audio} and {pair.target.audio}"
        if not count:
            notes.append(f"Left out {both}: too little of what they say is the same.")
            singles += [replace(pair, source=pair.target), replace(pair, target=pair.source)]
            continue
        notes.append(
            f"Cut {both} into {count} pairs, which hold {shares[0]:.0%} and {shares[1]:.0%} of "
            f"their speech. The cuts are in {folder}."
        )
        notes += remarks
        cuts = [take.cuts(folder, count) for take in takes]
        cuts_of |= zip((pair.source, pair.target), cuts, strict=True)
        names = numbered(pair.name, count)
        pairs += map(Pair, names, [pair.group] * count if grouped else names, *cuts)
        textgrids += folder.glob("*.TextGrid")
    if not pairs:
        raise NotParallel(
            f"{both}: too little of what they say is the same.",
            "Both speakers must read one text aloud, in one order. If they do, check "
            "corpus.channel.",
        )
    return replace(
        corpus,
        source=with_cuts(corpus.source, cuts_of),
        target=with_cuts(corpus.target, cuts_of),
        pairs=tuple(sorted(pairs, key=lambda pair: natural_order(pair.name))),
        notes=tuple(notes),
        singles=tuple(singles),
        textgrids=tuple(sorted(textgrids)),
    )


def _takes_among(pairs: Sequence[Pair]) -> list[Pair]:
    """The largest first, so that one over the limit is refused before any work is done."""
    ranked = sorted(pairs, key=lambda pair: -sum(file_sizes(pair)))
    largest = ranked[0].source.audio, ranked[0].target.audio
    if len(pairs) > 1 and not any(outlasts(each, LONGEST_SENTENCE_SECONDS) for each in largest):
        return []
    return list(filter(_are_takes, ranked))


def _are_takes(pair: Pair) -> bool:
    return all(outlasts(each.audio, SHORTEST_TAKE_SECONDS) for each in (pair.source, pair.target))


def _takes_of(pair: Pair, corpus: Corpus) -> list[Take]:
    ours, theirs = find_labels([pair.source.audio, pair.target.audio])
    if ours == theirs:  # labels that could be either's are nobody's
        ours = theirs = None
    return [
        Take("source", pair.source, corpus.source.layout, ours),
        Take("target", pair.target, corpus.target.layout, theirs),
    ]


def _cut(takes: Sequence[Take], name: str, folder: Path) -> tuple[int, list[float], list[str]]:
    """The number of cuts, the share of each speaker's speech that they hold, and any notes."""
    sounds = [_read_take(take.recording) for take in takes]
    log.info("Aligning %s with %s", *(take.recording.audio for take in takes))
    import torch

    from vtorch.align.takes import Speech, cuts

    speech = [Speech.in_take(audio, torch.device("cpu")) for audio in sounds]
    found, shares, notes = cuts(*speech), [], []
    for side, (take, audio) in enumerate(zip(takes, sounds, strict=True)):
        shares.append(np.diff(found[:, side]).sum() / max(1, len(speech[side].places)))
        times = [speech[side].times(*steps) for steps in found[:, side]]
        notes += take.write(folder, audio, times, name)
    return len(found), shares, notes


def _read_take(take: Recording) -> Audio:
    try:
        return read_audio(take.audio, take.channel, longest_seconds=LONGEST_TAKE_SECONDS)
    except TooLong as error:
        error.remedy = (
            f"Divide both speakers' takes at the same sentences into parts of up to "
            f"{LONGEST_TAKE_SECONDS // 60} minutes, in a folder for each speaker."
        )
        raise
