"""A corpus's pairs, analysed and checked, ready to train on or to score.

The training and test sets of a split are screened together, once. Where a speaker has EMA, every
feature keeps to the utterances and the frames that the EMA covers, MCEPs alone included. Two runs
that differ in features are then a fair comparison.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from statistics import median_high
from typing import get_args

from vtorch.align.screening import screen
from vtorch.analysis.analyser import Analyser
from vtorch.analysis.bandwidth import band_problem
from vtorch.analysis.streams import Streams
from vtorch.analysis.workspace import Workspace
from vtorch.checks.ema_synchrony import check_articulation
from vtorch.checks.finding import Finding
from vtorch.checks.speakers import check_one_speaker
from vtorch.checks.speech import holds_speech, no_speech, non_speech
from vtorch.corpus import Corpus, Recording, Speaker
from vtorch.corpus.names import some_of
from vtorch.corpus.pairing import NotParallel
from vtorch.errors import DataError, attempt, raise_together
from vtorch.features.speaker import Profile
from vtorch.features.tracks import Session, Track, read_session, with_tracks
from vtorch.settings import CleanupSettings, Role, Settings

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

    def speech_seconds(self, indices: Sequence[int]) -> float:
        """Those recordings' duration, with their pauses, less long stretches without speech."""
        grid = self.analyser.grid
        spoken = self.streams.batch("f0").like(1 - non_speech(self.streams, grid))
        frames = (spoken.mean() * spoken.sizes).tolist()
        return grid.frame_seconds * sum(frames[index] for index in indices)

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


@dataclass(frozen=True)
class ScreenedCorpus:
    """All the pairs of a split, and what the checks found. Findings name pairs, not recordings."""

    names: list[str]
    source: AnalysedSpeaker
    target: AnalysedSpeaker
    findings: tuple[Finding, ...] = ()

    @property
    def left_out(self) -> dict[str, str]:
        """By a pair's name: the first reason, without a full stop."""
        reasons = {each.recording: each for each in reversed(self.findings)}
        return {name: str(reasons[name]).rstrip(".") for name in self.names if name in reasons}

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(str(each) for each in self.findings if each.effect == "note")

    def adding(self, *findings: Finding) -> "ScreenedCorpus":
        return replace(self, findings=(*self.findings, *findings))

    def usable(self, corpus: Corpus) -> tuple[list[int], dict[str, str]]:
        """The indices of those pairs of `corpus` that can be used, and why the others can't."""
        places, reasons = {name: index for index, name in enumerate(self.names)}, self.left_out
        names = [pair.name for pair in corpus.pairs]
        left_out = {name: reasons[name] for name in names if name in reasons}
        return [places[name] for name in names if name not in left_out], left_out

    def in_band(self, *hertz: float) -> "ScreenedCorpus":
        """Less the pairs that are much narrower than the source's or the target's bandwidth."""
        narrow = (
            Finding("narrow band", "left out", f"{recording.audio} {problem}", "", name)
            for side, needed in zip((self.source, self.target), hertz, strict=True)
            for name, recording, width in zip(
                self.names, side.recordings, side.each("bandwidth"), strict=True
            )
            if (problem := band_problem(width, needed))
        )
        return self.adding(*narrow)

    def accepted(self, settings: Settings) -> "ScreenedCorpus":
        """Raises the first refusal that matters under `settings`. Any others become notes."""
        for finding in (each for each in self.findings if each.effect == "refused"):
            if finding.kind == "not parallel":
                raise NotParallel(f"{finding.cause}.", finding.remedy)
            waived = finding.kind == "ema mismatch" and not settings.align.screen
            if not waived and (settings.uses_ema or not about_ema(finding)):
                raise DataError(str(finding))
        notes = (replace(f, effect="note") if f.effect == "refused" else f for f in self.findings)
        return replace(self, findings=tuple(notes))


def about_ema(refusal: Finding) -> bool:
    """Whether it doesn't matter to a model that uses no EMA."""
    return refusal.kind in ("ema sessions", "ema lag", "ema mismatch")


def screen_corpus(
    corpus: Corpus, settings: Settings, analysers: Sequence[Analyser], workspace: Workspace
) -> ScreenedCorpus:
    """`check_corpus`, raising any refusal."""
    return check_corpus(corpus, settings, analysers, workspace).accepted(settings)


def check_corpus(
    corpus: Corpus, settings: Settings, analysers: Sequence[Analyser], workspace: Workspace
) -> ScreenedCorpus:
    """Analyse and check the pairs of `corpus`, with those on the other side of its split."""
    source, target = _analysed(corpus, analysers, settings.cleanup.drift, workspace)
    screened = ScreenedCorpus([pair.name for pair in corpus.whole()], source, target)
    sides: list[tuple[Role, AnalysedSpeaker]] = [("source", source), ("target", target)]
    two_with_ema = not corpus.alone and source.speaker.layout and target.speaker.layout
    for role, side in sides[1:] if corpus.alone else sides:
        found = _check_ema(side, role if two_with_ema else None, workspace)
        found = _check_speech(side, settings.align.screen, workspace) + found
        if settings.align.screen and not (role == "source" and settings.uses_encoder):
            found += _check_identity(side, found, workspace)
        names = {r.name: name for r, name in zip(side.recordings, screened.names, strict=True)}
        screened = screened.adding(
            *(replace(each, recording=names.get(each.recording or "")) for each in found)
        )
    if corpus.alone:
        return screened
    return screened.adding(*_check_pairs(screened, settings, workspace))


def _analysed(
    corpus: Corpus, analysers: Sequence[Analyser], whole_session: bool, workspace: Workspace
) -> list[AnalysedSpeaker]:
    """Unreadable files are refused together. `whole_session` reads unpaired recordings' EMA too."""
    sides, problems, pairs = [], [], corpus.whole()
    for role, analyser in zip(get_args(Role), analysers, strict=True):
        speaker, recordings = getattr(corpus, role), [getattr(pair, role) for pair in pairs]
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


def _check_speech(side: AnalysedSpeaker, detect: bool, workspace: Workspace) -> list[Finding]:
    """Unless speech is to be `detect`ed, any voiced sound passes."""
    streams, count = side.streams, len(side.recordings)
    spoken = [True] * count
    if detect:
        grid = side.analyser.grid
        spoken = workspace.remembered("speech", side.key, lambda: holds_speech(streams, grid))
    voiced = streams.batch("f0").like(streams["f0"] > 0).rows_where().lengths
    found = []
    for recording, speech, frames in zip(side.recordings, spoken, voiced, strict=True):
        if not speech:
            found.append(no_speech(recording.audio, recording.name))
        elif frames < _LEAST_VOICED_FRAMES:
            cause = f"{recording.audio} has no voiced speech"
            found.append(Finding("unvoiced", "left out", cause, "", recording.name))
    if len(found) == count:
        cause = f"{side.speaker.name}: no recording can be used; {found[0].cause}"
        remedy = "Check the files and corpus.channel. Whisper can't be trained on. If they do hold "
        remedy += "voiced speech, set align.screen=false."
        found.append(Finding(found[0].kind, "refused", cause, remedy))
    if cut := [str(r.audio) for r in compress(side.recordings, side.each("cut_off"))]:
        cause = f"Cut off, and used as far as they go: {some_of(cut)}"
        found.append(Finding("cut off", "note", cause, "Copy them again."))
    return found


def _check_identity(
    side: AnalysedSpeaker, earlier: list[Finding], workspace: Workspace
) -> list[Finding]:
    """Recordings that `earlier` checks found to hold no speech count as unvoiced."""
    others = {each.recording for each in earlier if each.kind == "no speech"}
    f0, name, recordings = side.streams.batch("f0"), side.speaker.name, side.recordings
    kept = f0.values.new_tensor([each.name not in others for each in recordings])
    streams = side.streams.adding(f0=f0.values * kept[f0.owner])
    return workspace.remembered(
        "identity",
        (side.key, name, *recordings),
        lambda: check_one_speaker(name, recordings, streams, side.analyser.grid),
    )


def _check_ema(side: AnalysedSpeaker, role: Role | None, workspace: Workspace) -> list[Finding]:
    speaker, session, found = side.speaker, side.session, []
    if not speaker.layout:
        return []
    for recording in side.recordings:
        if cause := session.faults.get(recording.name):
            found.append(Finding("ema fault", "left out", cause, "", recording.name))
        elif recording.name not in session.tracks:
            cause = f"{recording.audio} has no EMA file beside it"
            found.append(Finding("no ema", "left out", cause, "", recording.name))
    tracks = {name: each for name, each in session.tracks.items() if name not in session.faults}
    grid = side.analyser.grid
    return found + workspace.remembered(
        "articulation",
        (side.key, speaker.name, speaker.layout, role, *side.recordings, *session.digests.values()),
        lambda: check_articulation(speaker, side.recordings, side.streams, tracks, grid, role),
    )


def _check_pairs(
    screened: ScreenedCorpus, settings: Settings, workspace: Workspace
) -> list[Finding]:
    source, target, names = screened.source, screened.target, screened.names
    if _same_recordings(source.streams, target.streams):
        cause = "The source and the target are the same recordings, so no voice will change"
        return [Finding("same recordings", "note", cause)]
    if not settings.align.screen:
        return []
    checked = workspace.remembered(
        "screening", (source.key, target.key), lambda: screen(source.streams, target.streams)
    )
    found = [Finding("wrong pair", "left out", NOT_PARALLEL, "", names[i]) for i in checked.wrong]
    unchecked = {names[index] for index in checked.unchecked} - screened.left_out.keys()
    if len(unchecked) > _MOST_UNCHECKED * len(names):
        cause = (
            f"{len(unchecked)} of the {len(names)} pairs could not be checked for being the "
            "same sentence, since they are too few or too short"
        )
        found.append(Finding("unchecked pairs", "note", cause, "Make sure that they are."))
    return found


def _same_recordings(source: Streams, target: Streams) -> bool:
    """Perhaps in another format, or at another gain."""
    if source.lengths != target.lengths:
        return False
    return bool((source["mcep"] - target["mcep"])[:, 1:13].abs().median() < 0.01)
