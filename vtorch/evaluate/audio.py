"""Scoring any system's audio against the target speaker's recordings."""

from collections.abc import Sequence
from dataclasses import dataclass

from vtorch.align.screening import screen
from vtorch.analysis.analyser import Analyser
from vtorch.analysis.grid import Grid
from vtorch.analysis.level import speech
from vtorch.analysis.workspace import Workspace
from vtorch.batch import Batch
from vtorch.corpus import Pair
from vtorch.errors import DataError
from vtorch.evaluate.distortion import distortion
from vtorch.features.sentences import NOT_PARALLEL
from vtorch.runtime import full_precision

_ANALYSER = Analyser(Grid("baseline", 16000))
_QUIETEST = 1e-12  # speech level
RECIPE = (
    f"audio analysed again by {_ANALYSER.grid}; c1 to c24, without c0; frames within 20 dB of "
    "each file's mean power; DTW on those coefficients; mean over all steps, each counted once"
)


@dataclass(frozen=True)
class AudioScore:
    files: int
    left_out: dict[str, str]  # names of other pairs, and why
    mcd: float  # dB
    mcd_std: float
    f0_cents: float  # RMS error over frames voiced in both; NaN if there are none
    gv_ratio: float  # variance over the target's; well under 1 sounds muffled
    recipe: str = RECIPE


@full_precision()
def evaluate_audio(pairs: Sequence[Pair], workspace: Workspace | None = None) -> AudioScore:
    """In each pair, the source is the converted recording. Wrong and silent pairs are left out."""
    recordings = [pair.source for pair in pairs] + [pair.target for pair in pairs]
    both, _ = (workspace or Workspace()).analysed(recordings, _ANALYSER)
    halves = both.part(slice(len(pairs))), both.part(slice(len(pairs), None))
    left_out = {pairs[index].name: NOT_PARALLEL for index in screen(*halves).wrong}
    levels = both["level"][both.batch("level").starts].tolist()
    for pair, recording, level in zip([*pairs, *pairs], recordings, levels, strict=True):
        if level < _QUIETEST:
            left_out[pair.name] = f"{recording.audio} is silent"
    if 2 * len(left_out) > len(pairs):
        name, reason = next(iter(left_out.items()))
        raise DataError(
            f"{len(left_out)} of the {len(pairs)} pairs can't be scored; in {name}, {reason}. "
            "Check that both folders hold the same sentences under matching names."
        )
    kept = [index for index, pair in enumerate(pairs) if pair.name not in left_out]
    spoken = [half.where(speech(half)).chosen(kept) for half in halves]
    ours, theirs = (Batch(half["mcep"][:, 1:], half.lengths) for half in spoken)
    our_f0, their_f0 = (half["f0"] for half in spoken)

    steps, paths = distortion(ours, theirs)
    cents = 1200 * (our_f0[paths.source] / their_f0[paths.target]).log2()
    return AudioScore(
        files=len(kept),
        left_out=left_out,
        mcd=steps.values.mean().item(),
        mcd_std=steps.values.std(correction=0).item(),
        f0_cents=cents[cents.isfinite()].square().mean().sqrt().item(),
        gv_ratio=(ours.variance().mean(0) / theirs.variance().mean(0)).log().mean().exp().item(),
    )
