"""What can change at conversion without training again."""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Literal

from vtorch.files.ema import EmaLayout
from vtorch.settings import Generation, parts
from vtorch.settings.config import require, require_choice, require_within

_LIVE = (
    "live",
    "pitch_shift",
    "force",
    "without_ema",
    "channel",
    "layout",
)  # all that a stream heeds


@dataclass(frozen=True)
class ConversionSettings:
    """`None` keeps the model's choice."""

    live: bool = False  # gives what a stream would, less its delay
    generation: Generation | None = None
    synthesis: str | None = None
    pitch: Literal["converted", "melody"] = "converted"
    pitch_shift: float = 0.0  # semitones
    strength: float = 1.0  # 0 keeps the source's voice
    pitch_strength: float | None = None  # None is `strength`, as in the next two
    spectrum_strength: float | None = None
    timing_strength: float | None = None
    timing: Literal["source", "target", "reference"] = "source"
    reference: Path | None = None  # a folder of the same sentences, or one file
    speed: float = 1.0  # 2 halves the duration
    prosody_from: Path | None = None  # the unedited EMA or its audio, or a folder of either
    shift: dict[str, float] | None = None  # mm, added to EMA coordinates such as `tongue_tip_y`
    speaker: str | None = None  # whose coordinates a model of many speakers gives
    force: bool = False  # converts despite no speech, too much echo or a wrong reference
    without_ema: bool = False  # makes an EMA model do without
    channel: int | None = None  # from 1; None finds the speech
    layout: EmaLayout = field(default_factory=EmaLayout)  # its values replace the model's

    @property
    def ignores_ema(self) -> bool:
        return self.live or self.without_ema or self.layout.name == "none"

    @property
    def changes_timing(self) -> bool:
        return self.timing != "source" or self.speed != 1

    def strength_of(self, aspect: Literal["pitch", "spectrum", "timing"]) -> float:
        own = getattr(self, f"{aspect}_strength")
        return self.strength if own is None else own

    def __post_init__(self) -> None:
        for each in fields(self) if self.live else ():
            value = getattr(self, each.name)
            require(
                each.name in _LIVE or value == each.default,
                f"{each.name}={value} can't be done live. Leave it or live=true out.",
            )
        if self.synthesis is not None:
            require_choice("synthesis", self.synthesis, parts.names("synthesis"))
        require_within("pitch_shift", self.pitch_shift, -24, 24)
        for name in "strength", "pitch_strength", "spectrum_strength", "timing_strength":
            require_within(name, getattr(self, name), 0, 2)
        for name, millimetres in (self.shift or {}).items():
            require_within(f"shift.{name}", millimetres, -20, 20)
        require(
            (self.timing == "reference") == (self.reference is not None),
            "timing=reference and reference=DIR go together. Give both, or neither.",
        )
        require(
            self.timing != "source" or self.timing_strength is None,
            "timing_strength= does nothing with timing=source. Choose another timing=.",
        )
        require(
            self.pitch != "melody" or self.pitch_strength is None,
            "pitch_strength= does nothing with pitch=melody, which keeps the pitch. Leave one out.",
        )
        require_within("speed", self.speed, 0.25, 4)
        require_within("channel", self.channel, 1, 64)
