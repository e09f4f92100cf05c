"""What decides a voice, and the parts that settings name. Needs no torch."""

from vtorch.settings.groups import (
    F0_LIMITS_HZ,
    AlignSettings,
    CleanupSettings,
    F0Range,
    F0Settings,
    GMMSettings,
    LearnedSettings,
    NetSettings,
    RoomSettings,
    Tracker,
    TreeSettings,
)
from vtorch.settings.voice import Analysis, Generation, Settings

__all__ = [
    "F0_LIMITS_HZ",
    "AlignSettings",
    "Analysis",
    "CleanupSettings",
    "F0Range",
    "F0Settings",
    "GMMSettings",
    "Generation",
    "LearnedSettings",
    "NetSettings",
    "RoomSettings",
    "Settings",
    "Tracker",
    "TreeSettings",
]
