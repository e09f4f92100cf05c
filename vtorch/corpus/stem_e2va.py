"""STEM-E2VA, as distributed: every speaker's files together in `wavfiles/` and `matfiles/`."""

import re
from dataclasses import replace
from pathlib import Path

from vtorch.corpus import Corpus, CorpusSettings, Recording, find_recordings
from vtorch.corpus.folders import Layouts, assemble, named_speakers
from vtorch.errors import DataError
from vtorch.files.ema import EmaLayout
from vtorch.settings.config import require_choice

_SPEAKER = re.compile(r"[A-Z]+(?=[A-Z]{2}\d\d$)")  # before the emotion and the sentence


def load_stem_e2va(settings: CorpusSettings, layouts: Layouts, cache: Path) -> Corpus:
    layouts = [layout.filled_from(EmaLayout.named("stem_e2va")) for layout in layouts]
    corpus = assemble(settings, named_speakers(settings, layouts, _recordings))
    # Speakers of one sex share a last letter, which pairing would leave in the names.
    return corpus.with_pairs(replace(p, name=_SPEAKER.sub("", p.source.name)) for p in corpus.pairs)


def _recordings(settings: CorpusSettings, speaker: str, ema_files: str | None) -> list[Recording]:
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
