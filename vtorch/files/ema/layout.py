"""What an EMA file doesn't say: which sensors to use, and their axes, units and timing."""

import re
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import yaml

from vtorch.errors import SettingsError
from vtorch.files.ema.raw import plain
from vtorch.files.reading import read_whole, reading
from vtorch.settings import config

MM_PER_UNIT = {"mm": 1.0, "cm": 10.0, "m": 1000.0, "0.01mm": 0.01, "um": 0.001}
MIN_RATE, MAX_RATE = 10, 20_000
MAX_OFFSET = 60  # seconds
OWN_SUFFIX = ".ema.csv"  # of the tables that vtorch writes
OWN_MVIEW = "MVIEW from vtorch"  # the format of those that it exports


@dataclass(frozen=True)
class EmaLayout:
    """The values of `conf/ema/<name>.yaml`. What is left empty is taken from the file."""

    name: str = "auto"
    sensors: tuple[str, ...] = ()
    lips: tuple[str, str] | None = None  # upper, lower
    forwards: str | None = None  # the axis that grows forwards: "+x", or "-x" if x grows backwards
    up: str | None = None
    units: str | None = None
    rate: float | None = None  # Hz; replaces the file's own times
    columns: tuple[str, ...] = ()  # names for a file that has none
    axes: tuple[str, ...] = ()  # if given, each of `columns` is a sensor with these columns
    format: str | None = None  # `auto` picks a shipped layout for this format, if its sensors fit
    optional: tuple[str, ...] = ()  # those of `sensors` that a speaker may lack
    files: str | None = None  # chooses among a recording's EMA files: "pos", "ema/*_BPC.tsv"
    offset: float | None = None  # seconds added to the times: -0.05 for EMA that is 50 ms late

    def __post_init__(self) -> None:
        spelling = {plain(sensor): sensor for sensor in self.sensors}
        config.require(len(spelling) == len(self.sensors), "ema.sensors names a sensor twice.")
        if self.lips and self.sensors:
            lips = tuple(spelling.get(plain(lip)) for lip in self.lips)
            config.require(
                None not in lips and lips[0] != lips[1],
                f"ema.lips=[{','.join(self.lips)}] must be two of ema.sensors, or null.",
            )
            object.__setattr__(self, "lips", lips)
        for key, axis in (("forwards", self.forwards), ("up", self.up)):
            valid = axis is None or re.fullmatch(r"[+-]?\w+", axis) is not None
            config.require(valid, f"ema.{key}={axis} must be an axis, such as +x or -y.")
        if self.forwards and self.up:
            distinct = plain(self.forwards) != plain(self.up)
            config.require(distinct, "ema.forwards and ema.up must be different axes.")
        if self.units is not None:
            config.require_choice("ema.units", self.units, MM_PER_UNIT)
        config.require_within("ema.offset", self.offset, -MAX_OFFSET, MAX_OFFSET)
        config.require(
            self.rate is None or MIN_RATE <= self.rate <= MAX_RATE,
            f"ema.rate={self.rate} must be from {MIN_RATE} to {MAX_RATE} Hz.",
        )

    @property
    def plane(self) -> tuple[str, str]:
        """The axes that point forwards and up; those of vtorch's own tables if left empty."""
        return self.forwards or "+x", self.up or "+y"

    @property
    def scale(self) -> list[float]:
        """The mm forwards, and the mm up, of one stored unit along each axis of `plane`."""
        mm = MM_PER_UNIT[self.units or "mm"]
        return [-mm if axis[0] == "-" else mm for axis in self.plane]

    def filled_from(self, known: "EmaLayout") -> "EmaLayout":
        """For `auto`, the `known` layout with the user's own values on top."""
        if self.name != "auto":
            return self
        given = {key: value for key, value in asdict(self).items() if value not in (None, ())}
        if self.sensors:
            given = {"lips": None, "optional": (), **given}
        given["name"] = known.name
        return replace(known, **given)

    def for_file(self, path: Path) -> "EmaLayout":
        """`NAME.ema.csv` is as vtorch writes it, whatever files a named layout was made for."""
        return self.for_own(OWN_SUFFIX) if Path(path).name.lower().endswith(OWN_SUFFIX) else self

    def for_own(self, form: str) -> "EmaLayout":
        """For a file that vtorch wrote, to which a named layout has been applied already."""
        if self.name in ("none", form):
            return self
        if self.name == "auto":
            return replace(self, name=form)
        return replace(self, name=form, forwards=None, up=None, units=None, rate=None, offset=None)

    @classmethod
    def named(cls, name: str | Path) -> "EmaLayout":
        """A shipped layout, such as "mocha", or the path of a YAML file."""
        path = Path(name).expanduser()
        if path.suffix.lower() not in (".yaml", ".yml"):
            return config.build(cls, config.read_entry("ema", str(name)), "ema.")
        try:
            with reading(path):
                values = yaml.safe_load(read_whole(path, 1_000_000))
            config.require(isinstance(values, dict), "a layout is lines of `key: value`.")
            return config.build(cls, {"name": path.stem, **values}, "ema.")
        except (yaml.YAMLError, SettingsError) as error:
            raise SettingsError(f"{path}: {' '.join(str(error).split())}") from error
