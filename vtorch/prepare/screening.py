"""A corpus's pairs, analysed and judged, ready to train on or to score.

The training and test sets of a split are judged together, once. Where a speaker has EMA, every
feature keeps to the utterances and the frames that the EMA covers, MCEPs alone included. Two runs
that differ in features are then a fair comparison.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from statistics import median, median_high

from vtorch.align.repeats import fingerprints, repeats
from vtorch.align.screening import screen
from vtorch.analysis.analyser import Analyser
from vtorch.analysis.bandwidth import band_problem
from vtorch.analysis.ema import duration_problem, plausible_ratio
from vtorch.analysis.streams import Streams
from vtorch.analysis.workspace import Workspace
from vtorch.corpus import Corpus, Recording, Speaker
from vtorch.corpus.names import some_of
from vtorch.corpus.pairing import NotParallel
from vtorch.errors import DataError, attempt, raise_together
from vtorch.features.speaker import Profile
from vtorch.features.tracks import Session, Track, read_session, with_tracks
from vtorch.settings import CleanupSettings, Settings

NOT_PARALLEL = "the two recordings don't sound like the same sentence"
_LEAST_VOICED_FRAMES = 3
_MOST_UNCHECKED = 0.1  # any corpus has a few short sentences


@dataclass(frozen=True)
class AnalysedSpeaker:
    """One speaker's recordings, analysed."""

    speaker: Speaker
    recordings: list[Recording]
    analyser: Analyser
    streams: Streams
    key: str  # stands for the streams
    session: Session

    def each(self, stream: str) -> list[float]:
        """A stream that has one value for each recording."""
        return self.streams[stream][self.streams.batch("f0").starts].tolist()

    def bandwidth(self, indices: Sequence[int]) -> float:
        """Hz: the median of those recordings'."""
        widths = self.each("bandwidth")
        return median_high(widths[index] for index in indices)

    def objections(self) -> dict[int, str]:
        """Why some of the recordings can't be used, by index."""
        voiced = self.streams.batch("f0")
        shares = voiced.like((voiced.values > 0).float()).mean().tolist()
        reasons, ratios = {}, []
        for index, (recording, frames) in enumerate(
            zip(self.recordings, voiced.lengths, strict=True)
        ):
            if round(shares[index] * frames) < _LEAST_VOICED_FRAMES:
                reasons[index] = f"{recording.audio} has no voiced speech"
            elif recording.name in self.session.faults:
                reasons[index] = self.session.faults[recording.name]
            elif (track := self.session.tracks.get(recording.name)) is not None:
                ratios.append(len(track) / frames)
                if problem := duration_problem(len(track), frames, self.analyser.grid):
                    reasons[index] = f"{recording.ema}: {problem}"
            elif self.speaker.layout:
                reasons[index] = f"{recording.audio} has no EMA file beside it"
        if not any(shares):
            raise DataError(
                f"{self.speaker.name}: no voiced speech was found in recordings such as "
                f"{self.recordings[0].audio}. Check that they hold speech that isn't whispered."
            )
        if self.speaker.layout and len(ratios) > 2 and not plausible_ratio(median(ratios)):
            raise DataError(
                f"{self.speaker.name}: the EMA usually lasts {median(ratios):.0%} of its audio, so "
                f"its rate under ema={self.speaker.layout.name} must be wrong. Set ema.rate=HZ."
            )
        return reasons

    def tracks(
        self, indices: Sequence[int], cleanup: CleanupSettings, profile: Profile | None = None
    ) -> dict[int, Track]:
        """Some usable recordings' EMA, if the speaker has any."""
        session, grid = self.session, self.analyser.grid
        names = {index: self.recordings[index].name for index in indices if self.speaker.layout}
        return {
            index: Track.prepared(
                session.tracks[name], session.digests[name], profile, cleanup, grid
            )
            for index, name in names.items()
        }

    def chosen(self, indices: Sequence[int], tracks: dict[int, Track]) -> Streams:
        """Their streams, with any EMA and as far as it lasts."""
        if not tracks:
            return self.streams.chosen(indices)
        lengths = [min(self.streams.lengths[i], len(tracks[i].positions)) for i in indices]
        return with_tracks(self.streams.chosen(indices, lengths), [tracks[i] for i in indices])


def analyse_sides(
    speakers: Sequence[tuple[Speaker, list[Recording], Analyser]],
    workspace: Workspace,
    whole_session: bool = False,
) -> list[AnalysedSpeaker]:
    """Unreadable files are refused together. `whole_session` reads unpaired recordings' EMA too."""
    sides, problems = [], []
    for speaker, recordings, analyser in speakers:
        with_ema = speaker.recordings if whole_session else recordings
        session = read_session(speaker, with_ema, analyser.grid, workspace)
        found = attempt(workspace.analysed, recordings, analyser)
        if isinstance(found, DataError):
            problems.append(found)
        else:
            sides.append(AnalysedSpeaker(speaker, recordings, analyser, *found, session))
        problems += [session.unreadable[r.name] for r in recordings if r.name in session.unreadable]
    raise_together(problems)
    return sides


@dataclass(frozen=True)
class ScreenedCorpus:
    """All the pairs of a split, and the verdict on each."""

    names: list[str]
    source: AnalysedSpeaker
    target: AnalysedSpeaker
    left_out: dict[str, str]  # by a pair's name: why
    notes: tuple[str, ...]

    def usable(self, corpus: Corpus) -> tuple[list[int], dict[str, str]]:
        """The indices of those pairs of `corpus` that can be used, and why the others can't."""
        places = {name: index for index, name in enumerate(self.names)}
        names = [pair.name for pair in corpus.pairs]
        left_out = {name: self.left_out[name] for name in names if name in self.left_out}
        return [places[name] for name in names if name not in left_out], left_out

    def in_band(self, *hertz: float) -> "ScreenedCorpus":
        """Less the pairs that are much narrower than the source's or the target's bandwidth."""
        narrow = {
            self.names[index]: f"{side.recordings[index].audio} {problem}"
            for side, needed in zip((self.source, self.target), hertz, strict=True)
            for index, width in enumerate(side.each("bandwidth"))
            if (problem := band_problem(width, needed))
        }
        return replace(self, left_out=narrow | self.left_out)


def screen_corpus(
    corpus: Corpus, settings: Settings, analysers: Sequence[Analyser], workspace: Workspace
) -> ScreenedCorpus:
    """Analyse and judge the pairs of `corpus`, with those on the other side of its split."""
    pairs = corpus.whole()
    speakers = [
        (corpus.source, [pair.source for pair in pairs], analysers[0]),
        (corpus.target, [pair.target for pair in pairs], analysers[1]),
    ]
    source, target = analyse_sides(speakers, workspace, whole_session=settings.cleanup.drift)
    reasons, notes = target.objections() | source.objections(), []
    for side in source, target:
        if cut := [str(r.audio) for r in compress(side.recordings, side.each("cut_off"))]:
            notes.append(f"Cut off, and used as far as they go: {some_of(cut)}. Copy them again.")
    if corpus.alone:
        pass
    elif _alike(source.streams, target.streams):
        notes.append("The source and the target are the same recordings, so no voice will change.")
    elif settings.align.screen:
        found = workspace.remembered(
            "screening", (source.key, target.key), lambda: screen(source.streams, target.streams)
        )
        unchecked = set(found.unchecked) - reasons.keys()
        if len(unchecked) > _MOST_UNCHECKED * len(pairs):
            notes.append(
                f"{len(unchecked)} of the {len(pairs)} pairs could not be checked for being the "
                "same sentence, since they are too few or too short. Make sure that they are."
            )
        reasons = dict.fromkeys(found.wrong, NOT_PARALLEL) | reasons
    left_out = {pairs[index].name: reasons[index] for index in sorted(reasons)}
    sentences = ScreenedCorpus([pair.name for pair in pairs], source, target, left_out, ())
    return replace(sentences, notes=(*notes, *_repeated_texts(sentences, corpus, workspace)))


def _repeated_texts(sentences: ScreenedCorpus, corpus: Corpus, workspace: Workspace) -> list[str]:
    """A note, if pairs that are held out from `corpus` sound like pairs within it."""
    trained, _ = sentences.usable(corpus)
    tested, _ = sentences.usable(corpus.with_pairs(corpus.others))
    if not (trained and tested):
        return []
    source, target, names = sentences.source, sentences.target, sentences.names
    prints = workspace.remembered(
        "texts", (source.key, target.key), lambda: fingerprints(source.streams, target.streams)
    )
    if not (found := repeats(prints, tested, trained)):
        return []
    examples = some_of([f"{names[held]} like {names[known]}" for held, known in found.items()], 3)
    return [
        f"{len(found)} of the {len(tested)} held-out utterances seem to repeat a training text "
        f"({examples}), which flatters the scores. Set corpus.group to a pattern for the part of "
        "a name that stands for its text, such as '..$', or list whole texts in corpus.test=FILE."
    ]


def _alike(source: Streams, target: Streams) -> bool:
    """Whether they are the same recordings, perhaps in another format or at another gain."""
    if source.lengths != target.lengths:
        return False
    return bool((source["mcep"] - target["mcep"])[:, 1:13].abs().median() < 0.01)


def require_enough(sentences: ScreenedCorpus, corpus: Corpus) -> None:
    """Refuse a corpus that is mostly not parallel, or whose training set has too little left."""
    left_out, total = sentences.left_out, len(sentences.names)
    wrong = [name for name, reason in left_out.items() if reason == NOT_PARALLEL]
    speakers = f"{corpus.source.name} and {corpus.target.name}"
    if 2 * len(wrong) > total - len(left_out) + len(wrong):
        raise NotParallel(
            f"{len(wrong)} of the {total} pairs of {speakers} can't be used; in {wrong[0]}, "
            f"{NOT_PARALLEL}.",
            "Both speakers must say the same sentences under matching names (if they do, set "
            "align.screen=false). `vtorch inspect` shows how files are read.",
        )
    usable, lost = sentences.usable(corpus)
    if 3 * len(usable) < len(corpus.pairs):
        name, reason = next(iter(lost.items()))
        raise DataError(
            f"{len(lost)} of the {len(corpus.pairs)} pairs of {speakers} can't be used; in {name}, "
            f"{reason}. `vtorch inspect` shows how files are read."
        )
