"""Finding the utterances in which a sensor was off, with no model to compare them with.

Positions are (T, S, 2) mm. The limits were chosen so that STEM-E2VA's speakers pass.
"""

from collections.abc import Sequence

import numpy as np

from vtorch.checks.ema_sessions import movement, sessions

_FROZEN = 0.1  # of the lower quartile of the sensor's movement
_STILL_MM = 0.3  # a reference coil moves less, and can't be told from a frozen one
# How far from its place a sensor may be: so many mm, and so many times its usual movement.
_USUALLY_MM, _USUALLY_MOVEMENTS = 8, 1.5
_EVER_MM, _EVER_MOVEMENTS = 12, 4
_SAME_PLACE_MM = 10
_COMMON = 0.5  # a place with this share of the commonest one's utterances may be the true one
_CANDIDATES = 200


def faulty_in_session(tracks: Sequence[np.ndarray], sensors: Sequence[str]) -> dict[int, str]:
    """The index of each utterance with a sensor off, within its own session, and the cause."""
    causes = {
        group[at]: cause
        for group in sessions(tracks)
        for at, cause in _faulty([tracks[index] for index in group], sensors).items()
    }
    return dict(sorted(causes.items()))


def _faulty(tracks: Sequence[np.ndarray], sensors: Sequence[str]) -> dict[int, str]:
    centres = np.array([np.median(track, axis=0) for track in tracks])  # (U, S, 2)
    movements = np.array([movement(track) for track in tracks])  # (U, S)
    # A move of the whole head, or of the origin, is no sensor's fault. It takes three to tell.
    head = np.zeros((len(tracks), 1, 2))
    if len(sensors) >= 3:
        head = np.median(centres - np.median(centres, axis=0), axis=1, keepdims=True)
    centres = centres - head

    causes: dict[int, list[str]] = {}
    for sensor, name in enumerate(sensors):
        moved = movements[:, sensor]
        attached = _attached(centres, sensor, moved)
        place = np.median(centres[attached, sensor], axis=0)
        slight, usual = np.percentile(moved[attached], [25, 50])
        for index, track in enumerate(tracks):
            distances = np.hypot(*(track[:, sensor] - head[index] - place).T)
            away = np.hypot(*(centres[index, sensor] - place))
            if away > _USUALLY_MM + _USUALLY_MOVEMENTS * usual:
                fault = f"lies {away:.0f} mm from its usual place"
            elif (far := distances.max()) > _EVER_MM + _EVER_MOVEMENTS * usual:
                fault = f"strays {far:.0f} mm from its usual place"
            elif slight > _STILL_MM and moved[index] < _FROZEN * slight:
                fault = "doesn't move"
            else:
                continue
            causes.setdefault(index, []).append(f"{name} {fault}")
    return {
        index: f"{' and '.join(faults)}, as when a sensor comes off"
        for index, faults in sorted(causes.items())
    }


def _attached(centres: np.ndarray, sensor: int, moved: np.ndarray) -> np.ndarray:
    """(U,) the utterances in which a sensor is in its true place, though they be the fewer.

    Of the places where it often is, that is the one where it moves, nearest to the other sensors.
    """
    moving = moved >= min(_STILL_MM, np.percentile(moved, 85) / 4)
    candidates = centres[moving][:: 1 + moving.sum() // _CANDIDATES]
    apart = np.linalg.norm(candidates[:, None, sensor] - centres[:, sensor], axis=2)
    there = (apart < _SAME_PLACE_MM) & moving  # (candidates, U)
    common = there.sum(1) >= _COMMON * there.sum(1).max()
    remoteness = np.linalg.norm(candidates - candidates[:, [sensor]], axis=2).sum(1)
    nearest = np.where(common, remoteness, np.inf).argmin()
    # That one lies at the edge of its group.
    place = np.median(centres[there[nearest], sensor], axis=0)
    return there[nearest] | (np.hypot(*(centres[:, sensor] - place).T) < _SAME_PLACE_MM) & moving
