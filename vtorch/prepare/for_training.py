"""Screening a corpus as training does, with each speaker's own F0 range and bandwidth."""

import logging

import numpy as np

from vtorch.analysis.analyser import Analyser
from vtorch.analysis.f0 import range_of
from vtorch.analysis.grid import Grid
from vtorch.analysis.workspace import Workspace
from vtorch.corpus import Corpus, Recording
from vtorch.encoder.encoder import Encoder
from vtorch.errors import DataError, attempt
from vtorch.features.speaker import Role, make_analyser
from vtorch.prepare.screening import ScreenedCorpus, require_enough, screen_corpus
from vtorch.settings import F0_LIMITS_HZ, F0Range, Settings

logger = logging.getLogger(__name__)

_RANGE_RECORDINGS = 12  # enough to find a speaker's range
_MOST_AT_LIMITS = 0.15


def screen_for_training(
    corpus: Corpus, settings: Settings, workspace: Workspace, encoder: Encoder | None = None
) -> ScreenedCorpus:
    """Raises if training can't go ahead."""
    roles: tuple[Role, Role] = "source", "target"
    analysers = []
    for role in roles:
        recordings = [getattr(pair, role) for pair in corpus.pairs]
        name = getattr(corpus, role).name
        f0_range = _f0_range(name, role, recordings, settings, workspace)
        analysers.append(make_analyser(settings, role, f0_range, encoder=encoder))
    sentences = screen_corpus(corpus, settings, analysers, workspace)
    if usable := sentences.usable(corpus)[0]:
        sentences = sentences.in_band(
            *(side.bandwidth(usable) for side in (sentences.source, sentences.target))
        )
    require_enough(sentences, corpus)
    return sentences


def _f0_range(
    name: str, role: Role, recordings: list[Recording], settings: Settings, workspace: Workspace
) -> F0Range | None:
    """The one that is given, or else one for a tracker that needs it, from a few recordings."""
    given = getattr(settings.f0, f"{role}_range")
    if given is None and settings.f0.tracker == "torch":
        return None
    few = recordings[:: max(1, len(recordings) // _RANGE_RECORDINGS)]
    found = attempt(workspace.analysed, few, Analyser(Grid("baseline", 8000)))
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
