"""What is found out about each speaker before anything is fitted."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from statistics import median_high

import numpy as np
import torch

from vtorch.analysis.analyser import Analyser
from vtorch.analysis.f0 import range_of
from vtorch.analysis.grid import Grid
from vtorch.analysis.workspace import Workspace
from vtorch.corpus import Corpus, Recording
from vtorch.encoder.encoder import STEP, Encoder
from vtorch.errors import DataError, attempt
from vtorch.features.pitch import Pitch
from vtorch.features.plausibility import Reach
from vtorch.features.sentences import Sentences, Side, judge_corpus, require_enough
from vtorch.features.speaker import Profile, Role, make_analyser
from vtorch.settings import F0_LIMITS_HZ, CleanupSettings, F0Range, Settings

logger = logging.getLogger(__name__)

_RANGE_RECORDINGS = 12  # enough to find a speaker's range
_MOST_AT_LIMITS = 0.15


def judge_for_training(
    corpus: Corpus, settings: Settings, workspace: Workspace, encoder: Encoder | None = None
) -> Sentences:
    """Raises if training can't go ahead."""
    roles: tuple[Role, Role] = "source", "target"
    analysers = []
    for role in roles:
        recordings = [getattr(pair, role) for pair in corpus.pairs]
        name = getattr(corpus, role).name
        f0_range = _f0_range(name, role, recordings, settings, workspace)
        analysers.append(make_analyser(settings, role, f0_range, encoder=encoder))
    sentences = judge_corpus(corpus, settings, analysers, workspace)
    if usable := sentences.usable(corpus)[0]:
        sentences = sentences.in_band(
            *(_bandwidth(side, usable) for side in (sentences.source, sentences.target))
        )
    require_enough(sentences, corpus)
    return sentences


def profile_of(side: Side, role: Role, usable: Sequence[int], settings: Settings) -> Profile:
    """From the `usable` recordings alone. Only drift is followed over the whole session."""
    f0 = side.streams.batch("f0").split()
    pitch = Pitch.fit(torch.cat([f0[index] for index in usable]))
    plain = side.speaker.name, pitch, _bandwidth(side, usable), side.analyser.f0_range
    width = STEP * side.streams["encoder"].shape[1] if "encoder" in side.streams else 0
    speech_alone = settings.task == {"source": "speech_to_ema", "target": "ema_to_speech"}[role]
    if speech_alone or not (settings.uses_ema and side.speaker.layout):
        return Profile(*plain, encoder_width=width)
    drift = side.session.drift() if settings.cleanup.drift else {}
    profile = Profile(*plain, side.speaker.layout, drift=drift, encoder_width=width)
    tracks = side.tracks(usable, CleanupSettings(None, False, "keep"), profile).values()
    return replace(profile, reach=Reach.fit([track.positions for track in tracks]))


def _bandwidth(side: Side, usable: Sequence[int]) -> float:
    widths = side.each("bandwidth")
    return median_high(widths[index] for index in usable)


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
