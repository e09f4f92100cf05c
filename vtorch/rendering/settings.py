"""What can change at conversion without training again."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from vtorch.files.ema import EmaLayout
from vtorch.settings import Generation, parts
from vtorch.settings.config import require_choice, require_within


@dataclass(frozen=True)
class ConversionSettings:
    """`None` keeps the model's choice."""

    generation: Generation | None = None
    synthesis: str | None = None
    pitch: Literal["converted", "melody"] = "converted"
    pitch_shift: float = 0.0  # semitones
    strength: float = 1.0  # 0 keeps the source's voice
    speed: float = 1.0  # 2 halves the duration
    prosody_from: Path | None = None  # the unedited EMA or its audio, or a folder of either
    speaker: str | None = None  # whose coordinates a model of many speakers gives
    force: bool = False  # converts what holds no speech too
    without_ema: bool = False  # makes an EMA model do without
    channel: int | None = None  # from 1; None finds the speech
    layout: EmaLayout = field(default_factory=EmaLayout)  # its values replace the model's

    @property
    def ignores_ema(self) -> bool:
        return self.without_ema or self.layout.name == "none"

    def __post_init__(self) -> None:
        if self.synthesis is not None:
            require_choice("synthesis", self.synthesis, parts.names("synthesis"))
        require_within("pitch_shift", self.pitch_shift, -24, 24)
        require_within("strength", self.strength, 0, 2)
        require_within("speed", self.speed, 0.25, 4)
        require_within("channel", self.channel, 1, 64)
