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
    speakers, roles = [], ("source", "target")[-len(layouts) :]
    for role, name, given in zip(roles, settings.speaker_names, layouts, strict=True):
        layout = given.filled_from(EmaLayout.named("stem_e2va"))
        found = _by_speaker(settings, layout.files)
        require_choice(f"corpus.{role}", name, sorted(found))
        speakers.append(make_speaker(name, found[name], layout))
    corpus = assemble(settings, speakers)
    # Speakers of one sex share a last letter, which pairing would leave in the names.
    return corpus.with_pairs(replace(pair, name=pair.source.name[-4:]) for pair in corpus.pairs)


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
