"""A corpus's pairs, analysed and ready to train on or to score.

Where a speaker has EMA, every feature set keeps to the utterances and the frames that the EMA
covers, MCEPs alone included. Two runs that differ in features are then a fair comparison.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

import torch
from torch import Tensor

from vtorch.align.screening import not_parallel
from vtorch.analysis.acoustics import Analyser, Utterance
from vtorch.analysis.ema import duration_problem, plausible_ratio
from vtorch.analysis.grid import Grid
from vtorch.corpus import Corpus, Recording, Speaker
from vtorch.errors import DataError, attempt, raise_together
from vtorch.features.cleanup import clean, drift
from vtorch.files.ema import LongDropout
from vtorch.files.reading import file_digest
from vtorch.settings import CleanupSettings, Settings
from vtorch.workspace import Workspace, read_sentence

logger = logging.getLogger(__name__)

_NOT_PARALLEL = "the two recordings don't sound like the same sentence"


@dataclass(frozen=True)
class Side:
    """One speaker's half of the sentences."""

    utterances: list[Utterance]
    sensors: tuple[str, ...]
    drift: dict[str, Tensor]  # (S, 2) mm for each EMA file's digest, if drift is corrected


@dataclass(frozen=True)
class Sentences:
    corpus: Corpus  # the pairs that are kept, in the order of the utterances
    source: Side
    target: Side
    left_out: dict[str, str]  # each other pair's name, and why


def load_sentences(
    corpus: Corpus, settings: Settings, analysers: tuple[Analyser, Analyser], workspace: Workspace
) -> Sentences:
    """Analyse both speakers. Unreadable files are refused together; unusable pairs left out."""
    speakers = corpus.source, corpus.target
    recordings = [pair.source for pair in corpus.pairs], [pair.target for pair in corpus.pairs]
    grid, problems = analysers[0].grid, []
    analysed, tracks = [], []
    for speaker, chosen, analyser in zip(speakers, recordings, analysers, strict=True):
        found = workspace.utterances(chosen, analyser)
        analysed.append([each for each in found if isinstance(each, Utterance)])
        tracks.append(_Tracks(speaker, chosen, settings.cleanup, grid, workspace))
        problems += [each for each in found if isinstance(each, DataError)] + tracks[-1].problems
    raise_together(problems)

    wrong = not_parallel(*analysed) if settings.align.screen else []
    reasons = dict.fromkeys(wrong, _NOT_PARALLEL)
    for chosen, utterances in zip(recordings, analysed, strict=True):
        for index, utterance in enumerate(utterances):
            if not utterance.f0.any():
                reasons[index] = f"{chosen[index].audio} has no voiced speech"
    for track, chosen, utterances in zip(tracks, recordings, analysed, strict=True):
        reasons = track.attach(chosen, utterances) | reasons
    left_out = {corpus.pairs[index].name: reasons[index] for index in sorted(reasons)}
    if 2 * len(left_out) > len(corpus.pairs):
        index = min(reasons)
        remedy = (
            "Both speakers must say the same sentences under matching names (if they do, set "
            "align.screen=false). "
        ) * (reasons[index] == _NOT_PARALLEL)
        raise DataError(
            f"{len(left_out)} of the {len(corpus.pairs)} pairs of {speakers[0].name} and "
            f"{speakers[1].name} can't be used; in {corpus.pairs[index].name}, {reasons[index]}. "
            f"{remedy}`vtorch inspect` shows how files are read."
        )
    for name, reason in left_out.items():
        logger.warning("Left out %s: %s.", name, reason)
    kept = [index for index in range(len(corpus.pairs)) if index not in reasons]
    source, target = (
        Side([utterances[index] for index in kept], track.sensors, track.drift)
        for utterances, track in zip(analysed, tracks, strict=True)
    )
    return Sentences(corpus.with_pairs(corpus.pairs[i] for i in kept), source, target, left_out)


def unusable_files(corpus: Corpus, settings: Settings, workspace: Workspace) -> list[DataError]:
    """What `load_sentences` would refuse, found without analysing any audio."""
    grid, problems = Grid(settings.analysis, settings.rate), []
    for side in corpus, corpus.reversed():
        recordings = [pair.source for pair in side.pairs]
        read = (attempt(read_sentence, recording) for recording in recordings)
        problems += [each for each in read if isinstance(each, DataError)]
        problems += _Tracks(side.source, recordings, settings.cleanup, grid, workspace).problems
    return problems


class _Tracks:
    """One speaker's EMA on the frame grid, cleaned."""

    def __init__(
        self,
        speaker: Speaker,
        wanted: Sequence[Recording],
        cleanup: CleanupSettings,
        grid: Grid,
        workspace: Workspace,
    ) -> None:
        self.speaker, self.cleanup, self.grid = speaker, cleanup, grid
        self.sensors: tuple[str, ...] = ()
        self.drift: dict[str, Tensor] = {}
        self.problems: list[DataError] = []
        self._positions: dict[str, Tensor] = {}
        self._reasons: dict[str, str] = {}
        if speaker.layout is None:
            return
        # Drift is followed over the speaker's whole session, test sentences included.
        files = {r.name: r.ema for r in (speaker.recordings if cleanup.drift else wanted) if r.ema}
        read = workspace.articulation(list(files.values()), speaker.layout, grid)
        names = {recording.name for recording in wanted}
        for name, found in zip(files, read, strict=True):
            if isinstance(found, LongDropout):
                self._reasons[name] = str(found).rstrip(".")
            elif not isinstance(found, DataError):
                self.sensors = tuple(found["sensors"].tolist())
                self._positions[name] = torch.as_tensor(found["positions"], device=workspace.device)
            elif name in names:
                self.problems.append(found)
        if cleanup.drift and self._positions:
            offsets = drift(torch.stack([each.mean(0) for each in self._positions.values()]))
            for name, offset in zip(list(self._positions), offsets, strict=True):
                self._positions[name] = self._positions[name] - offset
                self.drift[file_digest(files[name])] = offset

    def attach(
        self, recordings: Sequence[Recording], utterances: list[Utterance]
    ) -> dict[int, str]:
        """Give each utterance its EMA, in place. Returns why the others have none, by index."""
        if self.speaker.layout is None:
            return {}
        reasons, ratios = {}, []
        for index, (recording, utterance) in enumerate(zip(recordings, utterances, strict=True)):
            positions = self._positions.get(recording.name)
            if positions is None:
                missing = f"{recording.audio} has no EMA file beside it"
                reasons[index] = self._reasons.get(recording.name, missing)
                continue
            ratios.append(len(positions) / len(utterance))
            if problem := duration_problem(len(positions), len(utterance), self.grid):
                reasons[index] = f"{recording.ema}: {problem}"
            cleaned = clean(positions, self.cleanup, self.grid.frame_seconds)
            utterances[index] = utterance.with_ema(cleaned)
        if len(ratios) > 2 and not plausible_ratio(median(ratios)):
            raise DataError(
                f"{self.speaker.name}: the EMA usually lasts {median(ratios):.0%} of its audio, so "
                f"its rate under ema={self.speaker.layout.name} must be wrong. Set ema.rate=HZ."
            )
        return reasons
