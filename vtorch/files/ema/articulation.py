"""From a file and a layout to mid-sagittal positions in mm."""

import logging
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from vtorch.files.ema import formats
from vtorch.files.ema.layout import MAX_RATE, MIN_RATE, OWN_MVIEW, OWN_SUFFIX, EmaLayout
from vtorch.files.ema.raw import TIME_COLUMNS, RawEma, plain
from vtorch.files.reading import Unreadable, read_whole, reading
from vtorch.settings import config

log = logging.getLogger(__name__)

_FARTHEST_MM = 2000  # no articulograph's field is this wide
_LEAST_MOVEMENT_MM, _MOST_MOVEMENT_MM = 0.5, 200  # of the sensor that moves most
_MOVING_MM = 2  # more than a reference sensor does
_MOST_SIDEWAYS = 4  # times the movement along a mid-sagittal axis
_LATEST_START_S = 0.5
_LIP_NAMES = (("ul", "ll"), ("upperlip", "lowerlip"), ("ulip", "llip"))


@dataclass
class Articulation:
    sensors: tuple[str, ...]
    positions: np.ndarray  # (T, S, 2) float64 mm, [forwards, up]; NaN if missing
    times: np.ndarray  # (T,) s, increasing
    offset: float = 0.0  # s that `ema.offset` has added to the file's times

    def describe_frame(self, frame: int) -> str:
        """Where to find it in the file."""
        return f"at {self.times[frame] - self.offset:.3f} s (row {frame + 2}, counting a header)"


def read_raw(path: Path, layout: EmaLayout | None = None) -> RawEma:
    """The file as stored. The layout only names the columns of a file that has no names."""
    # Damaged floats overflow; they become missing values or are refused, so NumPy needn't warn.
    with reading(path), np.errstate(all="ignore"):
        raw = formats.parse(read_whole(Path(path)))
        return _named(raw, layout) if layout and layout.columns and not raw.columns else raw


def resolve_layout(path: Path, layout: EmaLayout) -> EmaLayout:
    """`layout` with its blanks filled from this file, so that other files are read alike."""
    if layout.name == "none":
        return layout
    raw = read_raw(path, layout)
    with reading(path), np.errstate(over="ignore"):
        return _resolved(raw, layout.for_file(path))


def read_ema(path: Path, layout: EmaLayout) -> Articulation:
    config.require(layout.name != "none", f"ema=none can't read {path}. Choose another layout.")
    raw = read_raw(path, layout)
    with reading(path), np.errstate(over="ignore"):
        layout = _resolved(raw, layout.for_file(path))
        stored = [[raw.track(sensor, axis) for axis in layout.plane] for sensor in layout.sensors]
        positions = np.ascontiguousarray(np.transpose(stored, (2, 0, 1))) * layout.scale
        ema = Articulation(layout.sensors, positions, _times(raw, layout), layout.offset or 0.0)
        _check_scale(path, ema)
        return ema


@cache
def _shipped() -> tuple[EmaLayout, ...]:
    return tuple(map(EmaLayout.named, config.entries("ema")))


def _column_names(layout: EmaLayout) -> list[str]:
    names = []
    for name in layout.columns:
        single = not layout.axes or name == "present" or plain(name) in TIME_COLUMNS
        names += [name] if single else [f"{name}_{axis}" for axis in layout.axes]
    return names


def _named(raw: RawEma, layout: EmaLayout) -> RawEma:
    names, width = _column_names(layout), raw.values.shape[1]
    # Spreadsheets add empty columns at the end.
    if width < len(names) or not np.isnan(raw.values[:, len(names) :]).all():
        raise Unreadable(
            f"has {raw.frames} rows of {width} columns, but ema={layout.name} names {len(names)} "
            "columns. Choose another layout, or set ema.columns and ema.axes."
        )
    named = RawEma.from_columns(raw.format, names, raw.values[:, : len(names)])
    columns, values = named.columns, named.values
    if "present" in columns:
        at = columns.index("present")
        values = np.where(values[:, [at]] == 0, np.nan, np.delete(values, at, 1))
        columns = columns[:at] + columns[at + 1 :]
    times = raw.times if named.times is None else named.times
    return replace(raw, columns=columns, values=values, times=times)


def _resolved(raw: RawEma, layout: EmaLayout) -> EmaLayout:
    if not raw.columns:
        width = raw.values.shape[1]
        fitting = [
            f"ema={known.name}" for known in _shipped() if len(_column_names(known)) == width
        ]
        raise Unreadable(
            f"has {width} columns and no names for them. Set ema.columns, or choose a layout"
            + (f" ({' or '.join(fitting)} has as many)." if fitting else ".")
        )
    if not (raw.sensors or layout.sensors):
        raise Unreadable(
            f"names no sensors. {raw.describe_names()} Rename them, or remove the names and set "
            "ema.columns."
        )
    if raw.format == OWN_MVIEW:
        layout = replace(layout.for_own(OWN_MVIEW), forwards=None, up=None, units=None, rate=None)
    if layout.name == "auto":
        layout = _recognised(raw, layout)
    forwards, up = layout.forwards or raw.forwards, layout.up or raw.up
    units, rate = layout.units or raw.units, layout.rate or raw.rate
    if not (forwards and up and units and rate):
        given = {"forwards": forwards, "up": up, "units": units, "rate": rate}
        needed = ", ".join(f"ema.{key}" for key, value in given.items() if not value)
        if needed == "ema.rate":
            words = "ema=auto ema.rate=HZ" if layout.name == OWN_SUFFIX else "ema.rate=HZ"
            raise Unreadable(f"has no times. Add a column named time, in seconds, or set {words}.")
        raise Unreadable(
            f"doesn't say enough to be read ({raw.format}). Choose an ema= layout or set {needed}. "
            + raw.describe_names()
        )
    if not MIN_RATE <= rate <= MAX_RATE:
        raise Unreadable(
            f"has a rate of {rate:.3g} Hz, outside {MIN_RATE} to {MAX_RATE} Hz. "
            "Give its times in seconds, or set ema.rate."
        )
    lacking = [s for s in layout.optional if not (raw.has(s, up) and _spread(raw.track(s, up)))]
    sensors = tuple(sensor for sensor in layout.sensors if sensor not in lacking)
    sensors = sensors or _recorded_sensors(raw, forwards, up)
    for sensor in sensors:
        for axis in (forwards, up):
            raw.track(sensor, axis)  # raises if it is absent
    lips = layout.lips or lips_among(sensors)
    layout = replace(layout, sensors=sensors, optional=(), lips=lips)
    layout = replace(layout, forwards=forwards, up=up, units=units)
    _check_axes(raw, layout)
    return layout


def _recognised(raw: RawEma, auto: EmaLayout) -> EmaLayout:
    """The shipped layout that fits the file, with the user's own values on top."""
    for known in _shipped():
        needed = set(known.sensors) - set(known.optional)
        if known.format == raw.format and all(raw.has(s, known.up or "") for s in needed):
            return auto.filled_from(known)
    return replace(auto, name=raw.format)


def _recorded_sensors(raw: RawEma, forwards: str, up: str) -> tuple[str, ...]:
    sensors = tuple(
        sensor
        for sensor in raw.sensors
        if (raw.has(sensor, forwards) or raw.has(sensor, up))
        and not all(np.isnan(raw.track(sensor, axis)).all() for axis in (forwards, up))
    )
    if not sensors:
        raise Unreadable(
            f"has no sensor with values along {forwards} and {up}. {raw.describe_names()} "
            "Set ema.forwards and ema.up."
        )
    return sensors


def _spread(track: np.ndarray) -> float:
    """The range of a track's central 90%; 0 if it is missing."""
    seen = np.sort(track[~np.isnan(track)])
    return float(seen[-1 - len(seen) // 20] - seen[len(seen) // 20]) if len(seen) else 0.0


def _check_axes(raw: RawEma, layout: EmaLayout) -> None:
    """Speech moves little sideways, so a chosen axis can't be far stiller than the unused one."""
    forwards, up = map(plain, layout.plane)
    unused = {up[:-1] + letter for letter in "xyz"} - {forwards, up}  # px, py, pz in mngu0
    if len(unused) != 1:
        return
    (side,), mm = unused, abs(layout.scale[0])
    spreads = [
        [mm * _spread(raw.track(sensor, axis)) for axis in (forwards, up, side)]
        for sensor in layout.sensors
        if raw.has(sensor, side)
    ]
    moving = [sensor for sensor in spreads if max(sensor) > _MOVING_MM]
    if not moving:
        return
    *along, sideways = np.median(moving, axis=0)
    for key, axis, movement in zip(("forwards", "up"), layout.plane, along, strict=True):
        if sideways > max(_MOVING_MM, _MOST_SIDEWAYS * movement):
            raise Unreadable(
                f"moves {movement:.1f} mm along ema.{key}={axis}, but {sideways:.1f} mm along the "
                f"unused {side}. Set ema.{key}=+{side} (or -{side}), or leave out this recording."
            )


def lips_among(sensors: tuple[str, ...]) -> tuple[str, str] | None:
    spelling = {plain(sensor): sensor for sensor in sensors}
    for upper, lower in _LIP_NAMES:
        if upper in spelling and lower in spelling:
            return spelling[upper], spelling[lower]
    return None


def _times(raw: RawEma, layout: EmaLayout) -> np.ndarray:
    rate, offset = layout.rate or raw.rate, layout.offset or 0.0
    assert rate
    if raw.times is None or raw.rate is None:
        times = np.arange(raw.frames) / rate
    else:
        times = raw.times * (raw.rate / rate)  # rescaling, unlike counting frames, keeps holes
    if offset < 0 and times[-1] + offset <= 0:
        raise Unreadable(f"ends before its audio starts, under ema.offset={offset:g} (seconds).")
    if times[0] + min(offset, 0) > _LATEST_START_S or times[-1] + offset <= 0:
        raise Unreadable(f"starts at {times[0]:g} s. Count its times from the start of the audio.")
    return times + offset


def _check_scale(path: Path, ema: Articulation) -> None:
    """Catch wrong units, and numbers such as -9999 that stand for missing values."""
    remedy = "Check ema.units, and write missing values as NaN."
    sizes = np.nan_to_num(np.abs(ema.positions))
    if sizes.max() > _FARTHEST_MM:
        frame, sensor, _ = map(int, np.unravel_index(sizes.argmax(), sizes.shape))
        name, where = ema.sensors[sensor], ema.describe_frame(frame)
        raise Unreadable(f"puts {name} {sizes.max():.6g} mm from the origin {where}. {remedy}")
    movement = np.nan_to_num(np.fmax.reduce(ema.positions) - np.fmin.reduce(ema.positions)).max()
    if not _LEAST_MOVEMENT_MM <= movement <= _MOST_MOVEMENT_MM:
        log.warning("%s: its widest movement is %.3g mm. %s", path, movement, remedy)
