"""Folders or patterns as a corpus. The named corpora find their recordings and end here too."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from vtorch.corpus.ema_search import is_kind, shared_stem
from vtorch.corpus.names import SEPARATORS, Key, name_key, some_of
from vtorch.corpus.pairing import Pair, pair_recordings
from vtorch.corpus.parallel import Corpus
from vtorch.corpus.recordings import WILDCARD, Recording, base_folder, find_recordings
from vtorch.corpus.settings import CorpusSettings
from vtorch.corpus.speaker import Speaker, make_speaker
from vtorch.corpus.splits import grouped, singles
from vtorch.corpus.takes import cut_takes, lone_takes
from vtorch.files.audio import AUDIO_SUFFIXES
from vtorch.files.ema import EMA_SUFFIXES, EmaLayout
from vtorch.prepare.slips import paired_by_content

SYNTHETIC_NOTE = "SYNTHETIC.txt"  # marks a folder of the demo corpus, wherever it is copied
Layouts = Sequence[EmaLayout]  # one for each of `CorpusSettings.speakers`


def load_folders(settings: CorpusSettings, layouts: Layouts, cache: Path) -> Corpus:
    places = settings.speakers
    speakers = [
        make_speaker(name, find_recordings(place, settings.channel, layout.files), layout)
        for name, place, layout in zip(speaker_names(*places), places, layouts, strict=True)
    ]
    speakers = list(map(_unless_shared, speakers, speakers[::-1]))
    notes = [
        f"{speaker.name}'s EMA is found by name: {example}, and so on."
        for speaker in speakers
        if speaker.layout and (example := found_by_name(speaker.recordings))
    ]
    return assemble(settings, speakers, notes, any(map(is_synthetic, places)), cache)


def is_synthetic(place: Path) -> bool:
    return (base_folder(place) / SYNTHETIC_NOTE).exists()


def assemble(
    settings: CorpusSettings,
    speakers: Sequence[Speaker],
    notes: Sequence[str] = (),
    synthetic: bool = False,
    cache: Path | None = None,
) -> Corpus:
    """Pair and group the speakers' recordings, noting whatever their owner should know.

    With a `cache`, their sound counts too: slips in the numbering are mended, and takes are cut.
    """
    source, target, notes = speakers[0], speakers[-1], list(notes)
    if len(speakers) == 1:
        pairs, unpaired = list(map(Pair.alone, target.recordings)), list[Recording]()
    else:
        sides = source.recordings, target.recordings
        pairs, unpaired = lone_takes(*sides) or pair_recordings(*sides)
    if cache and settings.name == "folders" and len(speakers) == 2:
        unlike = next((p for p in pairs if _stem_key(p.source) != _stem_key(p.target)), None)
        if unlike and len(pairs) > 1:  # only their owner can tell
            notes.append(
                f"The names differ by speaker: {unlike.source.audio.name} and "
                f"{unlike.target.audio.name} are paired as sentence {unlike.name}, and so on."
            )
        pairs, unpaired, slips = paired_by_content(pairs, unpaired, source, target, cache)
        notes += slips
    alone = set(unpaired)
    for speaker in speakers:
        if names := [recording.name for recording in speaker.recordings if recording in alone]:
            listed = some_of(names, 50)
            notes.append(f"Left out of {speaker.name}'s pairs, having no partner: {listed}.")
        if not speaker.layout and any(r.ema or r.ema_problem for r in speaker.recordings):
            notes.append(f"{speaker.name}'s EMA is not used. {speaker.no_ema_reason}")
    corpus = Corpus(
        name=settings.name,
        synthetic=synthetic,
        source=source,
        target=target,
        pairs=tuple(grouped(pairs, settings.group) if settings.group else pairs),
        notes=tuple(notes),
        test=settings.test,
        train=settings.train,
        singles=singles(unpaired, pairs, source, settings.group),
    )
    return cut_takes(corpus, bool(settings.group), cache) if cache and not corpus.alone else corpus


def _stem_key(recording: Recording) -> Key:
    return name_key(recording.audio.stem)


def _unless_shared(speaker: Speaker, other: Speaker) -> Speaker:
    """Without a layout if the other speaker's audio leads to the same EMA."""
    theirs = {r.ema.resolve(): r.audio.resolve() for r in other.recordings if r.ema}
    for own in speaker.recordings:
        apart = own.ema and own.ema.parent != own.audio.parent
        rival = theirs.get(own.ema.resolve()) if own.ema and apart else None
        if rival and rival != own.audio.resolve():
            reason = (
                f"{own.ema} may belong to {own.audio} or to {rival}. Put each speaker's EMA beside "
                "their audio, or name the folders with ema.files= and target_ema.files=."
            )
            return replace(speaker, layout=None, no_ema_reason=reason)
    return speaker


def found_by_name(recordings: Sequence[Recording]) -> str | None:
    """An example, if any EMA isn't beside its audio under the same name."""
    for recording in recordings:
        files = recording.ema or recording.audio, recording.audio
        if len({(file.parent, shared_stem(file)) for file in files}) > 1:
            return " for ".join("/".join(file.parts[-2:]) for file in files)
    return None


def speaker_names(*places: Path) -> tuple[str, ...]:
    """The innermost names that differ: `ann/wav` and `bob/wav`, or `wav/ann*` and `wav/bob*`.

    For one speaker, the innermost that isn't a word for audio or EMA.
    """
    inside_out = [reversed(_plain_parts(place)) for place in places]
    if len(places) == 1:
        return (next((name for name in inside_out[0] if name and not is_kind(name)), "target"),)
    differing = ((a, b) for a, b in zip(*inside_out, strict=False) if a != b and a and b)
    return next(differing, ("source", "target"))


def _plain_parts(place: Path) -> list[str]:
    """Without the wildcards and the suffix of a pattern or a file."""
    folder = base_folder(place)
    rest = place.relative_to(folder)
    if rest.suffix.lower() in AUDIO_SUFFIXES | EMA_SUFFIXES:
        rest = rest.with_suffix("")
    plain = (WILDCARD.sub("", part).strip(SEPARATORS) for part in rest.parts)
    return [*folder.resolve().parts, *plain]
