"""Pairing files by content, where one speaker's numbering slips after a skipped sentence.

Each step costs more than the one before, and most corpora stop at the first: compare the files'
sizes, screen a few pairs by DTW, and align all the files as if they were one take.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vtorch.analysis.cache import key_for
from vtorch.corpus import Corpus, Recording
from vtorch.corpus.names import natural_order
from vtorch.corpus.pairing import Pair, in_order, name_like
from vtorch.errors import DataError
from vtorch.settings.code import code_digest

if TYPE_CHECKING:
    from vtorch.analysis.workspace import Workspace

_FEWEST_PAIRS = 4  # that can be screened
_NEIGHBOURS = 6
# The variance of neighbouring pairs' log size ratios, over that of the log sizes: under 0.15 for
# right pairs, and about 1 for wrong ones.
_MOST_RATIO_VARIANCE = 0.2
_SCREENED = 8  # pairs spread over the corpus, and as many that fit worst

Place = tuple[int, int]  # of a pair's two files, among the source's and the target's


def mend_slips(corpus: Corpus, cache: Path, workspace: "Workspace | None" = None) -> Corpus:
    """With each run of slipped files paired by content, and a note on it."""
    pairs, (source, target) = corpus.pairs, corpus.speakers
    if not (sample := _pairs_to_screen(pairs, bool(corpus.singles))):
        return corpus
    from vtorch.analysis.workspace import Workspace
    from vtorch.runtime import full_precision

    sides = source.recordings, target.recordings
    place = [{recording: at for at, recording in enumerate(side)} for side in sides]
    named = {(place[0][pair.source], place[1][pair.target]): pair for pair in pairs}
    runs = []
    with suppress(DataError), full_precision():  # analysis reports bad files, all together
        runs = _slipped_runs(named, sample, sides, workspace or Workspace("cpu", cache))
    notes, example = [], pairs[0]
    for run in runs:
        for replaced in _sharing_files(named, run):
            del named[replaced]
        repaired = [_pair(sides[0][i], sides[1][j], example) for i, j in run]
        named |= zip(run, repaired, strict=True)
        files = [f"{pair.source.audio.name} with {pair.target.audio.name}" for pair in repaired]
        notes.append(
            f"The numbering slips, so {len(run)} files of {source.name} and of {target.name} are "
            f"paired by content, not by name: from {files[0]} to {files[-1]}."
        )
    return corpus.paired(in_order(named.values())).noting(*notes)


def _pairs_to_screen(pairs: Sequence[Pair], uneven: bool) -> list[Pair]:
    """A few pairs, or none if the two speakers' file sizes are correlated throughout."""
    if len(pairs) < _FEWEST_PAIRS:
        return []
    sizes = np.log1p([pair.file_sizes() for pair in pairs])
    ratios = sizes[:, 0] - sizes[:, 1]
    variance = sliding_window_view(ratios, min(_NEIGHBOURS, len(pairs))).var(1).max()
    if not uneven and variance < _MOST_RATIO_VARIANCE * sizes.var(0).sum() - 1e-9:
        return []
    worst = np.abs(ratios - np.median(ratios)).argsort(kind="stable")[-_SCREENED:]
    spread = np.linspace(0, len(pairs) - 1, _SCREENED).round().astype(int)
    return [pairs[at] for at in sorted({*worst, *spread, len(pairs) - 2})]


def _slipped_runs(
    named: dict[Place, Pair],
    sample: list[Pair],
    sides: Sequence[Sequence[Recording]],
    workspace: "Workspace",
) -> list[list[Place]]:
    """Runs of files that say the same, where most pairs of like names don't."""
    from vtorch.align.screening import screen
    from vtorch.align.takes import ANALYSER, partners

    few = zip(*((pair.source, pair.target) for pair in sample), strict=True)
    if len(screen(*(workspace.analysed(side, ANALYSER)[0] for side in few)).wrong) < 2:
        return []
    (source, first), (target, second) = (workspace.analysed(side, ANALYSER) for side in sides)

    def wrong(places: list[Place]) -> set[Place]:
        ours, theirs = zip(*places, strict=True)
        return {places[at] for at in screen(source.chosen(ours), target.chosen(theirs)).wrong}

    key = key_for(code_digest(partners), first, second)
    if not (entry := workspace.cache.read(key)):
        workspace.cache.write(key, entry := {"partners": np.array(partners(source, target))})
    found = [(i, j) for i, j in entry["partners"].tolist()]
    if len(found) < _FEWEST_PAIRS:
        return []
    runs, mismatched = [], wrong(found) | wrong(list(named))
    for agrees, group in groupby(found, named.__contains__):
        run = list(group)
        replaced = _sharing_files(named, run)
        names_fail = 2 * len(replaced & mismatched) > len(replaced)
        if names_fail and 3 * len({*run} & mismatched) < len(run) and not agrees and len(run) > 1:
            runs.append(run)
    return runs


def _sharing_files(named: Iterable[Place], run: list[Place]) -> set[Place]:
    ours, theirs = map(set, zip(*run, strict=True))
    return {(i, j) for i, j in named if i in ours or j in theirs}


def _pair(source: Recording, target: Recording, example: Pair) -> Pair:
    """Named after the higher number, which is the text's own if a sentence was skipped."""
    names = name_like(source, example, example.source), name_like(target, example, example.target)
    name = max(names, key=natural_order)
    return Pair(name, name, source, target)
