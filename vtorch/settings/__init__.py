"""What decides a voice, and the parts that settings name. Needs no torch."""

from vtorch.settings.groups import (
    F0_LIMITS_HZ,
    AlignSettings,
    CleanupSettings,
    ConvSettings,
    EncoderSettings,
    F0Range,
    F0Settings,
    GMMSettings,
    LearnedSettings,
    NeighboursSettings,
    NetSettings,
    RoomSettings,
    StreamSettings,
    Tracker,
    TreeSettings,
)
from vtorch.settings.voice import Analysis, Generation, Role, Settings

__all__ = [
    "F0_LIMITS_HZ",
    "AlignSettings",
    "Analysis",
    "CleanupSettings",
    "ConvSettings",
    "EncoderSettings",
    "F0Range",
    "F0Settings",
    "GMMSettings",
    "Generation",
    "LearnedSettings",
    "NeighboursSettings",
    "NetSettings",
    "Role",
    "RoomSettings",
    "Settings",
    "StreamSettings",
    "Tracker",
    "TreeSettings",
]
