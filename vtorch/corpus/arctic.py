"""CMU ARCTIC, as its archives unpack: `cmu_us_<speaker>_arctic/wav/arctic_a0001.wav`."""

import logging
from pathlib import Path

from vtorch.corpus import Corpus, CorpusSettings, Recording, find_recordings
from vtorch.corpus.download import download_archive
from vtorch.corpus.folders import Layouts, assemble, named_speakers
from vtorch.errors import DataError

log = logging.getLogger(__name__)

LICENCE = (
    "CMU ARCTIC belongs to Carnegie Mellon University. Any use is free, commercial use too. Keep "
    "the copyright notice and the authors' names, and mark any changes. The full terms: %s"
)


def load_arctic(settings: CorpusSettings, layouts: Layouts, cache: Path) -> Corpus:
    return assemble(settings, named_speakers(settings, layouts, _recordings))


def _recordings(settings: CorpusSettings, speaker: str, ema_files: str | None) -> list[Recording]:
    folder = settings.root / f"cmu_us_{speaker}_arctic"
    if settings.download and not folder.exists():
        log.warning(LICENCE, folder / "COPYING")
        download_archive(settings.address(f"{folder.name}.tar.bz2"), folder)
    if not folder.exists():
        raise DataError(
            f"{folder}: there is no such folder. Set corpus.root to where ARCTIC is unpacked, "
            "or add corpus.download=true."
        )
    return find_recordings(folder / "wav", settings.channel, ema_files)
