"""From folders of recordings to pairs of the same sentence, and their splits."""

# ruff: noqa: F401
from vtorch.corpus.demo import write_demo_corpus
from vtorch.corpus.pairing import Pair, pair_recordings
from vtorch.corpus.parallel import Corpus
from vtorch.corpus.recordings import Recording, find_ema_files, find_recordings
from vtorch.corpus.settings import CorpusSettings
from vtorch.corpus.speaker import Speaker
