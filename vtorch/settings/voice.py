"""What decides a voice. The default values, and what each means, are in `conf/settings.yaml`."""

import dataclasses
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cache
from typing import Any, Literal

import yaml

from vtorch.errors import SettingsError
from vtorch.settings import parts
from vtorch.settings.config import (
    CONF,
    build,
    dotted,
    entries,
    merged,
    read_entry,
    require,
    require_choice,
    require_within,
)
from vtorch.settings.groups import (
    AlignSettings,
    CleanupSettings,
    ConvSettings,
    EncoderSettings,
    F0Settings,
    GMMSettings,
    LearnedSettings,
    NeighboursSettings,
    NetSettings,
    RoomSettings,
    StreamSettings,
    TreeSettings,
)

Analysis = Literal["baseline", "world"]
Role = Literal["source", "target"]
Generation = Literal["means", "mlpg", "mlpg_gv"]

_STRUCTURE = {"method", "task", "feature", "analysis", "rate", "prosody", "mapper", "name"}
_STRUCTURE |= {"M", "covariance", "units", "layers", "members", "dimensions"}
_STRUCTURE |= {"context_ms", "lookahead_ms", "step_ms"}


@dataclass(frozen=True)
class Settings:
    """Everything that training depends on, apart from the data. Make one with `create`."""

    method: str
    task: str
    feature: str
    analysis: Analysis
    rate: int
    frames: Literal["speech", "all"]
    prosody: Literal["source", "converted", "full"]
    matcher: str
    mapper: str
    generation: Generation
    gv: Literal["sentence", "speech", "detail", "full"]
    synthesis: str
    live: bool
    seed: int
    gmm: GMMSettings
    net: NetSettings
    conv: ConvSettings
    tree: TreeSettings
    encoder: EncoderSettings
    neighbours: NeighboursSettings
    learned: LearnedSettings
    room: RoomSettings
    stream: StreamSettings
    align: AlignSettings
    cleanup: CleanupSettings
    f0: F0Settings
    # The settings of each chosen part that a user registered, by its name.
    own: dict[str, Any] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        for kind, name in self.parts.items():
            require_choice(kind, name, parts.names(kind))
        require_choice("task", self.task, entries("task"))
        require_within("rate", self.rate, 8000, 48000)
        require_within("seed", self.seed, 0, 2**31)

    @classmethod
    def create(cls, method: str = "default", task: str = "voice", **changes: Any) -> "Settings":
        """A method's settings for a task, changed as on the command line.

        >>> Settings.create("paper", feature="ema_projection", gmm={"M": 64}).gmm.M
        64
        """
        chosen = merged(read_entry("method", method), read_entry("task", task))
        return cls.from_values(merged(chosen, changes))

    @classmethod
    def from_values(cls, values: Mapping[str, Any]) -> "Settings":
        """From nested or dotted values. Any that are not given have their defaults."""
        values = merged(_defaults(), values)
        chosen = [values[kind] for kind in parts.BUILT_IN]
        own = {}
        for name, kind in parts.registered_settings().items():
            given = values.pop(name, {})
            require(isinstance(given, Mapping), f"{name}={given} must be a group.")
            if name in chosen or given:
                own[name] = build(kind, given, f"{name}.")
        return build(cls, values | {"own": {k: v for k, v in own.items() if k in chosen}})

    @classmethod
    def keys(cls) -> list[str]:
        """The outermost keys that `from_values` takes."""
        fields = [each.name for each in dataclasses.fields(cls) if each.name != "own"]
        return [*fields, *parts.registered_settings()]

    def values(self) -> dict[str, Any]:
        """Plain nested values, as `from_values` takes them and as files hold them."""
        values = asdict(self)
        own = values.pop("own")
        return values | own

    def dotted(self) -> dict[str, Any]:
        """The same under keys such as `gmm.M`."""
        return dotted(self.values())

    def require_compatible(self, trained: "Settings") -> None:
        """Refuse settings that would change the meaning of a `trained` model's tensors."""
        ours, groups = self.dotted(), {"encoder", "learned", *self.mapper.split("_")}
        for key, value in trained.dotted().items():
            group, _, name = key.rpartition(".")
            require(
                not self.live or key == "live" or group == "stream" or ours.get(key) == value,
                f"{key}={ours.get(key)} would change the voice, which init= with live=true keeps. "
                "Leave it out, or first train on without live=true.",
            )
            if name in _STRUCTURE and (not group or group in groups) and ours.get(key) != value:
                raise SettingsError(
                    f"{key}={ours.get(key)} doesn't fit the model that init= names, which has "
                    f"{key}={value}. Leave it out, or train without init=."
                )

    def changed(self, changes: Mapping[str, Any]) -> "Settings":
        """A copy with nested or dotted changes, such as `{"gmm.M": 64}`."""
        for key in {"method", "task"} & changes.keys():
            raise SettingsError(f"Choose another {key} with Settings.create.")
        return Settings.from_values(merged(self.values(), changes))

    @property
    def parts(self) -> dict[str, str]:
        """The name of the part that is chosen for each kind."""
        return {kind: getattr(self, kind) for kind in parts.BUILT_IN}

    @property
    def uses_ema(self) -> bool:
        """Whether EMA is modelled. For `mcep` that is told without loading torch."""
        return self.feature != "mcep" and parts.named("feature", self.feature).uses_ema

    @property
    def uses_speech(self) -> bool:
        """Whether the feature keeps the source's speech among the inputs."""
        return self.feature == "mcep" or parts.named("feature", self.feature).uses_mcep

    @property
    def uses_encoder(self) -> bool:
        """Whether a pretrained encoder is among the inputs."""
        return self.encoder.name is not None and self.uses_speech


@cache
def _defaults() -> dict[str, Any]:
    return yaml.safe_load((CONF / "settings.yaml").read_bytes())
