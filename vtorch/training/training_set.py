"""Which of a corpus's recordings a model learns from, and what is known of their speakers."""

from dataclasses import dataclass, replace

from vtorch.analysis.streams import Streams
from vtorch.analysis.workspace import Workspace
from vtorch.checks.ema_plausibility import EmaStatistics
from vtorch.checks.speech import check_amount
from vtorch.corpus import Corpus
from vtorch.corpus.pairing import NotParallel
from vtorch.encoder.encoder import STEP, Encoder
from vtorch.errors import DataError
from vtorch.features.pitch import Pitch
from vtorch.features.speaker import Profile
from vtorch.prepare.for_training import screen_for_training
from vtorch.prepare.screening import AnalysedSpeaker, ScreenedCorpus
from vtorch.settings import CleanupSettings, Role
from vtorch.tasks import Task
from vtorch.voice.record import Record

_MOST_MINUTES = 30  # for a voice from an encoder, whose file grows with more


@dataclass(frozen=True)
class Selection:
    """Some of one speaker's recordings."""

    speaker: AnalysedSpeaker
    indices: list[int]
    profile: Profile
    streams: Streams  # of those recordings, with any EMA and as far as it lasts

    @classmethod
    def of(
        cls, speaker: AnalysedSpeaker, indices: list[int], task: Task, role: Role
    ) -> "Selection":
        settings, analysed, layout = task.settings, speaker.streams, speaker.speaker.layout
        profile = Profile(
            speaker.speaker.name,
            Pitch.fit(Streams({"f0": analysed["f0"]}, analysed.lengths).chosen(indices)["f0"]),
            speaker.bandwidth(indices),
            speaker.analyser.f0_range,
            encoder_width=STEP * analysed["encoder"].shape[1] if "encoder" in analysed else 0,
        )
        if layout and settings.uses_ema and "feature" in task.streams(role):
            # Drift alone is followed over the whole session, and not in the chosen recordings.
            drift = speaker.session.drift() if settings.cleanup.drift else {}
            profile = replace(profile, layout=layout, drift=drift)
        streams = speaker.chosen(indices, speaker.tracks(indices, settings.cleanup, profile))
        if profile.layout:
            raw = speaker.tracks(indices, CleanupSettings(None, False, "keep"), profile).values()
            statistics = EmaStatistics.fit([track.positions for track in raw])
            profile = replace(profile, ema_statistics=statistics)
        return cls(speaker, indices, profile, streams)

    @property
    def key(self) -> tuple[object, ...]:
        """Stands for the streams, before any clean-up of EMA."""
        ema = tuple(self.speaker.session.digests.values()), self.speaker.speaker.layout
        return self.speaker.key, ema, tuple(self.indices), self.streams.lengths

    @property
    def speech_seconds(self) -> float:
        return self.speaker.speech_seconds(self.indices)


@dataclass(frozen=True)
class TrainingSet:
    corpus: Corpus  # the target alone, if optional pairs were found not to be parallel
    source: Selection
    target: Selection  # the same sentences, in the same order
    all_of_target: Selection  # with optional pairs, also the recordings that have no partner
    record: Record

    @classmethod
    def of(
        cls, corpus: Corpus, task: Task, workspace: Workspace, encoder: Encoder | None
    ) -> "TrainingSet":
        """For a corpus of one speaker or of one pair."""
        try:
            screened = screen_for_training(corpus, task.settings, workspace, encoder)
        except NotParallel as error:
            if task.pairs != "optional":
                raise
            alone = cls.of(corpus.target_alone(), task, workspace, encoder)
            note = f"Only {corpus.target.name}'s recordings are used. {error.args[0]}"
            return replace(alone, record=replace(alone.record, notes=(note, *alone.record.notes)))
        usable, left_out = screened.usable(corpus)
        notes = [*task.check_corpus(corpus), *screened.notes]
        if task.any_speaker:
            usable = _thinned(screened, usable, notes)
        source = Selection.of(screened.source, usable, task, "source")
        target = whole = Selection.of(screened.target, usable, task, "target")
        if task.any_speaker and corpus.alone:  # nobody's sensors lie as the target's do
            _require_enough(target, corpus)
            plain = replace(source.profile, layout=None, ema_statistics=None, drift={})
            source = replace(source, profile=plain)
        elif task.any_speaker:
            alone = cls.of(corpus.target_alone(), task, workspace, encoder)
            whole, more = alone.target, alone.record.left_out.items()
            notes += [f"Left out {name}: {why}." for name, why in more if name not in left_out]
        record = Record(
            source.profile,
            whole.profile,
            corpus.synthetic,
            tuple(screened.names[index] for index in usable),
            left_out,
            tuple(notes),
            corpus.alone,
            whole.speech_seconds,
        )
        return cls(corpus, source, target, whole, record)


def _thinned(screened: ScreenedCorpus, usable: list[int], notes: list[str]) -> list[int]:
    lengths, grid = screened.target.streams.lengths, screened.target.analyser.grid
    minutes = sum(lengths[index] for index in usable) * grid.frame_seconds / 60
    if minutes <= _MOST_MINUTES:
        return usable
    count = int(len(usable) * _MOST_MINUTES / minutes)
    notes.append(f"Of {minutes:.0f} minutes, {_MOST_MINUTES} are used, evenly spread.")
    return [usable[at * len(usable) // count] for at in range(count)]


def _require_enough(target: Selection, corpus: Corpus) -> None:
    for finding in check_amount(corpus.target.name, target.speech_seconds):
        other = " Or hold none out, with corpus.test=0." if corpus.others else ""
        raise DataError(f"{finding}{other}")
