"""Scoring any system's audio against the target speaker's recordings."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from vtorch.align.screening import screen
from vtorch.analysis.analyser import Analyser
from vtorch.analysis.grid import Grid
from vtorch.analysis.level import speech
from vtorch.analysis.workspace import Workspace
from vtorch.corpus import Pair, Speaker
from vtorch.errors import DataError
from vtorch.evaluate.distortion import compared, distortion, summaries
from vtorch.evaluate.labelled import labels_of, numbered, phone_scores
from vtorch.evaluate.score import Scored
from vtorch.prepare.screening import NOT_PARALLEL, analyse_sides
from vtorch.runtime import full_precision

_ANALYSER = Analyser(Grid("baseline", 16000))
_NOBODY = Speaker("", None, "", ())  # so no EMA is read
_QUIETEST = 1e-12  # speech level
RECIPE = (
    f"audio analysed again by {_ANALYSER.grid}; c1 to c24, without c0; frames within 20 dB of "
    "each file's mean power; DTW on those coefficients; mean over all steps, each counted once"
)


@dataclass(frozen=True)
class FileScore(Scored):
    f0_cents: float
    gv_ratio: float


@dataclass(frozen=True)
class AudioScore:
    sentences: tuple[FileScore, ...] = field(repr=False)
    left_out: dict[str, str]  # names of other pairs, and why
    mcd: float  # dB
    mcd_std: float
    f0_cents: float  # RMS error over frames voiced in both; NaN if there are none
    gv_ratio: float  # variance over the target's; well under 1 sounds muffled
    notes: tuple[str, ...] = ()
    recipe: str = RECIPE

    @property
    def files(self) -> int:
        return len(self.sentences)


@full_precision()
def evaluate_audio(pairs: Sequence[Pair], workspace: Workspace | None = None) -> AudioScore:
    """In each pair, the source is the converted recording. Wrong and silent pairs are left out."""
    recordings = [pair.source for pair in pairs], [pair.target for pair in pairs]
    speakers = [(_NOBODY, own, _ANALYSER) for own in recordings]
    converted, target = sides = analyse_sides(speakers, workspace or Workspace())
    wrong = screen(converted.streams, target.streams).wrong
    left_out = {pairs[index].name: NOT_PARALLEL for index in wrong}
    for side in sides:
        for pair, recording, level in zip(pairs, side.recordings, side.each("level"), strict=True):
            if level < _QUIETEST:
                left_out[pair.name] = f"{recording.audio} is silent"
    if 2 * len(left_out) > len(pairs):
        name, reason = next(iter(left_out.items()))
        raise DataError(
            f"{len(left_out)} of the {len(pairs)} pairs can't be scored; in {name}, {reason}. "
            "Check that both folders hold the same sentences under matching names."
        )
    kept = [index for index, pair in enumerate(pairs) if pair.name not in left_out]
    whole = [numbered(side.streams.chosen(kept)) for side in sides]
    ours, theirs = (streams.where(speech(streams)) for streams in whole)

    steps, paths = distortion(compared(ours), compared(theirs))
    cents = 1200 * (ours["f0"][paths.source] / theirs["f0"][paths.target]).log2()
    voiced = cents.isfinite()
    errors = steps.like(cents.where(voiced, 0).square()).mean() / steps.like(voiced.float()).mean()
    variances = compared(ours).variance(), compared(theirs).variance()
    ratios = (variances[0] / variances[1]).log().mean(1).exp()
    labels, notes = labels_of(target, kept)
    phones = phone_scores(steps, theirs["row"][paths.target], whole[1].lengths, labels)
    each = zip(kept, summaries(steps), errors.sqrt().tolist(), ratios.tolist(), phones, strict=True)
    return AudioScore(
        sentences=tuple(
            FileScore(pairs[index].name, pairs[index].group, *summary, f0, gv, phones=own)
            for index, summary, f0, gv, own in each
        ),
        left_out=left_out,
        mcd=steps.values.mean().item(),
        mcd_std=steps.values.std(correction=0).item(),
        f0_cents=cents[voiced].square().mean().sqrt().item(),
        gv_ratio=(variances[0].mean(0) / variances[1].mean(0)).log().mean().exp().item(),
        notes=tuple(notes),
    )
