"""How far the movements in predicted EMA agree with measured ones: velocities, and gestures."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from vtorch.files.ema import Articulation
from vtorch.files.ema.raw import column_names
from vtorch.gestures.landmarks import Gesture, GestureSettings, find_gestures
from vtorch.gestures.signals import Signal, make_signal, usual_signals
from vtorch.gestures.tokens import nearest_gestures

Pairs = Sequence[tuple[Articulation, Articulation]]  # predicted, measured: same sensors and times
_VELOCITY_HZ = 15
_CONSTANT = 1e-7  # values whose deviation is less have no correlation
_TIMES = [name.removesuffix("_s") + "_error_ms" for name in Gesture._fields[:7]]
_MEASURES = {
    "velocity": "closing_peak_velocity_mm_s",
    "displacement": "closing_displacement_mm",
    "duration": "closing_duration_ms",
    "plateau": "plateau_duration_ms",
}
_SHARES = ("measured", "predicted", "found", "found_by_chance", "confirmed", "time_error_ms")
_ERRORS = [f"{name}_{kind}" for name in _MEASURES for kind in ("error", "ratio", "r")]
FIGURES = (*_SHARES, *_TIMES, *_ERRORS)
_SHOWN = {
    "measured": ("Gestures", "{:.0f}"),
    "found": ("Found", "{:.0%}"),
    "found_by_chance": ("By chance", "{:.0%}"),
    "time_error_ms": ("Time error", "{:.0f} ms"),
    "velocity_error": ("Peak velocity error", "{:.0%}"),
    "duration_error": ("Duration error", "{:.0%}"),
}
GESTURE_RECIPE = (
    f"velocities low-passed at {_VELOCITY_HZ} Hz; gestures as `vtorch measure` finds them, matched "
    "if their plateaus meet; errors are medians, of all landmarks and of the closing movement"
)


@dataclass(frozen=True)
class Agreement:
    """NaN stands where a figure is undefined."""

    velocities: dict[str, float]  # each coordinate's correlation, over all frames
    gestures: dict[str, dict[str, float]]  # FIGURES for each signal

    @classmethod
    def of(cls, speakers: Sequence[Pairs], lips: tuple[str, str] | None) -> "Agreement":
        """Figures are taken within each speaker and then averaged; counts are summed."""
        sensors, gestures = speakers[0][0][1].sensors, {}
        velocities: dict[str, float] = {}
        for at, sensor in enumerate(sensors):
            both = zip(*(_velocity_correlations(pairs, at) for pairs in speakers), strict=True)
            velocities.update(zip(column_names([sensor], "xy"), map(_mean, both), strict=True))
        for name in usual_signals(sensors, lips):
            each = [_gesture_figures(name, pairs, lips) for pairs in speakers]
            gestures[name] = {key: _mean(own[key] for own in each) for key in FIGURES}
            gestures[name] |= {key: sum(own[key] for own in each) for key in FIGURES[:2]}
        return cls(velocities, gestures)

    @property
    def r_velocity(self) -> float:
        return _mean(self.velocities.values())

    @property
    def lines(self) -> list[list[str]]:
        """A table's headings and rows."""
        return [["", *(heading for heading, _ in _SHOWN.values())]] + [
            [name, *("" if np.isnan(own[k]) else f.format(own[k]) for k, (_, f) in _SHOWN.items())]
            for name, own in self.gestures.items()
        ]


def _velocity_correlations(pairs: Pairs, sensor: int) -> list[float]:
    """Forwards and up. Both tracks are filtered as one signal, so that they break alike."""
    steps = [np.empty((0, 4))]
    for ours, theirs in pairs:
        both = np.hstack([ours.positions[:, sensor], theirs.positions[:, sensor]])
        stretches = Signal("", theirs.times, both, 1).stretches(_VELOCITY_HZ)
        steps += [np.diff(stretch.values, axis=0) for stretch in stretches]
    columns = np.concatenate(steps).T
    return [_correlation(columns[axis], columns[2 + axis]) for axis in (0, 1)]


def _gesture_figures(name: str, pairs: Pairs, lips: tuple[str, str] | None) -> dict[str, float]:
    """The chance level is found with the measured gestures moved round by half the recording."""
    settings = GestureSettings()
    tolerance_s, matches, predicted, measured, chance = settings.tolerance_ms / 1000, [], 0, 0, 0
    for pair in pairs:
        ours, theirs = (find_gestures(make_signal(name, ema, lips), settings) for ema in pair)
        predicted, measured = predicted + len(ours), measured + len(theirs)
        plateaus = [(each.target_s, each.release_s) for each in theirs]
        found = nearest_gestures(plateaus, ours, tolerance_s)
        matches += [m for m in zip(found, theirs, strict=True) if isinstance(m[0], Gesture)]
        seconds = pair[1].times[-1]
        moved = [(start := (a + seconds / 2) % seconds, start + b - a) for a, b in plateaus]
        chance += sum(isinstance(g, Gesture) for g in nearest_gestures(moved, ours, tolerance_s))
    figures = dict.fromkeys(FIGURES, np.nan) | {"measured": measured, "predicted": predicted}
    if measured:
        figures |= {"found": len(matches) / measured, "found_by_chance": chance / measured}
    if predicted:
        figures["confirmed"] = len(matches) / predicted
    return figures | (_errors(*np.swapaxes(matches, 0, 1)) if matches else {})


def _errors(ours: np.ndarray, theirs: np.ndarray) -> dict[str, float]:
    """Medians over matched gestures, from (N, fields of a Gesture) each."""
    off = 1000 * np.abs(ours - theirs)[:, :7]
    errors = {"time_error_ms": np.median(off), **dict(zip(_TIMES, np.median(off, 0), strict=True))}
    for name, column in _MEASURES.items():
        a, b = (each[:, Gesture._fields.index(column)] for each in (ours, theirs))
        errors[f"{name}_error"] = np.median(np.abs(a / b - 1))
        errors[f"{name}_ratio"] = np.median(a / b)
        errors[f"{name}_r"] = _correlation(a, b)
    return {name: float(value) for name, value in errors.items()}


def _correlation(a: np.ndarray, b: np.ndarray) -> float:
    varies = len(a) > 2 and min(a.std(), b.std()) > _CONSTANT
    return float(np.corrcoef(a, b)[0, 1]) if varies else np.nan


def _mean(values: Iterable[float]) -> float:
    known = [value for value in values if not np.isnan(value)]
    return float(np.mean(known)) if known else np.nan
