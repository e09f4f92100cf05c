"""Telling long takes, which hold many sentences, from recordings of one sentence."""

from collections.abc import Sequence

from vtorch.corpus.pairing import Pair
from vtorch.corpus.recordings import Recording
from vtorch.files.audio import Audio, outlasts, read_audio

LONGEST_SENTENCE_SECONDS = 60  # aligning two of these exactly takes up to 1.2 GB
SHORTEST_TAKE_SECONDS = 20


def takes_among(pairs: Sequence[Pair]) -> list[Pair]:
    """The pairs of takes. The largest is first, so that one over the limit is refused at once."""
    ranked = sorted(pairs, key=lambda pair: -sum(pair.file_sizes()))
    largest = ranked[0].source.audio, ranked[0].target.audio
    if len(pairs) > 1 and not any(outlasts(each, LONGEST_SENTENCE_SECONDS) for each in largest):
        return []
    return [
        pair
        for pair in ranked
        if all(outlasts(each.audio, SHORTEST_TAKE_SECONDS) for each in (pair.source, pair.target))
    ]


def read_sentence(recording: Recording) -> Audio:
    return read_audio(
        recording.audio,
        recording.channel,
        longest_seconds=LONGEST_SENTENCE_SECONDS,
        if_longer="Cut both speakers' recordings into sentences.",
    )
