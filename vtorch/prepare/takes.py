"""Replacing a corpus's long recordings with the sentences that are cut from them."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from vtorch.corpus.names import some_of
from vtorch.corpus.pairing import NotParallel, Pair, in_order
from vtorch.corpus.parallel import Corpus
from vtorch.corpus.takes import takes_among
from vtorch.errors import DataError
from vtorch.files.audio import outlasts
from vtorch.prepare.cutting import Cuts, cut_pair

LONGEST_WHOLE_SECONDS = 20  # of a recording that has no partner


def cut_takes(corpus: Corpus, cache: Path) -> Corpus:
    """With each pair of takes cut into the sentences that both speakers say."""
    for pair in takes_among(corpus.pairs):
        cuts, both = cut_pair(pair, corpus, cache), f"{pair.source.audio} and {pair.target.audio}"
        rest = tuple(other for other in corpus.pairs if other != pair)
        if cuts.pairs:
            corpus = _with_cuts(corpus, {pair: cuts}).noting(
                f"Cut {both} into {len(cuts.pairs)} pairs, which hold {cuts.shares[0]:.0%} and "
                f"{cuts.shares[1]:.0%} of their speech. The cuts are in {cuts.folder}.",
                *cuts.notes,
            )
        elif rest:
            singles = replace(pair, source=pair.target), replace(pair, target=pair.source)
            corpus = replace(corpus, pairs=rest, singles=corpus.singles + singles).noting(
                f"Left out {both}: too little of what they say is the same."
            )
        else:
            raise NotParallel(
                f"{both}: too little of what they say is the same.",
                "Both speakers must read one text aloud, in one order. If they do, check "
                "corpus.channel.",
            )
    return corpus


def cut_at_pauses(corpus: Corpus, cache: Path) -> Corpus:
    """With the targets' long recordings that have no partner cut into pieces."""
    singles = [pair for pair in corpus.singles if pair.target.speaker == corpus.target.name]
    found = {
        pair: cut_pair(pair, corpus, cache)
        for pair in (corpus.pairs if corpus.alone else singles)
        if outlasts(pair.target.audio, LONGEST_WHOLE_SECONDS)
    }
    if not found:
        return corpus
    corpus = _with_cuts(corpus, found)
    speaking = {speaker.name for speaker in corpus.speakers if speaker.recordings}
    for pair, cuts in found.items():
        if pair.target.speaker not in speaking:
            raise DataError(
                f"{pair.target.audio}: has no voiced speech. Check corpus.channel, and that the "
                "speech isn't whispered."
            )
        silent = f"Left out {pair.target.audio}: it has no voiced speech."
        corpus = corpus.noting(*(cuts.notes if cuts.pairs else [silent]))
    [(name, count)] = Counter(each.name for each in corpus.target.recordings).most_common(1)
    if count > 1:
        raise DataError(f"{name}: a piece of a long recording has this name too. Rename it.")
    files = some_of([str(pair.target.audio) for pair in found], 3)
    total = sum(len(cuts.pairs) for cuts in found.values())
    return corpus.noting(f"Cut {files} at pauses, into {total} pieces.")


def _with_cuts(corpus: Corpus, found: dict[Pair, Cuts]) -> Corpus:
    cuts_of = {}
    for pair, cuts in found.items():
        cuts_of[pair.source] = [cut.source for cut in cuts.pairs]
        cuts_of[pair.target] = [cut.target for cut in cuts.pairs]
    speakers = tuple(
        replace(each, recordings=tuple(cut for r in each.recordings for cut in cuts_of.get(r, [r])))
        for each in corpus.speakers
    )
    pairs, singles = (
        in_order(cut for pair in side for cut in (found[pair].pairs if pair in found else [pair]))
        for side in (corpus.pairs, corpus.singles)
    )
    textgrids = [file for cuts in found.values() for file in sorted(cuts.folder.glob("*.TextGrid"))]
    corpus = replace(corpus, textgrids=(*corpus.textgrids, *textgrids))
    return replace(corpus, speakers=speakers, pairs=pairs, singles=singles)
