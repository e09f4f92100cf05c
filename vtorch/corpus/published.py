"""Published corpora, as they are distributed. Their speakers are chosen by name."""

import io
import logging
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from vtorch.corpus import Corpus, CorpusSettings, Recording, Speaker, find_recordings
from vtorch.corpus.download import download_archive, fetch
from vtorch.corpus.folders import Layouts, assemble
from vtorch.corpus.speaker import make_speaker
from vtorch.errors import DataError
from vtorch.files.atomic import write_atomically
from vtorch.files.ema import EmaLayout
from vtorch.settings.config import require, require_choice

log = logging.getLogger(__name__)

# Of MOCHA-TIMIT.
CORRUPT = {"msak0_118": "its tongue-tip coil is corrupt", "msak0_268": "its audio is corrupt"}
ARCHIVES = {"fsew0": "fsew0_v1.1.tar.gz", "msak0": "msak0_v1.1.tar.gz", "maps0": "maps0.tar.gz"}
PAPERS_FULL_SET = 414  # all that 46 test sentences leave; two fewer without the corrupt ones
MOCHA_LICENCE = (
    "MOCHA-TIMIT belongs to Queen Margaret University College. It is free for research, teaching "
    "and private use; commercial use needs the authors' written consent. Keep the licence and the "
    "authors' names with the files, and mark any changes. The full terms: %s"
)
ARCTIC_LICENCE = (
    "CMU ARCTIC belongs to Carnegie Mellon University. Any use is free, commercial use too. Keep "
    "the copyright notice and the authors' names, and mark any changes. The full terms: %s"
)
_SPEAKER = re.compile(r"[A-Z]+(?=[A-Z]{2}\d\d$)")  # STEM-E2VA's, before the emotion and text


def load_mocha(settings: CorpusSettings, layouts: Layouts, cache: Path) -> Corpus:
    """MOCHA-TIMIT: `<speaker>_NNN.wav` and `.ema`."""
    layouts = [layout.filled_from(EmaLayout.named("mocha")) for layout in layouts]
    speakers = _speakers(settings, layouts, _find_mocha)
    ids = tuple(map(str, settings.speakers))
    notes = [f"{name} is not used: {why}." for name, why in CORRUPT.items() if name.startswith(ids)]
    notes.append("The paper's lists of test and training sentences are unpublished; these differ.")
    if settings.train == PAPERS_FULL_SET:
        settings = replace(settings, train=None)
    return assemble(settings, speakers, notes)


def _find_mocha(settings: CorpusSettings, speaker: str, ema_files: str | None) -> list[Recording]:
    root, pattern = settings.root, f"{speaker}_[0-9][0-9][0-9]"
    if settings.download and not _mocha_folder(root, speaker):
        _download_mocha(settings, speaker)
    folder = _mocha_folder(root, speaker)
    if not folder:
        raise DataError(
            f"{root}: holds no MOCHA files such as {speaker}_001.wav. Set corpus.root to where "
            "they are unpacked, or add corpus.download=true (for non-commercial use)."
        )
    found = find_recordings(folder, settings.channel, ema_files)
    own = [r for r in found if r.audio.parent == folder and Path(r.name).match(pattern)]
    return [recording for recording in own if recording.name not in CORRUPT]


def _mocha_folder(root: Path, speaker: str) -> Path | None:
    """`root` itself, or a folder in it such as `fsew0` or `fsew0_v1.1`."""
    folders = (root, *sorted(root.glob(f"{speaker}*/")))
    return next((f for f in folders if any(f.glob(f"{speaker}_[0-9][0-9][0-9].*"))), None)


def _download_mocha(settings: CorpusSettings, speaker: str) -> None:
    require_choice("speaker", speaker, ARCHIVES)
    licence = settings.root / "LICENCE.txt"
    if not licence.exists():  # it lies beside the archives, and must stay with the data
        text = io.BytesIO()
        fetch(settings.address(licence.name), text)
        write_atomically(licence, text.getvalue())
    log.warning(MOCHA_LICENCE, licence)
    download_archive(settings.address(ARCHIVES[speaker]), settings.root / speaker)


def load_arctic(settings: CorpusSettings, layouts: Layouts, cache: Path) -> Corpus:
    """CMU ARCTIC: `cmu_us_<speaker>_arctic/wav/arctic_a0001.wav`."""
    return assemble(settings, _speakers(settings, layouts, _find_arctic))


def _find_arctic(settings: CorpusSettings, speaker: str, ema_files: str | None) -> list[Recording]:
    folder = settings.root / f"cmu_us_{speaker}_arctic"
    if settings.download and not folder.exists():
        log.warning(ARCTIC_LICENCE, folder / "COPYING")
        download_archive(settings.address(f"{folder.name}.tar.bz2"), folder)
    if not folder.exists():
        raise DataError(
            f"{folder}: there is no such folder. Set corpus.root to where ARCTIC is unpacked, "
            "or add corpus.download=true."
        )
    return find_recordings(folder / "wav", settings.channel, ema_files)


def load_stem_e2va(settings: CorpusSettings, layouts: Layouts, cache: Path) -> Corpus:
    """STEM-E2VA: every speaker's files together in `wavfiles/` and `matfiles/`."""
    layouts = [layout.filled_from(EmaLayout.named("stem_e2va")) for layout in layouts]
    corpus = assemble(settings, _speakers(settings, layouts, _find_stem))
    # Speakers of one sex share a last letter, which pairing would leave in the names.
    return corpus.with_pairs(replace(p, name=_SPEAKER.sub("", p.source.name)) for p in corpus.pairs)


def _find_stem(settings: CorpusSettings, speaker: str, ema_files: str | None) -> list[Recording]:
    folder = settings.root / "wavfiles"
    found = find_recordings(folder, settings.channel, ema_files) if folder.is_dir() else []
    speakers = {each: name[0] for each in found if (name := _SPEAKER.match(each.name))}
    if not speakers:
        raise DataError(
            f"{settings.root}: holds no STEM-E2VA files such as wavfiles/CXYFNE01.wav. "
            "Set corpus.root to the folder that holds wavfiles and matfiles."
        )
    role = "source" if Path(speaker) == settings.source else "target"
    require_choice(f"corpus.{role}", speaker, sorted(set(speakers.values())))
    return [each for each, name in speakers.items() if name == speaker]


def _speakers(
    settings: CorpusSettings,
    layouts: Layouts,
    find: Callable[[CorpusSettings, str, str | None], list[Recording]],
) -> list[Speaker]:
    """`find` is given the settings, a speaker's ID and `ema.files`."""
    ids = list(map(str, settings.speakers))
    for each in ids:
        require(
            each.isalnum(),
            f"corpus={settings.name} takes speakers' names, not {each}. Give its place as "
            "corpus.root=DIR, or use corpus=folders.",
        )
    return [
        make_speaker(name, find(settings, each, layout.files), layout)
        for each, name, layout in zip(ids, settings.speaker_names(ids), layouts, strict=True)
    ]
