"""MOCHA-TIMIT, as its archives unpack: `<speaker>_NNN.wav` and `.ema`."""

import io
import logging
from dataclasses import replace
from pathlib import Path

from vtorch.corpus import Corpus, CorpusSettings, Recording, find_recordings
from vtorch.corpus.download import download_archive, fetch
from vtorch.corpus.folders import Layouts, assemble, named_speakers
from vtorch.errors import DataError
from vtorch.files.atomic import write_atomically
from vtorch.files.ema import EmaLayout
from vtorch.settings.config import require_choice

log = logging.getLogger(__name__)

CORRUPT = {"msak0_118": "its tongue-tip coil is corrupt", "msak0_268": "its audio is corrupt"}
ARCHIVES = {"fsew0": "fsew0_v1.1.tar.gz", "msak0": "msak0_v1.1.tar.gz", "maps0": "maps0.tar.gz"}
PAPERS_FULL_SET = 414  # all that 46 test sentences leave; two fewer without the corrupt ones
LICENCE = (
    "MOCHA-TIMIT belongs to Queen Margaret University College. It is free for research, teaching "
    "and private use; commercial use needs the authors' written consent. Keep the licence and the "
    "authors' names with the files, and mark any changes. The full terms: %s"
)


def load_mocha(settings: CorpusSettings, layouts: Layouts, cache: Path) -> Corpus:
    layouts = [layout.filled_from(EmaLayout.named("mocha")) for layout in layouts]
    speakers = named_speakers(settings, layouts, _recordings)
    ids = tuple(map(str, settings.speakers))
    notes = [f"{name} is not used: {why}." for name, why in CORRUPT.items() if name.startswith(ids)]
    notes.append("The paper's lists of test and training sentences are unpublished; these differ.")
    if settings.train == PAPERS_FULL_SET:
        settings = replace(settings, train=None)
    return assemble(settings, speakers, notes)


def _recordings(settings: CorpusSettings, speaker: str, ema_files: str | None) -> list[Recording]:
    root, pattern = settings.root, f"{speaker}_[0-9][0-9][0-9]"
    if settings.download and not _speaker_folder(root, speaker):
        _download(settings, speaker)
    folder = _speaker_folder(root, speaker)
    if not folder:
        raise DataError(
            f"{root}: holds no MOCHA files such as {speaker}_001.wav. Set corpus.root to where "
            "they are unpacked, or add corpus.download=true (for non-commercial use)."
        )
    found = find_recordings(folder, settings.channel, ema_files)
    own = [r for r in found if r.audio.parent == folder and Path(r.name).match(pattern)]
    return [recording for recording in own if recording.name not in CORRUPT]


def _speaker_folder(root: Path, speaker: str) -> Path | None:
    """`root` itself, or a folder in it such as `fsew0` or `fsew0_v1.1`."""
    folders = (root, *sorted(root.glob(f"{speaker}*/")))
    return next((f for f in folders if any(f.glob(f"{speaker}_[0-9][0-9][0-9].*"))), None)


def _download(settings: CorpusSettings, speaker: str) -> None:
    require_choice("speaker", speaker, ARCHIVES)
    licence = settings.root / "LICENCE.txt"
    if not licence.exists():  # it lies beside the archives, and must stay with the data
        text = io.BytesIO()
        fetch(settings.address(licence.name), text)
        write_atomically(licence, text.getvalue())
    log.warning(LICENCE, licence)
    download_archive(settings.address(ARCHIVES[speaker]), settings.root / speaker)
