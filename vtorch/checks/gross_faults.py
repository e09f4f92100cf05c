"""The faults for which EMA is not synthesised. Edits and predictions may be odd in lesser ways."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from vtorch.checks.ema_plausibility import EmaStatistics

_SLIGHT_MM = 8.0  # with no sensor further than this from its place, nothing is mixed up
_MUCH_NEARER = 0.6
_TOGETHER_MM = 3.0  # an edit could change the order of sensors so close
_FARTHEST_MM, _FARTHEST_DEVIATIONS = 20.0, 4.0
_UNITS = (0.001, 0.01, 0.1, 1 / 25.4, 10, 100, 1000)
_DEAD_MM = 0.002  # less than any living sensor moves
_ALIVE_MM = 0.1  # in training; a reference coil moves less
_LEAST_FRAMES = 100
_MOSTLY = 0.7


def gross_fault(track: np.ndarray, reach: EmaStatistics, sensors: Sequence[str]) -> str:
    """A clause on wrong units or axes, or on swapped, lost or dead sensors; empty if there is none.

    `track` is (T, S, 2) mm on the frame grid.
    """
    usual, found = np.reshape(reach.mean, (-1, 2)), np.median(track, axis=0)
    if np.hypot(*(found - usual).T).max() > _SLIGHT_MM:
        left = {cause: np.linalg.norm(each - usual) for cause, each in _undone(found, sensors)}
        cause = min(left, key=left.__getitem__)
        if left[cause] < _MUCH_NEARER * np.linalg.norm(found - usual):
            return cause
    # Close neighbours move together, so they keep their order wherever the tongue goes.
    for a, b in combinations(range(len(sensors)), 2):
        apart, usually = np.median(track[:, a] - track[:, b], axis=0), usual[a] - usual[b]
        distance = np.hypot(*usually)
        if distance > _TOGETHER_MM and np.hypot(*(apart + usually)) < _MUCH_NEARER * distance:
            return f"{sensors[a]} and {sensors[b]} seem to be swapped"
    deviations = np.sqrt(np.diagonal(reach.frame_covariance).reshape(-1, 2).sum(1))
    farthest = np.linalg.norm(track - usual, axis=2).max(0)
    if (lost := farthest > _FARTHEST_MM + _FARTHEST_DEVIATIONS * deviations).any():
        return (
            f"{_names(sensors, lost)} would be up to {farthest[lost].max():.0f} mm from the usual "
            "place, as with another speaker or layout, or a sensor that has come off"
        )
    # Holding a sensor still for a while is an edit.
    movement = np.quantile(np.linalg.norm(track - found, axis=2), _MOSTLY, axis=0)
    dead = (movement < _DEAD_MM) & (np.array(reach.least_movement) > _DEAD_MM)
    others_move = movement.max() > _ALIVE_MM or np.ptp(track, axis=0).max() < _DEAD_MM
    if len(track) >= _LEAST_FRAMES and dead.any() and others_move:
        return f"there is no movement in {_names(sensors, dead)}, as when a sensor is dead"
    return ""


def _undone(found: np.ndarray, sensors: Sequence[str]) -> Iterator[tuple[str, np.ndarray]]:
    """Each fault, and where the sensors (S, 2) would lie without it."""
    yield "the forwards axis is flipped", found * [-1, 1]
    yield "the up axis is flipped", found * [1, -1]
    yield "both axes are flipped", -found
    yield "the forwards and up axes are swapped", found[:, ::-1]
    for unit in _UNITS:
        yield f"positions are {unit:.2g} times those in training, as with wrong units", found / unit
    for a, b in combinations(range(len(sensors)), 2):
        swapped = found.copy()
        swapped[[a, b]] = found[[b, a]]
        yield f"{sensors[a]} and {sensors[b]} seem to be swapped", swapped


def _names(sensors: Sequence[str], chosen: np.ndarray) -> str:
    return " and ".join(np.array(sensors)[chosen])
