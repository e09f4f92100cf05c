"""A mid-sagittal trace of the palate, and a sensor's distance from it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vtorch.files.ema import EmaLayout, RawEma, read_raw, resolve_layout
from vtorch.files.ema.raw import plain
from vtorch.files.reading import Unreadable, reading

_SHORTEST_MM, _LONGEST_MM = 10, 200  # of a trace, from back to front
_FARTHEST_MM = 30  # every tongue sensor comes nearer than this to its own speaker's palate
_POINTS = 1000  # along the trace, about 0.1 mm apart
_SAME_AXES = "Give this session's trace, in the axes and units of its EMA files."


@dataclass(frozen=True)
class Palate:
    path: Path
    points: np.ndarray  # (P, 2) mm, [forwards, up], from back to front

    def distance(self, track: np.ndarray) -> np.ndarray:
        """(T,) mm from (T, 2) positions to the nearest place on the trace; negative above it."""
        from scipy.spatial import KDTree

        along = np.cumsum([0, *np.linalg.norm(np.diff(self.points, axis=0), axis=1)])
        dense = [np.interp(np.linspace(0, along[-1], _POINTS), along, c) for c in self.points.T]
        distance, seen = np.full(len(track), np.nan), ~np.isnan(track).any(1)
        if not seen.any():
            return distance
        distance[seen], nearest = KDTree(np.transpose(dense)).query(track[seen])
        # A sensor that passes through the trace must not seem to turn back there.
        above = track[seen, 1] > np.interp(track[seen, 0], *self.points.T)
        distance[seen] *= np.where(above & (nearest > 0) & (nearest < _POINTS - 1), -1, 1)
        if (least := np.abs(distance[seen]).min()) > _FARTHEST_MM:
            raise Unreadable(f"its sensor stays {least:.0f} mm from {self.path}. {_SAME_AXES}")
        if above.all():
            raise Unreadable(f"its sensor is always above {self.path}. {_SAME_AXES}")
        return distance


def read_palate(path: Path, layout: EmaLayout, ema_file: Path | None = None) -> Palate:
    """A table or matrix with a point to a row, in the axes and units of the layout.

    What the layout leaves open is taken from `ema_file`; without one, x and y in mm.
    """
    if ema_file and not (layout.forwards and layout.up and layout.units):
        layout = resolve_layout(ema_file, layout)
    with reading(path):
        points = _midsagittal(read_raw(path), *(plain(axis)[-1] for axis in layout.plane))
        points = points[~np.isnan(points).any(1)] * layout.scale
        length = np.ptp(points[:, 0]) if len(points) else 0
        if not _SHORTEST_MM <= length <= _LONGEST_MM:
            raise Unreadable(f"would be {length:.3g} mm long from back to front. {_SAME_AXES}")
    return Palate(path, np.unique(points, axis=0))


def _midsagittal(raw: RawEma, forwards: str, up: str) -> np.ndarray:
    """(P, 2): the columns of those axes or, if there are only two, those in their order."""
    names = [plain(name).removesuffix("mm")[-1:] for name in raw.columns]
    columns = {name: raw.values[:, at] for at, name in enumerate(names) if name in ("x", "y", "z")}
    if len(columns) < 2:  # unnamed; spreadsheets add empty columns
        filled = [column for column in raw.values.T if not np.isnan(column).all()]
        columns = dict(zip("xyz" if len(filled) == 3 else "12345", filled, strict=False))
    if len(columns) not in (2, 3):
        raise Unreadable("must have two or three coordinates. Keep x, y and z, a point to a row.")
    if not {forwards, up} <= columns.keys():
        return np.transpose([*columns.values()][:2])
    chosen = [columns.pop(forwards), columns.pop(up)]
    if any(np.nanstd(sideways) > np.nanstd(chosen, axis=1).min() for sideways in columns.values()):
        raise Unreadable(
            f"doesn't lie in the plane of {forwards} and {up}, as the EMA does. "
            "Keep only two columns of a trace along the midline: forwards, then up."
        )
    return np.transpose(chosen)
