"""The target's long recordings that have no partner, cut at pauses into pieces."""

import logging
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path

from vtorch.corpus.cutting import Take, cut_once, with_cuts
from vtorch.corpus.names import some_of
from vtorch.corpus.pairing import Pair
from vtorch.corpus.parallel import Corpus
from vtorch.corpus.recordings import Recording
from vtorch.errors import DataError
from vtorch.files.audio import outlasts, read_audio
from vtorch.files.labels import find_labels

log = logging.getLogger(__name__)

LONGEST_WHOLE_SECONDS, LONGEST_PIECE_SECONDS = 20, 15


def cut_long_recordings(corpus: Corpus, grouped: bool, cache: Path) -> Corpus:
    """With pieces in their place. If the corpus is `grouped`, those keep their recording's."""
    own = set(corpus.target.recordings)
    lone = [p.target for p in (corpus.pairs if corpus.alone else corpus.singles) if p.target in own]
    long = [each for each in lone if outlasts(each.audio, LONGEST_WHOLE_SECONDS)]
    notes, textgrids = list(corpus.notes), list(corpus.textgrids)
    cuts_of: dict[Recording, list[Recording]] = {}
    for recording, labels in zip(long, find_labels([each.audio for each in long]), strict=True):
        take = Take("target", recording, corpus.target.layout, labels)
        folder, (count, remarks) = cut_once(recording.name, [take], cache, partial(_cut, take))
        cuts_of[recording] = take.cuts(folder, count)
        notes += remarks if count else [f"Left out {recording.audio}: it has no voiced speech."]
        textgrids += folder.glob("*.TextGrid")
    if not long:
        return corpus
    target = with_cuts(corpus.target, cuts_of)
    if not target.recordings:
        raise DataError(
            f"{long[0].audio}: has no voiced speech. Check corpus.channel, and that the speech "
            "isn't whispered."
        )
    names = [recording.name for recording in target.recordings]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise DataError(f"{twice[0]}: a piece of a long recording has this name too. Rename it.")
    total, files = sum(map(len, cuts_of.values())), some_of([str(r.audio) for r in long], 3)
    notes.append(f"Cut {files} at pauses, into {total} pieces.")

    def cut(pairs: tuple[Pair, ...]) -> tuple[Pair, ...]:
        found: list[Pair] = []
        for pair in pairs:
            pieces = [Pair.alone(piece) for piece in cuts_of.get(pair.target, ())]
            found += [replace(p, group=pair.group) for p in pieces] if grouped else pieces
            found += [] if pair.target in cuts_of else [pair]
        return tuple(found)

    return replace(
        corpus,
        source=target if corpus.alone else corpus.source,
        target=target,
        pairs=cut(corpus.pairs),
        singles=cut(corpus.singles),
        notes=tuple(notes),
        textgrids=tuple(textgrids),
    )


def _cut(take: Take, folder: Path) -> tuple[int, list[str]]:
    audio = read_audio(take.recording.audio, take.recording.channel)
    log.info("Cutting %s", take.recording.audio)
    import torch

    from vtorch.align.takes import Speech

    times = Speech.in_take(audio, torch.device("cpu")).pieces(LONGEST_PIECE_SECONDS)
    return len(times), take.write(folder, audio, times, take.recording.name)
