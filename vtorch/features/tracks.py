"""EMA tracks, from a speaker's files to a stream. A track is (T, S, 2) mm, in NumPy."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch

from vtorch.analysis.ema import interpolated, on_grid
from vtorch.analysis.grid import Grid
from vtorch.analysis.streams import Streams
from vtorch.analysis.workspace import Workspace
from vtorch.checks.loose_sensors import faulty_in_session
from vtorch.corpus import Recording, Speaker
from vtorch.errors import DataError, attempt
from vtorch.features.cleanup import clean, drift
from vtorch.features.speaker import Profile
from vtorch.files.ema import Dropout, LongDropout, read_ema
from vtorch.files.reading import file_digest
from vtorch.settings import CleanupSettings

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
        for index, cause in (faulty_in_session(tracks, layout.sensors) if tracks else {}).items():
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
        gaps: Sequence[Dropout] = (),
    ) -> "Track":
        """Less its drift, judged against the model's training data, and cleaned."""
        if profile and digest in profile.drift:  # other sessions' files have no known drift
            positions = positions - np.array(profile.drift[digest], np.float32).reshape(-1, 2)
        faulty, doubts = np.zeros(len(positions), bool), []
        for gap in gaps:
            start, stop = np.array([gap.start_s, gap.start_s + gap.seconds]) / grid.frame_seconds
            faulty[max(0, round(start)) : round(stop)] = True
            doubts.append(
                f"{gap.sensor} is missing for {gap.seconds:.2f} s from {gap.start_s:.2f} s"
            )
        if profile and profile.ema_statistics and profile.layout:
            verdict = profile.ema_statistics.judge(positions, profile.layout.sensors)
            faulty, doubts = faulty | verdict.implausible, [*doubts, verdict.cause]
        spread = np.ones(2 * _SPREAD_FRAMES + 1)
        trusted = np.convolve(faulty, spread)[_SPREAD_FRAMES:-_SPREAD_FRAMES] == 0
        if faulty.any() and trusted.any():  # bridged, or a filter would spread the fault
            frames = np.arange(len(positions))
            positions = interpolated(frames, frames[trusted], positions[trusted])
        cleaned = clean(torch.from_numpy(positions), cleanup, grid.frame_seconds).numpy()
        return cls(cleaned, trusted, doubts[0] if faulty.any() else "")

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


def doing_without(name: Path | str, track: Track) -> str:
    """What to tell of a track that is not wholly trusted."""
    extent = f"{1 - track.trusted.mean():.0%} of it" if track.trusted.any() else "all of it"
    return f"{name}: {track.warning}. The audio alone is used for {extent}."
