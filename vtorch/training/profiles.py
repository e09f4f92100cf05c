"""What is found out about each speaker before anything is fitted."""

from collections.abc import Sequence
from dataclasses import replace

import torch

from vtorch.checks.ema_plausibility import EmaStatistics
from vtorch.encoder.encoder import STEP
from vtorch.features.pitch import Pitch
from vtorch.features.speaker import Profile, Role
from vtorch.prepare.screening import AnalysedSpeaker
from vtorch.settings import CleanupSettings, Settings


def profile_of(
    side: AnalysedSpeaker, role: Role, usable: Sequence[int], settings: Settings
) -> Profile:
    """From the `usable` recordings alone. Only drift is followed over the whole session."""
    f0 = side.streams.batch("f0").split()
    pitch = Pitch.fit(torch.cat([f0[index] for index in usable]))
    plain = side.speaker.name, pitch, side.bandwidth(usable), side.analyser.f0_range
    width = STEP * side.streams["encoder"].shape[1] if "encoder" in side.streams else 0
    speech_alone = settings.task == {"source": "speech_to_ema", "target": "ema_to_speech"}[role]
    if speech_alone or not (settings.uses_ema and side.speaker.layout):
        return Profile(*plain, encoder_width=width)
    drift = side.session.drift() if settings.cleanup.drift else {}
    profile = Profile(*plain, side.speaker.layout, drift=drift, encoder_width=width)
    tracks = side.tracks(usable, CleanupSettings(None, False, "keep"), profile).values()
    return replace(profile, ema_statistics=EmaStatistics.fit([track.positions for track in tracks]))
