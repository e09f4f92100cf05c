"""The settings of vtorch's own parts. Their defaults and meanings are in `conf/settings.yaml`."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from vtorch.settings.config import require, require_within

Tracker = Literal["torch", "rapt", "harvest"]
F0Range = tuple[float, float]

F0_LIMITS_HZ = (40.0, 1000.0)


@dataclass(frozen=True)
class GMMSettings:
    M: int
    covariance: Literal["diagonal", "full"]
    shrinkage: float
    temperature: float
    iterations: int

    def __post_init__(self) -> None:
        require_within("gmm.M", self.M, 1, 4096)
        require_within("gmm.shrinkage", self.shrinkage, 0, 1e6)
        require_within("gmm.temperature", self.temperature, 0, 100)
        require_within("gmm.iterations", self.iterations, 1, 1000)


@dataclass(frozen=True)
class NetworkSettings:
    """What every neural mapper's settings hold."""

    group: ClassVar[str]
    units: int
    steps: int | None
    lookahead_ms: float | None

    def __post_init__(self) -> None:
        require_within(f"{self.group}.units", self.units, 8, 8192)
        require_within(f"{self.group}.steps", self.steps, 1, 200_000)
        require_within(f"{self.group}.lookahead_ms", self.lookahead_ms, 0, 1000)


@dataclass(frozen=True)
class NetSettings(NetworkSettings):
    group = "net"
    layers: int
    context_ms: float
    learning_rate: float
    share: float

    def __post_init__(self) -> None:
        super().__post_init__()
        require_within("net.layers", self.layers, 1, 16)
        require_within("net.context_ms", self.context_ms, 0, 500)
        require_within("net.learning_rate", self.learning_rate, 1e-6, 0.1)
        require_within("net.share", self.share, 0, 1)


@dataclass(frozen=True)
class ConvSettings(NetworkSettings):
    group = "conv"
    members: int
    step_ms: float
    independent: bool

    def __post_init__(self) -> None:
        super().__post_init__()
        require_within("conv.members", self.members, 1, 32)
        require_within("conv.step_ms", self.step_ms, 5, 80)


@dataclass(frozen=True)
class TreeSettings:
    leaf: int

    def __post_init__(self) -> None:
        require_within("tree.leaf", self.leaf, 2, 1e6)


@dataclass(frozen=True)
class EncoderSettings:
    name: str | None
    layers: tuple[int, ...]
    dimensions: int | None
    copies: int
    detail: float
    shortest_ms: int

    def __post_init__(self) -> None:
        require(self.name != "", "encoder.name needs a Hugging Face name or a folder.")
        require(
            0 < len(self.layers) == len(set(self.layers)) and min(self.layers) >= 0,
            f"encoder.layers={list(self.layers)} must list some layers, once each, such as [3,4].",
        )
        require_within("encoder.dimensions", self.dimensions, 1, 1024)
        require_within("encoder.copies", self.copies, 0, 20)
        require_within("encoder.detail", self.detail, 0, 1)
        require_within("encoder.shortest_ms", self.shortest_ms, 0, 7000)


@dataclass(frozen=True)
class NeighboursSettings(NetworkSettings):
    group = "neighbours"
    k: int
    share: float
    steps: int

    def __post_init__(self) -> None:
        super().__post_init__()
        require_within("neighbours.k", self.k, 1, 256)
        require_within("neighbours.share", self.share, 0, 1)


@dataclass(frozen=True)
class LearnedSettings:
    units: int
    steps: int

    def __post_init__(self) -> None:
        require_within("learned.units", self.units, 8, 2048)
        require_within("learned.steps", self.steps, 1, 200_000)


@dataclass(frozen=True)
class RoomSettings:
    steps: int

    def __post_init__(self) -> None:
        require_within("room.steps", self.steps, 0, 200_000)


@dataclass(frozen=True)
class StreamSettings:
    delay_ms: float | None
    units: int
    steps: int

    def __post_init__(self) -> None:
        require_within("stream.delay_ms", self.delay_ms, 20, 80)
        require_within("stream.units", self.units, 8, 2048)
        require_within("stream.steps", self.steps, 1, 200_000)


@dataclass(frozen=True)
class AlignSettings:
    features: Literal["all", "mcep"]
    normalise: bool
    realignments: int
    screen: bool

    def __post_init__(self) -> None:
        require_within("align.realignments", self.realignments, 0, 20)


@dataclass(frozen=True)
class CleanupSettings:
    lowpass_hz: float | None
    drift: bool
    first_frame: Literal["keep", "repeat", "delete"]

    def __post_init__(self) -> None:
        require_within("cleanup.lowpass_hz", self.lowpass_hz, 1, 100)


@dataclass(frozen=True)
class F0Settings:
    tracker: Tracker
    source_range: F0Range | None
    target_range: F0Range | None

    def __post_init__(self) -> None:
        for name, limits in ("source", self.source_range), ("target", self.target_range):
            if limits is not None:
                require_within(f"f0.{name}_range", limits[0], F0_LIMITS_HZ[0], 400)
                require_within(f"f0.{name}_range", limits[1], 1.5 * limits[0], F0_LIMITS_HZ[1])
