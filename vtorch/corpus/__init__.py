"""From folders of recordings to pairs of the same sentence, and their splits."""

from vtorch.corpus.demo import write_demo_corpus
from vtorch.corpus.pairing import Pair, pair_recordings
from vtorch.corpus.parallel import Corpus
from vtorch.corpus.recordings import Movement, Recording, find_movements, find_recordings
from vtorch.corpus.settings import CorpusSettings
from vtorch.corpus.speaker import Speaker

__all__ = [
    "Corpus",
    "CorpusSettings",
    "Movement",
    "Pair",
    "Recording",
    "Speaker",
    "find_movements",
    "find_recordings",
    "pair_recordings",
    "write_demo_corpus",
]
