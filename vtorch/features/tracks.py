"""EMA tracks, from a speaker's files to a stream. A track is (T, S, 2) mm, in NumPy."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import torch

from vtorch.analysis.ema import duration_problem, interpolated, on_grid
from vtorch.analysis.grid import Grid
from vtorch.analysis.streams import Streams
from vtorch.analysis.workspace import Workspace
from vtorch.checks.ema_jumps import find_jumps
from vtorch.checks.ema_plausibility import Verdict
from vtorch.checks.loose_sensors import faulty_in_session
from vtorch.corpus import Recording, Speaker
from vtorch.errors import DataError, attempt
from vtorch.features.cleanup import clean, drift
from vtorch.features.speaker import Profile
from vtorch.files.ema import Articulation, Dropout, LongDropout, long_dropouts, read_ema
from vtorch.files.reading import file_digest
from vtorch.settings import CleanupSettings

logger = logging.getLogger(__name__)

_LONGEST_HELD_SECONDS = 0.8  # MOCHA's EMA ends in the silence after the sentence
_SPREAD_FRAMES = 12  # how far a faulty frame reaches through deltas and a mapper's context


@dataclass(frozen=True)
class Session:
    """One speaker's EMA, by the names of the recordings."""

    tracks: dict[str, np.ndarray] = field(default_factory=dict)
    digests: dict[str, str] = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)  # why a recording is left out
    unreadable: dict[str, DataError] = field(default_factory=dict)

    def drift(self) -> dict[str, list[float]]:
        """Each file's offset in mm, by its digest."""
        names = [name for name in self.tracks if name not in self.faults]
        if not names:
            return {}
        offsets = drift(torch.from_numpy(np.stack([self.tracks[name].mean(0) for name in names])))
        rows = offsets.flatten(1).tolist()
        return {self.digests[name]: row for name, row in zip(names, rows, strict=True)}


def read_session(
    speaker: Speaker, recordings: Sequence[Recording], grid: Grid, workspace: Workspace
) -> Session:
    if (layout := speaker.layout) is None:
        return Session()
    files = {recording.name: recording.ema for recording in recordings if recording.ema}
    digests = {name: str(attempt(file_digest, path)) for name, path in files.items()}

    def read() -> Session:
        session = Session(digests=digests)
        for name, path in files.items():
            try:
                session.tracks[name] = on_grid(read_ema(path, layout), path, grid)
            except LongDropout as error:
                session.faults[name] = str(error).rstrip(".")
            except DataError as error:
                session.unreadable[name] = error
        names, tracks = list(session.tracks), list(session.tracks.values())
        for index, cause in faulty_in_session(tracks, layout.sensors).items():
            session.faults[names[index]] = f"{files[names[index]]}: {cause}"
        return session

    key = layout, grid.frame_seconds, tuple(files.items()), tuple(digests.values())
    return workspace.remembered("EMA", key, read)


@dataclass(frozen=True)
class Track:
    """One recording's EMA, ready for a model."""

    positions: np.ndarray
    trusted: np.ndarray  # (T,) false where the model is to do without it
    warning: str = ""  # why

    @classmethod
    def prepared(
        cls,
        positions: np.ndarray,
        digest: str,
        profile: Profile | None,
        cleanup: CleanupSettings,
        grid: Grid,
    ) -> "Track":
        """Less its drift, checked against the model's training data, and cleaned."""
        positions = _without_drift(positions, digest, profile)
        verdict = _verdict(positions, profile)
        return cls._cleaned(positions, verdict.implausible, verdict.cause, cleanup, grid)

    @classmethod
    def for_conversion(
        cls,
        ema: Articulation,
        place: Path,
        seconds: float,
        digest: str,
        profile: Profile,
        cleanup: CleanupSettings,
        grid: Grid,
        edited: bool = False,
    ) -> "Track":
        """As `prepared`, from a file at `place` whose audio lasts so many `seconds`.

        `edited` EMA is trusted even where it is unlike the training data, unless it is grossly so.
        """
        positions, faulty, causes = _with_gaps(ema, place, seconds, grid)
        positions = _without_drift(positions, digest, profile)
        verdict, (jumps, jump) = _verdict(positions, profile, edited), find_jumps(ema)
        if jump and not verdict.misread:
            faulty[np.rint(jumps / grid.frame_seconds).astype(int).clip(0, len(faulty) - 1)] = True
            causes.append(jump)
        if not edited or verdict.misread or verdict.lost:
            faulty |= verdict.implausible
        elif verdict.cause and not causes:
            logger.warning("%s: %s. It is synthesised as given.", place, verdict.cause)
        return cls._cleaned(positions, faulty, [*causes, verdict.cause][0], cleanup, grid)

    @classmethod
    def _cleaned(
        cls,
        positions: np.ndarray,
        faulty: np.ndarray,
        cause: str,
        cleanup: CleanupSettings,
        grid: Grid,
    ) -> "Track":
        spread = np.ones(2 * _SPREAD_FRAMES + 1)
        trusted = np.convolve(faulty, spread)[_SPREAD_FRAMES:-_SPREAD_FRAMES] == 0
        if faulty.any() and trusted.any():  # bridged, or a filter would spread the fault
            frames = np.arange(len(positions))
            positions = interpolated(frames, frames[trusted], positions[trusted])
        cleaned = clean(torch.from_numpy(positions), cleanup, grid.frame_seconds).numpy()
        return cls(cleaned, trusted, cause if faulty.any() else "")

    def at(self, frames: np.ndarray) -> "Track":
        """Those frames, holding the last where the EMA ends before the audio."""
        rows = frames.clip(max=len(self.positions) - 1), frames.clip(max=len(self.trusted) - 1)
        return Track(self.positions[rows[0]], self.trusted[rows[1]])


def with_tracks(streams: Streams, tracks: Sequence[Track]) -> Streams:
    """With the streams `ema` and `ema_trusted`, from a track for each recording."""
    fitted = [each.at(np.arange(n)) for each, n in zip(tracks, streams.lengths, strict=True)]
    positions, trusted = (
        torch.as_tensor(np.concatenate(arrays), device=streams.device)
        for arrays in ([each.positions for each in fitted], [each.trusted for each in fitted])
    )
    return streams.adding(ema=positions, ema_trusted=trusted)


def audio_only_warning(name: Path | str, track: Track) -> str:
    """What to tell of a track that is not wholly trusted."""
    extent = f"{1 - track.trusted.mean():.0%} of it" if track.trusted.any() else "all of it"
    return f"{name}: {track.warning}. The audio alone is used for {extent}."


def _without_drift(positions: np.ndarray, digest: str, profile: Profile | None) -> np.ndarray:
    """Only the files of the training session have a known drift."""
    known = profile.drift.get(digest) if profile else None
    return positions - np.array(known, np.float32).reshape(-1, 2) if known else positions


def _verdict(positions: np.ndarray, profile: Profile | None, edited: bool = False) -> Verdict:
    if profile and profile.ema_statistics and profile.layout:
        return profile.ema_statistics.check(positions, profile.layout.sensors, edited)
    return Verdict(np.zeros(len(positions), bool))


def _with_gaps(
    ema: Articulation, place: Path, seconds: float, grid: Grid
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """(T, S, 2) on the grid, (T,) the gaps that are too long to bridge, and a clause on each."""
    gaps, never_seen = long_dropouts(ema), np.isnan(ema.positions).all(0)
    filled = replace(ema, positions=np.where(never_seen, 0, ema.positions))
    positions = on_grid(filled, place, grid, np.inf)
    if problem := duration_problem(len(positions), seconds / grid.frame_seconds, grid, ema.offset):
        raise DataError(f"{place}: {problem}. Check that they belong together, and the rate.")
    if (lacking := seconds - ema.times[-1]) > _LONGEST_HELD_SECONDS:
        gaps.append(Dropout("every sensor", ema.times[-1], lacking))
        held = round(lacking / grid.frame_seconds)
        positions = np.pad(positions, [(0, held), (0, 0), (0, 0)], "edge")
    missing, causes = np.zeros(len(positions), bool), []
    for gap in gaps:
        start, stop = np.array([gap.start_s, gap.start_s + gap.seconds]) / grid.frame_seconds
        missing[max(0, round(start)) : max(0, round(stop))] = True
        causes.append(f"{gap.sensor} is missing for {gap.seconds:.2f} s from {gap.start_s:.2f} s")
    return positions, missing, causes
