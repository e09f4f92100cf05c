"""What decides a voice. The default values, and what each means, are in `conf/settings.yaml`."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal

import yaml

from vtorch.config import CONF, build, entries, merged, read_entry, require, require_choice

Analysis = Literal["baseline", "world"]
Generation = Literal["means", "mlpg", "mlpg_gv"]
Synthesis = Literal["mlsa", "mixed", "world", "differential"]
Tracker = Literal["rapt", "harvest"]
F0Range = tuple[float, float]

F0_LIMITS_HZ = (40.0, 1000.0)


def _require_within(name: str, value: float, least: float, most: float) -> None:
    require(least <= value <= most, f"{name}={value:g} must be from {least:g} to {most:g}.")


@dataclass(frozen=True)
class GMMSettings:
    M: int
    covariance: Literal["diagonal", "full"]
    shrinkage: float
    temperature: float
    iterations: int

    def __post_init__(self) -> None:
        _require_within("gmm.M", self.M, 1, 4096)
        _require_within("gmm.shrinkage", self.shrinkage, 0, 1e6)
        _require_within("gmm.temperature", self.temperature, 0, 100)
        _require_within("gmm.iterations", self.iterations, 1, 1000)


@dataclass(frozen=True)
class NetSettings:
    units: int
    steps: int | None
    share: float

    def __post_init__(self) -> None:
        _require_within("net.units", self.units, 8, 8192)
        if self.steps is not None:
            _require_within("net.steps", self.steps, 1, 200_000)
        _require_within("net.share", self.share, 0, 1)


@dataclass(frozen=True)
class TreeSettings:
    leaf: int

    def __post_init__(self) -> None:
        _require_within("tree.leaf", self.leaf, 2, 1e6)


@dataclass(frozen=True)
class AlignSettings:
    features: Literal["all", "mcep"]
    normalise: bool
    realignments: int
    screen: bool

    def __post_init__(self) -> None:
        _require_within("align.realignments", self.realignments, 0, 20)


@dataclass(frozen=True)
class CleanupSettings:
    lowpass_hz: float | None
    drift: bool
    first_frame: Literal["keep", "repeat", "delete"]

    def __post_init__(self) -> None:
        if self.lowpass_hz is not None:
            _require_within("cleanup.lowpass_hz", self.lowpass_hz, 1, 100)


@dataclass(frozen=True)
class F0Settings:
    tracker: Tracker
    source_range: F0Range | None
    target_range: F0Range | None

    def __post_init__(self) -> None:
        for name, limits in ("source", self.source_range), ("target", self.target_range):
            if limits is not None:
                _require_within(f"f0.{name}_range", limits[0], F0_LIMITS_HZ[0], 400)
                _require_within(f"f0.{name}_range", limits[1], 1.5 * limits[0], F0_LIMITS_HZ[1])


@dataclass(frozen=True)
class Settings:
    """Everything that training depends on, apart from the data. Make one with `create`."""

    method: str
    feature: str
    analysis: Analysis
    rate: int
    frames: Literal["speech", "all"]
    prosody: Literal["source", "converted"]
    mapper: str
    generation: Generation
    gv: Literal["sentence", "speech"]
    synthesis: Synthesis
    seed: int
    gmm: GMMSettings
    net: NetSettings
    tree: TreeSettings
    align: AlignSettings
    cleanup: CleanupSettings
    f0: F0Settings

    def __post_init__(self) -> None:
        require_choice("feature", self.feature, entries("feature"))
        require_choice("mapper", self.mapper, entries("mapper"))
        _require_within("rate", self.rate, 8000, 48000)
        _require_within("seed", self.seed, 0, 2**31)

    @classmethod
    def create(cls, method: str = "default", **changes: Any) -> "Settings":
        """A method's settings, changed as on the command line.

        >>> Settings.create("paper", feature="ema_projection", gmm={"M": 64}).gmm.M
        64
        """
        defaults = yaml.safe_load((CONF / "settings.yaml").read_bytes())
        return build(cls, merged(merged(defaults, read_entry("method", method)), changes))

    def changed(self, changes: Mapping[str, Any]) -> "Settings":
        """A copy with nested or dotted changes, such as `{"gmm.M": 64}`."""
        require("method" not in changes, "Choose another method with Settings.create.")
        return build(Settings, merged(asdict(self), changes))


@dataclass(frozen=True)
class ConversionSettings:
    """What can change at conversion without training again. `None` keeps the model's choice."""

    generation: Generation | None = None
    synthesis: Synthesis | None = None
    pitch_shift: float = 0.0  # semitones
    strength: float = 1.0  # 0 keeps the source's voice
    without_ema: bool = False  # makes an EMA model do without
    channel: int | None = None  # from 1; None averages the channels

    def __post_init__(self) -> None:
        _require_within("pitch_shift", self.pitch_shift, -24, 24)
        _require_within("strength", self.strength, 0, 2)
        if self.channel is not None:
            _require_within("channel", self.channel, 1, 64)
