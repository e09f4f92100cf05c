"""Screening a corpus as training does, with each speaker's own F0 range and bandwidth."""

import logging
import os
import zlib
from typing import get_args

import numpy as np

from vtorch.align.takes import ANALYSER
from vtorch.analysis.f0 import range_of
from vtorch.analysis.workspace import Workspace
from vtorch.checks.finding import Finding
from vtorch.corpus import Corpus, Recording
from vtorch.encoder.encoder import Encoder
from vtorch.errors import DataError, attempt
from vtorch.features.speaker import Role, make_analyser
from vtorch.prepare.screening import NOT_PARALLEL, ScreenedCorpus, about_ema, check_corpus
from vtorch.settings import F0_LIMITS_HZ, F0Range, Settings

logger = logging.getLogger(__name__)

_RANGE_RECORDINGS = 12  # enough to find a speaker's range
_MOST_AT_LIMITS = 0.15


def screen_for_training(
    corpus: Corpus, settings: Settings, workspace: Workspace, encoder: Encoder | None = None
) -> ScreenedCorpus:
    """`check_for_training`, raising any refusal."""
    return check_for_training(corpus, settings, workspace, encoder).accepted(settings)


def check_for_training(
    corpus: Corpus, settings: Settings, workspace: Workspace, encoder: Encoder | None = None
) -> ScreenedCorpus:
    """Its findings are all that training would say of the recordings."""
    analysers = []
    for role in get_args(Role):
        recordings = [getattr(pair, role) for pair in corpus.pairs]
        name = getattr(corpus, role).name
        f0_range = _f0_range(name, role, recordings, settings, workspace)
        analysers.append(make_analyser(settings, role, f0_range, encoder=encoder))
    screened = check_corpus(corpus, settings, analysers, workspace)
    if usable := screened.usable(corpus)[0]:
        sides = screened.source, screened.target
        screened = screened.in_band(*(side.bandwidth(usable) for side in sides))
    return screened.adding(*_check_remainder(screened, corpus))


def _check_remainder(screened: ScreenedCorpus, corpus: Corpus) -> list[Finding]:
    """Refuse a corpus that is mostly not parallel, or whose training set has too little left."""
    left_out, total = screened.left_out, len(screened.names)
    wrong = [name for name, reason in left_out.items() if reason == NOT_PARALLEL]
    speakers = " and ".join(speaker.name for speaker in corpus.speakers)
    unusable = f"{'recordings' if corpus.alone else 'pairs'} of {speakers} can't be used"
    if len(wrong) > total - len(left_out):
        cause = f"{len(wrong)} of the {total} {unusable}; in {wrong[0]}, {NOT_PARALLEL}"
        remedy = (
            "Both speakers must say the same sentences under matching names (if they do, set "
            "align.screen=false). `vtorch inspect` shows how files are read."
        )
        return [Finding("not parallel", "refused", cause, remedy)]
    usable, lost = screened.usable(corpus)
    named = any(f.effect == "refused" and not about_ema(f) for f in screened.findings)
    if named or 3 * len(usable) >= len(corpus.pairs):
        return []
    name, reason = next(iter(lost.items()))
    cause = f"{len(lost)} of the {len(corpus.pairs)} {unusable}; in {name}, {reason}"
    return [Finding("too few left", "refused", cause, "`vtorch inspect` shows how files are read.")]


def _f0_range(
    name: str, role: Role, recordings: list[Recording], settings: Settings, workspace: Workspace
) -> F0Range | None:
    """The one that is given, or else one for a tracker that needs it, from a few recordings."""
    given = getattr(settings.f0, f"{role}_range")
    if given is None and settings.f0.tracker == "torch":
        return None
    # By a hash of their names, so that one more recording seldom changes the choice.
    shuffled = sorted(recordings, key=lambda each: zlib.crc32(os.fsencode(each.name)))
    found = attempt(workspace.analysed, shuffled[:_RANGE_RECORDINGS], ANALYSER)
    # Unreadable files, and voiceless ones, are named later, all together.
    f0 = np.zeros(1) if isinstance(found, DataError) else found[0]["f0"].cpu().numpy()
    if given and f0.any():  # within too narrow a range, F0 jumps an octave, so only this can tell
        crowded = np.mean((f0[f0 > 0] < 1.06 * given[0]) | (f0[f0 > 0] > given[1] / 1.06))
        if crowded > _MOST_AT_LIMITS:
            logger.warning(
                "%s: %.0f%% of F0 values lie at or past the limits of %g to %g Hz. "
                "Widen f0.%s_range.",
                *(name, 100 * crowded, *given, role),
            )
    return given or range_of(f0) or F0_LIMITS_HZ
