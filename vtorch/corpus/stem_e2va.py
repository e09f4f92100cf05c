"""STEM-E2VA, as distributed: every speaker's files together in `wavfiles/` and `matfiles/`."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from vtorch.corpus.folders import Layouts, assemble
from vtorch.corpus.parallel import Corpus
from vtorch.corpus.recordings import Recording, find_recordings
from vtorch.corpus.settings import CorpusSettings
from vtorch.corpus.speaker import make_speaker
from vtorch.errors import DataError
from vtorch.files.ema import EmaLayout
from vtorch.settings.config import require_choice

_NAME = re.compile(r"([A-Z]+)[A-Z]{2}\d\d")  # speaker, emotion and sentence


def load_stem_e2va(settings: CorpusSettings, layouts: Layouts, cache: Path) -> Corpus:
    speakers, ids = [], settings.speaker_ids
    for speaker, name, given in zip(ids, settings.speaker_names(ids), layouts, strict=True):
        layout = given.filled_from(EmaLayout.named("stem_e2va"))
        found = _by_speaker(settings, layout.files)
        role = "source" if Path(speaker) == settings.source else "target"
        require_choice(f"corpus.{role}", speaker, sorted(found))
        speakers.append(make_speaker(name, found[speaker], layout))
    corpus = assemble(settings, speakers)
    # Speakers of one sex share a last letter, which pairing would leave in the names.
    names = (re.sub(r"[A-Z]+(?=[A-Z]{2}\d\d$)", "", pair.source.name) for pair in corpus.pairs)
    return corpus.with_pairs(replace(p, name=n) for p, n in zip(corpus.pairs, names, strict=True))


def _by_speaker(settings: CorpusSettings, ema_files: str | None) -> dict[str, list[Recording]]:
    folder, found = settings.root / "wavfiles", defaultdict(list)
    for each in find_recordings(folder, settings.channel, ema_files) if folder.is_dir() else ():
        if name := _NAME.fullmatch(each.name):
            found[name[1]].append(each)
    if not found:
        raise DataError(
            f"{settings.root}: holds no STEM-E2VA files such as wavfiles/CXYFNE01.wav. "
            "Set corpus.root to the folder that holds wavfiles and matfiles."
        )
    return found
