"""Scoring any system's audio against the target speaker's recordings."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch

from vtorch.analysis.acoustics import Analyser, Utterance
from vtorch.analysis.grid import Grid
from vtorch.batch import Batch
from vtorch.corpus import Pair
from vtorch.errors import DataError, raise_together
from vtorch.evaluate.distortion import distortion
from vtorch.runtime import full_precision
from vtorch.workspace import Workspace

_ANALYSER = Analyser(Grid("baseline", 16000), "rapt", (60.0, 600.0))
RECIPE = (
    f"audio analysed again by {_ANALYSER.grid}; c1 to c24, without c0; frames within 20 dB of "
    "each file's mean power; DTW on those coefficients; mean over all steps, each counted once"
)


@dataclass(frozen=True)
class AudioScore:
    files: int
    mcd: float  # dB
    mcd_std: float
    f0_cents: float  # RMS error over frames voiced in both; NaN if there are none
    gv_ratio: float  # variance over the target's; well under 1 sounds muffled
    recipe: str = RECIPE


@full_precision()
def evaluate_audio(pairs: Sequence[Pair], workspace: Workspace | None = None) -> AudioScore:
    """In each pair, the source is the converted recording."""
    recordings = [pair.source for pair in pairs] + [pair.target for pair in pairs]
    analysed = (workspace or Workspace()).utterances(recordings, _ANALYSER)
    raise_together([found for found in analysed if isinstance(found, DataError)])
    speech = [found.part(found.speech()) for found in analysed if isinstance(found, Utterance)]
    halves = speech[: len(pairs)], speech[len(pairs) :]
    ours, theirs = (Batch.of([each.mcep[:, 1:] for each in half]) for half in halves)
    our_f0, their_f0 = (torch.cat([each.f0 for each in half]) for half in halves)

    steps, paths = distortion(ours, theirs)
    cents = 1200 * (our_f0[paths.source] / their_f0[paths.target]).log2()
    return AudioScore(
        files=len(pairs),
        mcd=steps.values.mean().item(),
        mcd_std=steps.values.std(correction=0).item(),
        f0_cents=cents[cents.isfinite()].square().mean().sqrt().item(),
        gv_ratio=(ours.variance().mean(0) / theirs.variance().mean(0)).log().mean().exp().item(),
    )
