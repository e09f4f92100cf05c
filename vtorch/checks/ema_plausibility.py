"""Whether one recording's EMA is like a model's training data, by Mahalanobis distances.

Positions are (T, S, 2) mm on the frame grid. Three things are tested: each frame, for a sensor far
from where the others imply; each few seconds of speech, for a smaller but lasting shift; and each
half second, for a sensor that stands still while the others move. Limits were chosen so that
every fold of STEM-E2VA's speakers passes.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from vtorch.analysis.grid import FRAME_SECONDS

_BLOCK = 100  # frames over which movement is measured
_WINDOW = 6  # blocks of speech over which a shift is measured
_PAUSE = 0.15  # of the largest deviation of a coordinate; a block that moves less is not speech
_FRAME_NOISE_MM, _WINDOW_NOISE_MM = 0.7, 0.3  # so that a sensor that never moved may move a little
_BLOCK_SPREAD = 0.5  # of the frames' covariance: what is left in the mean of one block
# A limit is a margin times the training data's 99th percentile, and no less than the least.
_FRAME_MARGIN, _LEAST_FRAME_LIMIT = 1.8, 7.0
_WINDOW_MARGIN, _LEAST_SENSOR_LIMIT, _LEAST_SHARED_LIMIT = 1.3, 5.0, 3.7
_FEW_WINDOWS = 5  # with so few, limits are doubled
_FROZEN = 0.1  # of the least movement in training
_DEAD_MM = 0.002  # less than any living sensor moves
_FAR_MM, _FAR_DEVIATIONS = 20.0, 4.0  # no edit takes a sensor this far
_FAULT_COST = 4.0  # what one more faulty sensor must explain, in squared deviations
_BRIEF = 10  # frames
_MOSTLY = 0.7  # of a track's blocks
# Where only moments are known: sensors near one another are taken to move together.
_NEIGHBOURS, _NEIGHBOUR_MM = 0.9, 40
_GUESSED_FRAME_LIMIT, _GUESSED_WINDOW_LIMIT, _GUESSED_MOVEMENT_MM = 10, 3.7, 0.01
_UNITS = (0.001, 0.01, 0.1, 1 / 25.4, 10, 100, 1000)


@dataclass(frozen=True)
class Verdict:
    implausible: np.ndarray  # (T,) bool
    cause: str = ""  # a clause; empty if every frame is plausible
    misread: bool = False  # much of the file has wrong units or axes, or swapped sensors
    lost: bool = False  # a sensor is dead, or further off than any edit would take it


@dataclass(frozen=True)
class EmaStatistics:
    """Where a speaker's sensors went in training. Limits are those of `_displacements`."""

    mean: list[float]  # (2S,) mm
    frame_covariance: list[list[float]]  # (2S, 2S) mm²
    frame_limits: list[float]  # (S + 1,)
    window_covariance: list[list[float]]  # (2S, 2S) mm², of the means of windows
    window_limits: list[float]  # (S + 1,)
    least_movement: list[float]  # (S,) mm, in a block of speech

    @classmethod
    def fit(cls, tracks: Sequence[np.ndarray]) -> "EmaStatistics":
        """From one speaker's training utterances."""
        sensors = tracks[0].shape[1]
        frames = np.concatenate(tracks, dtype=float).reshape(-1, 2 * sensors)
        mean, identity = frames.mean(0), np.eye(2 * sensors)
        frames -= mean
        spread = frames.T @ frames / len(frames)
        frame_covariance = spread + _FRAME_NOISE_MM**2 * identity
        reached = np.percentile(_displacements(frames, frame_covariance), 99, axis=0)
        frame_limits = np.maximum(_FRAME_MARGIN * reached, _LEAST_FRAME_LIMIT)

        means, movements = [], []
        for track in tracks:
            centres, movement = _blocks(track)
            speech = _speech(movement, spread)
            means += [centres[window].mean(0) - mean for window in _windows(speech)]
            movements += list(movement[speech])
        windows = np.array(means or [0 * mean])
        count = len(windows)
        # A few windows don't show every way in which they vary, so the frames give a prior.
        prior = _BLOCK_SPREAD / _WINDOW * spread + _WINDOW_NOISE_MM**2 * identity
        window_covariance = windows.T @ windows / count + prior
        # Each window as it would look had it been left out (the Sherman-Morrison formula).
        leverage = (windows @ np.linalg.inv(window_covariance) * windows).sum(1) / count
        left_out = _displacements(windows / (1 - leverage[:, None]), window_covariance)
        reached = np.percentile(left_out, 99, axis=0)
        least_limits = [_LEAST_SENSOR_LIMIT] * sensors + [_LEAST_SHARED_LIMIT]
        window_limits = np.maximum(_WINDOW_MARGIN * reached, least_limits)
        least = np.min(movements, axis=0) if movements else np.zeros(sensors)
        widening = 1 + _FEW_WINDOWS / count
        return cls(
            mean.tolist(),
            frame_covariance.tolist(),
            (widening * frame_limits).tolist(),
            window_covariance.tolist(),
            (widening * window_limits).tolist(),
            least.tolist(),
        )

    @classmethod
    def from_moments(cls, mean: np.ndarray, deviation: np.ndarray) -> "EmaStatistics":
        """With looser limits, from each coordinate's mean and deviation alone: (S, 2) mm each."""
        apart = np.linalg.norm(mean[:, None] - mean, axis=2)
        correlation = np.where(np.eye(len(mean)), 1, _NEIGHBOURS * np.exp(-apart / _NEIGHBOUR_MM))
        spread = np.kron(correlation, np.eye(2)) * np.outer(deviation, deviation)
        identity, ones = np.eye(mean.size), np.ones(len(mean) + 1)
        return cls(
            mean.ravel().tolist(),
            (spread + _FRAME_NOISE_MM**2 * identity).tolist(),
            (_GUESSED_FRAME_LIMIT * ones).tolist(),
            (spread + _WINDOW_NOISE_MM**2 * identity).tolist(),
            (_GUESSED_WINDOW_LIMIT * ones).tolist(),
            # Saved models give a deviation of 1 to a coordinate that never moved.
            np.where(deviation.max(1) > 1, _GUESSED_MOVEMENT_MM, 0).tolist(),
        )

    def check(self, track: np.ndarray, sensors: Sequence[str], edited: bool = False) -> Verdict:
        """Which frames of one recording are unlike the training data, and the likely cause.

        An `edited` track was changed on purpose, so a few shifted sensors are likelier than all.
        """
        block_of = np.arange(len(track)) // _BLOCK
        offsets = track.reshape(len(track), -1) - np.array(self.mean)
        covariance = np.array(self.frame_covariance)
        reach = _FAR_MM + _FAR_DEVIATIONS * np.sqrt(covariance.diagonal().reshape(-1, 2).sum(1))
        far = (np.linalg.norm(offsets.reshape(track.shape), axis=2) > reach).any(1)
        outliers = far | (_displacements(offsets, covariance) > self.frame_limits).any(1)

        centres, movement = _blocks(track)
        speech = _speech(movement, covariance)
        still = (movement < _FROZEN * np.array(self.least_movement)) & (len(track) >= _BLOCK)
        frozen = still & speech[:, None] if speech.any() else still & still.all(0)
        intact = speech & ~frozen.any(1) & (np.bincount(block_of, outliers) == 0)
        # A sensor stops and starts somewhere in the blocks on either side.
        frozen_nearby = np.convolve(frozen.any(1), np.ones(3))[1:-1] > 0
        implausible = outliers | (frozen_nearby | self._shifted(centres, intact))[block_of]

        if not implausible.any():
            return Verdict(implausible)
        # A lasting fault shows in most blocks, though not in each of their frames.
        share = np.mean(np.bincount(block_of, implausible) > _BRIEF)
        throughout = share > _MOSTLY
        when = "" if throughout else _when(implausible)
        cause, mixed_up = self._cause(track[_longest_run(implausible)], sensors, when, edited)
        # Holding a sensor still for a while is an edit; only a dead one never moves at all.
        dead = frozen.any(0) & (np.mean(movement < _DEAD_MM, axis=0) > _MOSTLY)
        if frozen.any() and not outliers.all():
            cause = f"there is no movement in {_names(sensors, frozen.any(0))}{when}"
            cause += "" if edited else ", as when a sensor comes off or is lost"
        misread = mixed_up and bool(share > 1 - _MOSTLY)
        return Verdict(implausible | throughout, cause, misread, bool(far.any() or dead.any()))

    def _shifted(self, centres: np.ndarray, intact: np.ndarray) -> np.ndarray:
        """(blocks,) those in or after a window whose mean is out of place."""
        windows = _windows(intact)
        if not windows:
            return np.zeros_like(intact)
        offsets = np.array([centres[window].mean(0) for window in windows]) - self.mean
        displacements = _displacements(offsets, self._covariance(len(windows[-1])))
        starts = [window[0] for window in windows[1:]]
        window_of = np.searchsorted(starts, range(len(intact)), "right")
        return np.any(displacements[window_of] > self.window_limits, axis=1)

    def _covariance(self, blocks: float) -> np.ndarray:
        """(2S, 2S) of the mean of so many blocks. That of a single word may lie anywhere."""
        extra = np.clip(_BLOCK_SPREAD * (1 / blocks - 1 / _WINDOW), 0, 1)
        return np.array(self.window_covariance) + extra * np.array(self.frame_covariance)

    def _cause(
        self, stretch: np.ndarray, sensors: Sequence[str], when: str, edited: bool
    ) -> tuple[str, bool]:
        """The fault whose undoing best explains a stretch, and whether it is a mix-up."""
        found, usual = np.median(stretch, axis=0), np.reshape(self.mean, (-1, 2))
        covariance = self._covariance(len(stretch) / _BLOCK)
        precision, offset = np.linalg.inv(covariance), (found - usual).ravel()
        # Each is a clause, the offsets that it leaves unexplained, and how many things went wrong.
        faults = [(fault + when, mended - usual, 1) for fault, mended in _mix_ups(found, sensors)]
        mix_ups, count = len(faults), len(sensors)
        few = (
            some for size in range(1, min(4, count)) for some in combinations(range(count), size)
        )
        for some in map(list, [*few, range(count)]):
            way = _shift_basis(count)[some].sum(0)
            shift = np.linalg.solve(way.T @ precision @ way, way.T @ precision @ offset)
            is_all = len(some) == count > 1
            names = "all sensors" if is_all else _names(sensors, some)
            lie, were = ("lie", "they were") if len(some) > 1 else ("lies", "it was")
            clause = f"{names} {lie} {np.hypot(*shift):.0f} mm from where {were} in training{when}"
            if not edited:
                clause += ", as in a new session" if is_all else ", as when a sensor comes off"
            faults.append((clause, offset - way @ shift, 1 if is_all and not edited else len(some)))

        left = np.array([each.ravel() for _, each, _ in faults])
        costs = (left @ precision * left).sum(1) + [_FAULT_COST * each for _, _, each in faults]
        best = int(costs.argmin())
        if (_displacements(left[[best]], covariance) <= 2 * np.array(self.window_limits)).all():
            return faults[best][0], best < mix_ups
        distances = np.hypot(*(found - usual).T)
        names = _names(sensors, distances > distances.max() / 3)
        clause = f"{names} lie up to {distances.max():.0f} mm from where they were in training"
        return f"{clause}{when}, as with another speaker or layout", False


def _mix_ups(found: np.ndarray, sensors: Sequence[str]) -> Iterator[tuple[str, np.ndarray]]:
    """Each way to misread a file, and where its sensors (S, 2) would lie without it."""
    yield "the forwards axis is flipped", found * [-1, 1]
    yield "the up axis is flipped", found * [1, -1]
    yield "both axes are flipped", -found
    yield "the forwards and up axes are swapped", found[:, ::-1]
    for unit in _UNITS:
        yield f"the units are wrong: positions are {unit:.2g} times those in training", found / unit
    for a, b in combinations(range(len(sensors)), 2):
        swapped = found.copy()
        swapped[[a, b]] = found[[b, a]]
        yield f"{sensors[a]} and {sensors[b]} seem to be swapped", swapped


def _names(sensors: Sequence[str], chosen: np.ndarray | list[int]) -> str:
    return " and ".join(np.array(sensors)[chosen])


def _shift_basis(sensors: int) -> np.ndarray:
    """(S + 1, 2S, 2) what a shift adds to a frame: that of each sensor alone, then that of all."""
    alone = np.eye(2 * sensors).reshape(2 * sensors, sensors, 2).transpose(1, 0, 2)
    return np.concatenate([alone, alone.sum(0, keepdims=True)])


def _displacements(offsets: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """(N, S + 1) the size of offsets (N, 2S) along each `_shift_basis`, in standard deviations.

    Sensors move together, so one is far out as soon as it leaves the place that the others imply.
    """
    whitening = np.linalg.inv(np.linalg.cholesky(covariance))
    axes = whitening.T @ np.linalg.qr(whitening @ _shift_basis(len(covariance) // 2))[0]
    return np.stack([np.hypot(*(offsets @ pair).T) for pair in axes], axis=1)


def _blocks(track: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each block's mean (blocks, 2S) and movement (blocks, S). The last overlaps, to be whole."""
    size = min(_BLOCK, len(track))
    starts = np.arange(0, len(track), _BLOCK).clip(max=len(track) - size)
    blocks = track[starts[:, None] + np.arange(size)].astype(float)
    return blocks.mean(1).reshape(len(starts), -1), np.sqrt(blocks.var(1).sum(2))


def _speech(movement: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """(blocks,) those that aren't pauses, whose rest posture would pass for a shift."""
    return movement.max(1) > _PAUSE * np.sqrt(covariance.diagonal().max())


def _windows(chosen: np.ndarray) -> list[np.ndarray]:
    """The indices of the chosen blocks, in groups of at least `_WINDOW` if there are so many."""
    blocks = np.flatnonzero(chosen)
    return np.array_split(blocks, max(1, len(blocks) // _WINDOW)) if len(blocks) else []


def _longest_run(marked: np.ndarray) -> slice:
    starts, stops = np.flatnonzero(np.diff(marked, prepend=False, append=False)).reshape(-1, 2).T
    longest = (stops - starts).argmax()
    return slice(starts[longest], stops[longest])


def _when(marked: np.ndarray) -> str:
    run = _longest_run(marked)
    start, seconds = run.start * FRAME_SECONDS, (run.stop - run.start) * FRAME_SECONDS
    when = f" for {seconds:.2f} s from {start:.2f} s"
    return when if marked[run].sum() == marked.sum() else f"{when} and at other times"
