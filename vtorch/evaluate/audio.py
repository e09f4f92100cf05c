"""Scoring any systems' audio against the target speaker's recordings.

Only a fault of a reference takes a sentence out. An output counts whatever it holds, and one that
is missing or unreadable counts as silence.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import torch

from vtorch.align.screening import other_sentences
from vtorch.analysis.analyser import Analyser
from vtorch.analysis.grid import Grid
from vtorch.analysis.level import speech
from vtorch.analysis.streams import Streams
from vtorch.analysis.workspace import Workspace
from vtorch.checks.speech import holds_speech
from vtorch.corpus import Pair, Recording
from vtorch.errors import DataError
from vtorch.evaluate.distortion import compared, distortion, summaries
from vtorch.evaluate.evaluation_set import EvaluationSet
from vtorch.evaluate.labelled import PhoneSpan, numbered, phone_scores, read_phones
from vtorch.evaluate.score import Scored
from vtorch.runtime import full_precision

GRID = Grid("baseline", 16000)
RECIPE = (
    f"audio analysed again by {GRID}; c1 to c24, without c0; frames within 20 dB of "
    "each file's mean power; DTW on those coefficients; mean over all steps, each counted once"
)
_OTHER_SENTENCE = "doesn't sound like its reference's sentence"


@dataclass(frozen=True)
class FileScore(Scored):
    f0_cents: float
    gv_ratio: float
    vuv_error: float


@dataclass(frozen=True)
class AudioScore:
    """The dictionaries give a reason for each of some references' names."""

    sentences: tuple[FileScore, ...] = field(repr=False)
    mcd: float  # dB
    mcd_std: float
    f0_cents: float  # RMS error over frames voiced in both; NaN if there are none
    gv_ratio: float  # variance over the target's; well under 1 sounds muffled
    vuv_error: float  # the share of steps that are voiced on one side alone
    left_out: dict[str, str] = field(default_factory=dict)  # the same for every system
    missing: dict[str, str] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)  # outputs that are scored as they are
    notes: tuple[str, ...] = ()
    recipe: str = RECIPE

    @property
    def lines(self) -> list[list[str]]:
        """The rows of a table."""
        return [
            ["MCD", f"{self.mcd:.2f} ({self.mcd_std:.2f}) dB, mean (std) over frames"],
            ["F0 error", f"{self.f0_cents:.0f} cents"],
            ["Voicing error", f"{self.vuv_error:.1%} of frames"],
            ["Global variance", f"{self.gv_ratio:.2f} of the target's"],
        ]


def evaluate_audio(pairs: Sequence[Pair], workspace: Workspace | None = None) -> AudioScore:
    """One system's score. In each pair, the source is the converted recording."""
    return score_audio(EvaluationSet({"converted": pairs}), workspace or Workspace())["converted"]


@full_precision()
def score_audio(
    test_set: EvaluationSet, workspace: Workspace, tier: str | None = None
) -> dict[str, AudioScore]:
    """By system. `tier` is the setting `labels.tier`."""
    recordings = {name: pair.target for name, pair in test_set.tested.items()}
    references, faults = with_speech(recordings, workspace)
    for name in (name for name, streams in references.items() if streams["cut_off"].any()):
        faults[name] = f"{recordings[name].audio} is cut off"
    names = test_set.usable(faults)
    target = numbered(Streams.joined([references[name] for name in names]))
    audio = [recordings[name].audio for name in names]
    labels, notes = read_phones(audio, target.lengths, GRID.frame_seconds, tier)
    frame = {key: torch.zeros_like(each[:1]) for key, each in references[names[0]].items()}
    silence, scores = Streams(frame, (1,)), {}
    for system, pairs in test_set.systems.items():
        files = {pair.name: pair.source for pair in pairs if pair.name not in faults}
        outputs, unreadable = analysed_each(files, workspace)
        missing = test_set.missing(system, names, outputs, unreadable)
        converted = Streams.joined([outputs.get(name, silence) for name in names])
        failed = _failures(outputs, references, files)
        scores[system] = replace(
            _score(converted, target, [test_set.tested[name] for name in names], labels),
            left_out=faults | test_set.untested,
            missing=missing,
            failed=failed,
            notes=(*notes, *(f"Counts against its system: {why}." for why in failed.values())),
        )
    others = [[why for why in s.failed.values() if _OTHER_SENTENCE in why] for s in scores.values()]
    if all(2 * len(own) > len(names) for own in others):
        raise DataError(
            f"{len(others[0])} of the {len(names)} pairs can't be scored: {others[0][0]}. "
            "Check that both folders hold the same sentences under matching names."
        )
    return scores


def analysed_each(
    recordings: Mapping[str, Recording], workspace: Workspace
) -> tuple[dict[str, Streams], dict[str, str]]:
    """By name, the readable recordings' streams, and why the others can't be read."""
    if not recordings:
        return {}, {}
    try:
        streams, _ = workspace.analysed([*recordings.values()], Analyser(GRID))
    except DataError as error:
        if len(recordings) == 1:
            return {}, dict.fromkeys(recordings, str(error))
        found: dict[str, Streams] = {}
        problems: dict[str, str] = {}
        for name, recording in recordings.items():
            own, problem = analysed_each({name: recording}, workspace)
            found |= own
            problems |= problem
        return found, problems
    return {name: streams.part(slice(at, at + 1)) for at, name in enumerate(recordings)}, {}


def with_speech(
    files: Mapping[str, Recording], workspace: Workspace
) -> tuple[dict[str, Streams], dict[str, str]]:
    """As `analysed_each`, but a recording without speech is a problem too."""
    streams, faults = analysed_each(files, workspace)
    faults |= _without_speech(streams, files)
    return {name: each for name, each in streams.items() if name not in faults}, faults


def same_sentences(outputs: dict[str, Streams], references: dict[str, Streams]) -> bool:
    """Whether most of those that share a name are of one sentence."""
    names = [name for name in outputs if name in references]
    return 2 * len(_other_sentences(names, outputs, references)) < len(names)


def _other_sentences(names: list[str], *sides: dict[str, Streams]) -> list[str]:
    joined = (Streams.joined([side[name] for name in names]) for side in sides)
    return [names[index] for index in other_sentences(*joined)] if names else []


def _without_speech(streams: dict[str, Streams], files: Mapping[str, Recording]) -> dict[str, str]:
    spoken = holds_speech(Streams.joined([*streams.values()]), GRID) if streams else []
    silent = (name for name, holds in zip(streams, spoken, strict=True) if not holds)
    return {name: f"{files[name].audio} holds no speech" for name in silent}


def _failures(
    outputs: dict[str, Streams], references: dict[str, Streams], files: dict[str, Recording]
) -> dict[str, str]:
    failed = _without_speech(outputs, files)
    wrong = _other_sentences([name for name in outputs if name not in failed], outputs, references)
    return failed | {name: f"{files[name].audio} {_OTHER_SENTENCE}" for name in wrong}


def _score(
    converted: Streams, target: Streams, pairs: list[Pair], labels: list[list[PhoneSpan]]
) -> AudioScore:
    ours, theirs = (streams.where(speech(streams)) for streams in (converted, target))
    steps, paths = distortion(compared(ours), compared(theirs))
    our_f0, their_f0 = ours["f0"][paths.source], theirs["f0"][paths.target]
    cents = 1200 * (our_f0 / their_f0).log2()
    voiced, wrong = cents.isfinite(), steps.like(((our_f0 > 0) != (their_f0 > 0)).float())
    errors = steps.like(cents.where(voiced, 0).square()).mean() / steps.like(voiced.float()).mean()
    variances = compared(ours).variance(), compared(theirs).variance()
    ratios = (variances[0] / variances[1]).log().mean(1).exp()
    figures = torch.stack([errors.sqrt(), ratios, wrong.mean()], 1).tolist()
    phones = phone_scores(steps, theirs["row"][paths.target], target.lengths, labels)
    return AudioScore(
        sentences=tuple(
            FileScore(pair.name, pair.group, *mcd, *rest, phones=own)
            for pair, mcd, rest, own in zip(pairs, summaries(steps), figures, phones, strict=True)
        ),
        mcd=steps.values.mean().item(),
        mcd_std=steps.values.std(correction=0).item(),
        f0_cents=cents[voiced].square().mean().sqrt().item(),
        gv_ratio=(variances[0].mean(0) / variances[1].mean(0)).log().mean().exp().item(),
        vuv_error=wrong.values.mean().item(),
    )
