"""How far the gestures in predicted EMA agree with those in the measured EMA."""

from collections.abc import Sequence

import numpy as np

from vtorch.files.ema import Articulation
from vtorch.gestures.landmarks import Gesture, GestureSettings, find_gestures
from vtorch.gestures.signals import make_signal, usual_signals
from vtorch.gestures.tokens import nearest_gestures

_TIMES = [name.removesuffix("_s") + "_error_ms" for name in Gesture._fields[:7]]
_MEASURES = {
    "velocity": "closing_peak_velocity_mm_s",
    "displacement": "closing_displacement_mm",
    "duration": "closing_duration_ms",
    "plateau": "plateau_duration_ms",
}
FIGURES = (
    "measured",
    "predicted",
    "found",
    "found_by_chance",
    "confirmed",
    "time_error_ms",
    *_TIMES,
)
FIGURES += tuple(f"{name}_{kind}" for name in _MEASURES for kind in ("error", "ratio", "r"))


def gesture_agreement(
    pairs: Sequence[tuple[Articulation, Articulation]], lips: tuple[str, str] | None
) -> dict[str, dict[str, float]]:
    """FIGURES for each signal, from (predicted, measured) pairs that have the same sensors.

    Gestures match if their plateaus meet. Errors and ratios are medians over the matches.
    `found_by_chance` is `found` with the measured gestures moved round by half the recording.
    """
    settings, figures = GestureSettings(), {}
    for name in usual_signals(pairs[0][1].sensors, lips):
        matches, predicted, measured, chance = [], 0, 0, 0
        for pair in pairs:
            signals = [make_signal(name, ema, lips) for ema in pair]
            ours, theirs = (find_gestures(signal, settings) for signal in signals)
            plateaus = [(each.target_s, each.release_s) for each in theirs]
            found = nearest_gestures(plateaus, ours, settings.tolerance_ms / 1000)
            matches += [m for m in zip(found, theirs, strict=True) if isinstance(m[0], Gesture)]
            seconds = pair[1].times[-1]
            moved = [(s := (a + seconds / 2) % seconds, s + b - a) for a, b in plateaus]
            found = nearest_gestures(moved, ours, settings.tolerance_ms / 1000)
            chance += sum(isinstance(each, Gesture) for each in found)
            predicted, measured = predicted + len(ours), measured + len(theirs)
        own = figures[name] = dict.fromkeys(FIGURES, np.nan)
        own |= {"measured": measured, "predicted": predicted}
        if measured:
            own |= {"found": len(matches) / measured, "found_by_chance": chance / measured}
        own["confirmed"] = len(matches) / predicted if predicted else np.nan
        if matches:
            own |= _errors(*np.swapaxes(matches, 0, 1))
    return figures


def _errors(ours: np.ndarray, theirs: np.ndarray) -> dict[str, float]:
    """From (N, fields of a Gesture) each."""
    off = 1000 * np.abs(ours - theirs)[:, :7]
    errors = {"time_error_ms": np.median(off), **dict(zip(_TIMES, np.median(off, 0), strict=True))}
    for name, column in _MEASURES.items():
        a, b = (each[:, Gesture._fields.index(column)] for each in (ours, theirs))
        errors[f"{name}_error"] = np.median(np.abs(a / b - 1))
        errors[f"{name}_ratio"] = np.median(a / b)
        errors[f"{name}_r"] = (
            np.corrcoef(a, b)[0, 1] if len(a) > 2 and a.std() * b.std() else np.nan
        )
    return {name: float(value) for name, value in errors.items()}
