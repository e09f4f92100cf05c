"""What `vtorch inspect` calls until it uses `prepare_corpus`."""

from pathlib import Path

from vtorch.corpus import Corpus
from vtorch.prepare.takes import cut_at_pauses


def cut_long_recordings(corpus: Corpus, grouped: bool, cache: Path) -> Corpus:
    return cut_at_pauses(corpus, cache)
