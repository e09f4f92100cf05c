"""Folders or patterns as a corpus, and the pairing by name that every corpus ends in."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import filterfalse, permutations, zip_longest
from pathlib import Path

from vtorch.corpus.ema_search import AUDIO_WORD, is_kind, shared_stem
from vtorch.corpus.names import SEPARATORS, Key, name_key
from vtorch.corpus.pairing import Pair, name_like, pair_recordings
from vtorch.corpus.parallel import Corpus
from vtorch.corpus.recordings import WILDCARD, Recording, base_folder, find_recordings
from vtorch.corpus.settings import CorpusSettings
from vtorch.corpus.speaker import Speaker, make_speaker
from vtorch.corpus.splits import grouped
from vtorch.corpus.takes import takes_among
from vtorch.errors import DataError
from vtorch.files.audio import AUDIO_SUFFIXES
from vtorch.files.ema import EMA_SUFFIXES, EmaLayout

SYNTHETIC_NOTE = "SYNTHETIC.txt"  # marks a folder of the demo corpus, wherever it is copied
Layouts = Sequence[EmaLayout]  # one for each of `CorpusSettings.speakers`


def load_folders(settings: CorpusSettings, layouts: Layouts, cache: Path) -> Corpus:
    places = settings.speakers
    names = settings.speaker_names(speaker_names(*places))
    speakers = [
        make_speaker(name, find_recordings(place, settings.channel, layout.files), layout)
        for name, place, layout in zip(names, places, layouts, strict=True)
    ]
    speakers = _without_shared_ema(speakers)
    notes = [
        f"{speaker.name}'s EMA is found by name: {example}, and so on."
        for speaker in speakers
        if speaker.layout and (example := found_by_name(speaker.recordings))
    ]
    return assemble(settings, speakers, notes, any(map(is_synthetic, places)))


def is_synthetic(place: Path) -> bool:
    return (base_folder(place) / SYNTHETIC_NOTE).exists()


def assemble(
    settings: CorpusSettings,
    speakers: Sequence[Speaker],
    notes: Sequence[str] = (),
    synthetic: bool = False,
) -> Corpus:
    """The speakers' recordings, paired and grouped by name. `prepare_corpus` comes next."""
    corpus = Corpus(
        name=settings.name,
        synthetic=synthetic,
        speakers=tuple(speakers),
        alone=len(speakers) == len(settings.targets),
        notes=tuple(notes),
        test=settings.test,
        train=settings.train,
        group=settings.group,
    )
    if corpus.alone:
        many = len(speakers) > 1
        return _pooled(corpus) if many else corpus.paired(map(Pair.alone, speakers[0].recordings))
    source, target = corpus.source.recordings, corpus.target.recordings
    lone = len(source) == len(target) == 1  # two takes pair whatever their names
    takes = takes_among([Pair("take", "take", source[0], target[0])]) if lone else []
    return corpus.paired(takes or pair_recordings(source, target)[0])


def _pooled(corpus: Corpus) -> Corpus:
    """Several speakers' recordings, named `speaker/name`, and grouped across speakers."""
    reference = max(corpus.speakers, key=lambda speaker: (len(speaker.recordings), speaker.name))
    speakers, pairs, owners, spellings = [], [], dict[Path, str](), dict[Key, str]()
    for speaker in corpus.speakers:
        own = list(map(Pair.alone, speaker.recordings))
        own = grouped(own, corpus.group) if corpus.group else _grouped_like(reference, own, speaker)
        renamed = [replace(r, name=f"{speaker.name}/{r.name}") for r in speaker.recordings]
        for pair, recording in zip(own, renamed, strict=True):
            owner = owners.setdefault(recording.audio.resolve(), speaker.name)
            if owner != speaker.name:
                raise DataError(
                    f"{recording.audio}: belongs to both {owner} and {speaker.name}. "
                    "Give each speaker in corpus.target a folder or a pattern of their own."
                )
            group = spellings.setdefault(name_key(pair.group), pair.group)
            pairs.append(Pair(recording.name, group, recording, recording))
        speakers.append(replace(speaker, recordings=tuple(renamed)))
    return replace(corpus, speakers=tuple(speakers), pairs=tuple(pairs))


def _grouped_like(reference: Speaker, own: list[Pair], speaker: Speaker) -> list[Pair]:
    """`own`, each in the group of the recording of `reference` whose name it pairs with."""
    groups = {pair.target: f"{speaker.name}/{pair.group}" for pair in own}
    with suppress(DataError):  # speakers need not share any sentence
        pairs, unpaired = pair_recordings(reference.recordings, speaker.recordings)
        groups |= {each: name_like(each, pairs[0], pairs[0].target) for each in unpaired}
        groups |= {p.target: f"{reference.name}/{Pair.alone(p.source).group}" for p in pairs}
    return [replace(pair, group=groups[pair.target]) for pair in own]


def _without_shared_ema(speakers: list[Speaker]) -> list[Speaker]:
    """Speakers lose their layout if another speaker's audio leads to the same EMA file."""
    claims = defaultdict(list)
    for recording in (each for speaker in speakers for each in speaker.recordings if each.ema):
        claims[recording.ema and recording.ema.resolve()].append(recording)
    found = {speaker.name: speaker for speaker in speakers}
    for own, rival in (pair for each in claims.values() for pair in permutations(each, 2)):
        apart = own.speaker != rival.speaker and own.ema and own.ema.parent != own.audio.parent
        if apart and own.audio.resolve() != rival.audio.resolve():
            reason = (
                f"{own.ema} may belong to {own.audio} or to {rival.audio}. Put each speaker's EMA "
                "beside their audio, or name the folders with ema.files= and target_ema.files=."
            )
            found[own.speaker] = replace(found[own.speaker], layout=None, no_ema_reason=reason)
    return list(found.values())


def found_by_name(recordings: Sequence[Recording]) -> str | None:
    """An example, if any EMA isn't beside its audio under the same name."""
    for recording in recordings:
        files = recording.ema or recording.audio, recording.audio
        if len({(file.parent, shared_stem(file)) for file in files}) > 1:
            return " for ".join("/".join(file.parts[-2:]) for file in files)
    return None


def speaker_names(*places: Path) -> tuple[str, ...]:
    """The innermost names that tell the places apart, less words for a kind of file.

    `ann/wav` and `bob/wav` are ann and bob; `a/ann`, `a/bob` and `b/ann` are a_ann, a_bob, b_ann.
    """
    skipped = is_kind if len(places) == 1 else AUDIO_WORD.fullmatch  # Ema and Mat are names too
    inside_out = [filterfalse(skipped, _plain_parts(place)[::-1]) for place in places]
    names = [""] * len(places)
    for level in zip_longest(*inside_out, fillvalue=""):
        longer = ["_".join(filter(None, parts)) for parts in zip(level, names, strict=True)]
        if len(set(longer)) == len(places) and all(longer):
            return tuple(longer)
        if len(set(longer)) > len(set(names)):
            names = longer
    if len(places) <= 2:
        return ("source", "target")[-len(places) :]
    return tuple(f"speaker{number}" for number in range(1, len(places) + 1))


def _plain_parts(place: Path) -> list[str]:
    """Without the wildcards and the suffix of a pattern or a file."""
    folder = base_folder(place)
    rest = place.relative_to(folder)
    if rest.suffix.lower() in AUDIO_SUFFIXES | EMA_SUFFIXES:
        rest = rest.with_suffix("")
    plain = (WILDCARD.sub("", part).strip(SEPARATORS) for part in rest.parts)
    return [part for part in (*folder.resolve().parts[1:], *plain) if part]
