"""The signals in which gestures are sought, and their velocities."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from vtorch.files.ema import Articulation
from vtorch.files.ema.raw import frame_step, plain
from vtorch.files.reading import Unreadable
from vtorch.gestures.palate import Palate

RATE = 1000  # Hz; signals are resampled, so that landmarks don't depend on the recorder's rate
LIP_APERTURE = "lip_aperture"
# What may follow a sensor's name: the axis, and the direction along it in which a gesture closes.
_COORDINATES = {"x": (0, 1), "forwards": (0, 1), "back": (0, -1), "up": (1, 1), "down": (1, -1)}
_LONGEST_STEP_S = 0.021  # frames this far apart still sample movements of up to 25 Hz
_SHORTEST_STRETCH_S = 0.1
_FASTEST_MM_S, _NOISE_MM = 1000, 1  # no articulator moves faster: such a jump is mistracking


class Stretch(NamedTuple):
    """Part of a signal that has no dropout, low-passed, at RATE."""

    times: np.ndarray  # (N,) s
    values: np.ndarray  # (N, D) mm
    speed: np.ndarray  # (N,) mm/s; the tangential velocity if D is 2


@dataclass(frozen=True)
class Signal:
    name: str
    times: np.ndarray  # (T,) s
    values: np.ndarray  # (T, D) mm; NaN if missing
    closing: int  # 1 if the last column grows as the constriction forms, -1 if it falls

    def stretches(self, lowpass_hz: float | None) -> Iterator[Stretch]:
        """The filter is a fourth-order Butterworth, run forwards and backwards."""
        from scipy.interpolate import CubicSpline
        from scipy.signal import sosfiltfilt

        for frames in self._tracked():
            known = self.times[frames]
            times = np.arange(np.ceil(known[0] * RATE), known[-1] * RATE) / RATE
            values = CubicSpline(known, self.values[frames])(times)
            if lowpass_hz:
                padding = min(len(times) - 1, round(3 * RATE / lowpass_hz))
                values = sosfiltfilt(_butterworth(lowpass_hz), values, axis=0, padlen=padding)
            speed = np.linalg.norm(np.gradient(values, axis=0), axis=1) * RATE
            # Where it turns back, the speed is zero between two samples. Thresholds start there.
            signs = np.sign(np.diff(values, axis=0))
            speed[1:-1][(signs[1:] != signs[:-1]).all(1)] = 0
            yield Stretch(times, values, speed)

    def dropouts(self) -> np.ndarray:
        """(N, 2) s: the start and end of each stretch that can't be measured."""
        inner = [time for frames in self._tracked() for time in self.times[frames[[0, -1]]]]
        edges = np.reshape([self.times[0], *inner, self.times[-1]], (-1, 2))
        return edges[edges[:, 0] < edges[:, 1]]

    def _tracked(self) -> list[np.ndarray]:
        """The frames of each stretch between dropouts and jumps."""
        frames = np.flatnonzero(~np.isnan(self.values).any(1))
        if len(frames) < 2:
            return []
        steps = np.diff(self.times[frames])
        moved = np.linalg.norm(np.diff(self.values[frames], axis=0), axis=1)
        broken = steps > max(_LONGEST_STEP_S, 1.5 * frame_step(self.times))
        broken |= moved > _NOISE_MM + _FASTEST_MM_S * steps
        parts = np.split(frames, np.flatnonzero(broken) + 1)
        return [p for p in parts if np.ptp(self.times[p]) >= _SHORTEST_STRETCH_S]


@cache
def _butterworth(lowpass_hz: float) -> np.ndarray:
    from scipy.signal import butter

    return butter(4, lowpass_hz, fs=RATE, output="sos")


def usual_signals(sensors: Sequence[str], lips: tuple[str, str] | None) -> list[str]:
    """The lips' aperture, and every other sensor."""
    if not lips or not set(map(plain, lips)) <= set(map(plain, sensors)):
        return list(sensors)
    return [LIP_APERTURE, *(each for each in sensors if plain(each) not in map(plain, lips))]


def make_signal(
    name: str, ema: Articulation, lips: tuple[str, str] | None, palate: Palate | None = None
) -> Signal:
    """`name` is a sensor, `lip_aperture`, or a sensor and a suffix, as in `tt_y` or `tt_palate`."""
    tracks = dict(zip(map(plain, ema.sensors), ema.positions.swapaxes(0, 1), strict=True))
    upper, lower = map(plain, lips or ("", ""))
    wanted = plain(name)
    if wanted in tracks:
        return Signal(name, ema.times, tracks[wanted], -1 if wanted == upper else 1)
    if wanted == plain(LIP_APERTURE):
        if not {upper, lower} <= tracks.keys():
            raise Unreadable(
                f"{name} needs to know which of {', '.join(ema.sensors)} are the lips. "
                "Name them: 'ema.lips=[UPPER,LOWER]'."
            )
        aperture = np.linalg.norm(tracks[upper] - tracks[lower], axis=1, keepdims=True)
        return Signal(name, ema.times, aperture, -1)
    for sensor, track in tracks.items():
        coordinates = _COORDINATES | {"y": (1, -1 if sensor == upper else 1)}
        for suffix, (axis, closing) in coordinates.items():
            if wanted == sensor + suffix:
                return Signal(name, ema.times, track[:, [axis]], closing)
        if wanted == sensor + "palate":
            if palate is None:
                raise Unreadable(f"{name} needs a trace of the palate. Give palate=FILE.")
            return Signal(name, ema.times, palate.distance(track)[:, None], -1)
    raise Unreadable(
        f"has no signal {name}. Choose {LIP_APERTURE} or a sensor ({', '.join(ema.sensors)}), "
        "alone or followed by _x (forwards), _y (vertical), _back, _up, _down or _palate."
    )
