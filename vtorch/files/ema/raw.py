"""An EMA file's contents as stored, before a layout says what they mean."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from vtorch.files.reading import Unreadable, check_shape

# Names of a time column (see `plain`), and the seconds in one of its units.
TIME_COLUMNS = {
    name + unit: seconds
    for name in ("time", "t", "timestamp", "wavtime", "audiotime")
    for unit, seconds in {"": 1.0, "s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3}.items()
}
_SENSOR_AND_AXIS = re.compile(r"(.+)[_. -]([^\W_]+)|(.+)([xyzXYZ])")


def plain(name: str) -> str:
    """A name without case, spaces or punctuation, so that `TT x` matches `tt_x`."""
    return re.sub(r"[\W_]", "", name.casefold())


def column_names(sensors: Iterable[str], axes: Sequence[str]) -> tuple[str, ...]:
    return tuple(f"{sensor}_{axis}" for sensor in sensors for axis in axes)


@dataclass
class RawEma:
    """What a file holds. A field is empty or None where neither file nor format says."""

    format: str
    columns: tuple[str, ...]  # "<sensor>_<axis>"
    values: np.ndarray  # (T, C) float64, in the file's units; NaN if missing
    times: np.ndarray | None = None  # (T,) s
    rate: float | None = None  # Hz; measured if the file has times
    units: str | None = None
    forwards: str | None = None
    up: str | None = None

    def __post_init__(self) -> None:
        check_shape(*self.values.shape)
        if self.frames < 2:
            raise Unreadable("holds fewer than two frames. Export it again or remove it.")
        self.values = np.asarray(self.values, np.float64)
        self.values = np.where(np.isfinite(self.values), self.values, np.nan)
        if self.times is not None:
            self.times = np.array(self.times, np.float64)
            self.rate = 1 / frame_step(self.times)

    @classmethod
    def from_columns(cls, format: str, names: Sequence[str], values: np.ndarray) -> "RawEma":
        """From named columns, of which one may be the time."""
        for at, name in enumerate(names):
            if plain(name) in TIME_COLUMNS:
                times = values[:, at] * TIME_COLUMNS[plain(name)]
                return cls(format, (*names[:at], *names[at + 1 :]), np.delete(values, at, 1), times)
        return cls(format, tuple(names), values)

    @property
    def frames(self) -> int:
        return len(self.values)

    @property
    def sensors(self) -> tuple[str, ...]:
        return self._distinct(0)

    @property
    def axes(self) -> tuple[str, ...]:
        return self._distinct(1)

    def has(self, sensor: str, axis: str) -> bool:
        return plain(sensor + axis) in map(plain, self.columns)

    def track(self, sensor: str, axis: str) -> np.ndarray:
        """One column, (T,), as stored."""
        wanted, axis = plain(sensor + axis), axis.lstrip("+-")
        found = [at for at, name in enumerate(self.columns) if plain(name) == wanted]
        if len(found) > 1:
            raise Unreadable(f"has {len(found)} columns named {sensor}_{axis}. Rename the others.")
        if not found:
            raise Unreadable(
                f"has no column {sensor}_{axis}. {self.describe_names()} "
                "Choose another ema= layout, or set ema.sensors, ema.forwards and ema.up."
            )
        return self.values[:, found[0]]

    def describe_names(self) -> str:
        if not self.sensors:
            return f"Its columns are {_listed(self.columns)}, not names like tt_x."
        return f"Its sensors are {_listed(self.sensors)}, with axes {_listed(self.axes)}."

    def _distinct(self, part: int) -> tuple[str, ...]:
        names: dict[str, str] = {}
        for match in filter(None, map(_SENSOR_AND_AXIS.fullmatch, self.columns)):
            name = match[1 + part] or match[3 + part]
            names.setdefault(plain(name), name)
        return tuple(names.values())


def frame_step(times: np.ndarray) -> float:
    """The mean seconds between frames, holes left out: single steps jitter or are rounded."""
    remedy = "Give every frame its own time, in order."
    for at in np.flatnonzero(~(np.abs(times) < 1e15)):
        raise Unreadable(f"has no usable time at frame {at + 1}. {remedy}")
    steps = np.diff(times)
    for at in np.flatnonzero(steps <= 0):
        raise Unreadable(
            f"has times that don't increase: {times[at]:g} then {times[at + 1]:g} at frame "
            f"{at + 2}. {remedy}"
        )
    return float(steps[steps <= 1.75 * np.median(steps)].mean())


def _listed(names: Sequence[str]) -> str:
    return ", ".join(name[:40] for name in names[:24]) + (", ..." if len(names) > 24 else "")
