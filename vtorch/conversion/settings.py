"""What can change at conversion without training again."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from vtorch.corpus import Recording, find_movements, find_recordings
from vtorch.files.ema import EmaLayout
from vtorch.settings import Settings, parts
from vtorch.settings.config import require, require_choice, require_within
from vtorch.settings.voice import Generation


@dataclass(frozen=True)
class ConversionSettings:
    """`None` keeps the model's choice."""

    generation: Generation | None = None
    synthesis: str | None = None
    pitch: Literal["converted", "melody"] = "converted"
    pitch_shift: float = 0.0  # semitones
    strength: float = 1.0  # 0 keeps the source's voice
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
        if self.channel is not None:
            require_within("channel", self.channel, 1, 64)

    def require_fitting(self, trained: Settings) -> None:
        """Refuse what would change nothing in a model's task, or could not be done."""
        unused = []
        if trained.task == "speech_to_ema":
            unused, reason = ["synthesis", "pitch", "pitch_shift", "strength"], "predicts only EMA"
        elif trained.needs_no_audio:
            unused, reason = ["pitch", "strength"], "reads no audio"
            synthesis = self.synthesis or trained.synthesis
            require(
                synthesis not in ("world", "differential"),
                f"synthesis={synthesis} needs audio, and this model reads none. "
                "Choose synthesis=mixed.",
            )
        for name in unused:
            require(
                getattr(self, name)
                in (getattr(ConversionSettings, name), getattr(trained, name, None)),
                f"{name}={getattr(self, name)} does nothing, as this model {reason}. Leave it out.",
            )

    def find(self, path: Path | str, task: str) -> list[Recording]:
        """What a model is to convert. An EMA file that has no audio stands in the audio's place."""
        if task != "ema_to_speech":
            return find_recordings(path, self.channel, self.layout.files)
        found = find_movements(path, self.layout.files)
        return [Recording(each.name, each.audio or each.ema, each.ema) for each in found]
