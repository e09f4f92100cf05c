"""Two folders as a corpus. The named corpora find their recordings and end here too."""

from collections.abc import Sequence
from pathlib import Path

from vtorch.corpus.names import Key, name_key, some_of
from vtorch.corpus.pairing import pair_recordings
from vtorch.corpus.parallel import Corpus
from vtorch.corpus.recordings import Recording, find_recordings
from vtorch.corpus.settings import CorpusSettings
from vtorch.corpus.slips import paired_by_content
from vtorch.corpus.speaker import Speaker, make_speaker
from vtorch.corpus.splits import grouped
from vtorch.corpus.takes import cut_takes, lone_takes
from vtorch.files.ema import EmaLayout

SYNTHETIC_NOTE = "SYNTHETIC.txt"  # marks a folder of the demo corpus, wherever it is copied
Layouts = tuple[EmaLayout, EmaLayout]


def load_folders(settings: CorpusSettings, layouts: Layouts, cache: Path) -> Corpus:
    folders = settings.speakers
    source, target = (
        make_speaker(name, find_recordings(folder, settings.channel), layout)
        for name, folder, layout in zip(_speaker_names(*folders), folders, layouts, strict=True)
    )
    synthetic = any((folder / SYNTHETIC_NOTE).exists() for folder in folders)
    corpus = assemble(settings, source, target, synthetic=synthetic, cache=cache)
    return cut_takes(corpus, bool(settings.group), cache)


def assemble(
    settings: CorpusSettings,
    source: Speaker,
    target: Speaker,
    notes: Sequence[str] = (),
    synthetic: bool = False,
    cache: Path | None = None,
) -> Corpus:
    """Pair and group the speakers' recordings, noting whatever their owner should know."""
    sides = source.recordings, target.recordings
    pairs, unpaired = lone_takes(*sides) or pair_recordings(*sides)
    notes = list(notes)
    unlike = next((p for p in pairs if _stem_key(p.source) != _stem_key(p.target)), None)
    if unlike and len(pairs) > 1 and settings.name == "folders":  # only their owner can tell
        notes.append(
            f"The names differ by speaker: {unlike.source.audio.name} and "
            f"{unlike.target.audio.name} are paired as sentence {unlike.name}, and so on."
        )
    if cache and settings.name == "folders":
        pairs, unpaired, slips = paired_by_content(pairs, unpaired, source, target, cache)
        notes += slips
    alone = set(unpaired)
    for speaker in (source, target):
        if names := [recording.name for recording in speaker.recordings if recording in alone]:
            notes.append(f"Left out of {speaker.name}, having no partner: {some_of(names, 50)}.")
        if not speaker.layout and any(r.ema for r in speaker.recordings):
            notes.append(f"{speaker.name}'s EMA is not used. {speaker.no_ema_reason}")
    if settings.group:
        pairs = grouped(pairs, settings.group)
    return Corpus(
        name=settings.name,
        synthetic=synthetic,
        source=source,
        target=target,
        pairs=tuple(pairs),
        notes=tuple(notes),
        test=settings.test,
        train=settings.train,
    )


def _stem_key(recording: Recording) -> Key:
    return name_key(recording.audio.stem)


def _speaker_names(source: Path, target: Path) -> tuple[str, str]:
    """The innermost folder names that differ: `ann/wav` and `bob/wav` are ann and bob."""
    inside_out = (reversed(folder.resolve().parts) for folder in (source, target))
    differing = ((a, b) for a, b in zip(*inside_out, strict=False) if a != b)
    return next(differing, ("source", "target"))
