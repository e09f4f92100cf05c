"""Scoring any systems' predicted EMA files against measured ones.

Only a fault of a measurement takes a sentence out. A prediction that is missing or unusable counts
as a still track, at the mean of that system's other predictions for the speaker.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from vtorch.analysis.ema import duration_problem, interpolated, on_grid
from vtorch.analysis.streams import Streams
from vtorch.analysis.workspace import Workspace
from vtorch.checks.ema_sessions import sessions
from vtorch.checks.ema_synchrony import check_articulation
from vtorch.checks.loose_sensors import faulty_in_session
from vtorch.corpus import Recording, Speaker
from vtorch.errors import DataError
from vtorch.evaluate.audio import GRID, analysed_each
from vtorch.evaluate.ema_score import EmaScore, SentenceErrors
from vtorch.evaluate.evaluation_set import EvaluationSet
from vtorch.files.audio import has_embedded_audio
from vtorch.files.ema import Articulation, EmaLayout, fill_dropouts, read_ema
from vtorch.files.ema.articulation import lips_among
from vtorch.files.ema.raw import plain
from vtorch.gestures.agreement import GESTURE_RECIPE, Agreement, Pairs

RECIPE = (
    "predictions read at the times of the measured frames that any system covers; no filtering; "
    "a speaker's frames pooled, pauses too; the mean is that of the speaker's measured frames; "
    + GESTURE_RECIPE
)
_ELSEWHERE = 2.0  # times the error of the mean


@dataclass(frozen=True)
class EmaFileScore(EmaScore):
    missing: dict[str, str] = field(default_factory=dict)  # names of references, and why
    agreement: Agreement = field(kw_only=True, repr=False)  # of velocities and gestures

    @property
    def lines(self) -> list[list[str]]:
        """The positions' table with a column for velocities, and then the gestures' table."""
        velocities = *self.agreement.velocities.values(), self.agreement.r_velocity
        column = ["r of velocities", *("" if np.isnan(r) else f"{r:.3f}" for r in velocities)]
        positions = [[*line, cell, ""] for line, cell in zip(super().lines, column, strict=True)]
        return [*positions, [""] * len(positions[0]), *self.agreement.lines]


class _Files:
    """One folder's EMA by the references' names, and the faults of what can't be used."""

    def __init__(self, recordings: dict[str, Recording], layout: EmaLayout) -> None:
        self.recordings = recordings
        self.paths = {name: Path(each.ema or each.audio) for name, each in recordings.items()}
        self.ema: dict[str, Articulation] = {}
        self.faults: dict[str, str] = {}
        self.update(lambda name: read_ema(self.paths[name], layout), recordings)

    def update(self, step: Callable[[str], Articulation], names: Iterable[str] = ()) -> None:
        for name in list(names or self.ema):
            try:
                self.ema[name] = step(name)
            except DataError as error:
                self.drop(name, str(error))

    def drop(self, name: str, fault: str) -> None:
        self.faults.setdefault(name, fault)
        self.ema.pop(name, None)

    def with_sensors(self, sensors: tuple[str, ...], name: str) -> Articulation:
        ema, own = self.ema[name], list(map(plain, self.ema[name].sensors))
        if lacking := [sensor for sensor in sensors if plain(sensor) not in own]:
            raise DataError(f"{self.paths[name]} lacks {' and '.join(lacking)}")
        positions = ema.positions[:, [own.index(plain(sensor)) for sensor in sensors]]
        if np.isnan(positions).any((1, 2)).all():
            raise DataError(f"{self.paths[name]} has no frame in which every sensor was tracked")
        return replace(ema, sensors=sensors, positions=positions)

    def as_prediction(self, measured: "_Files", name: str) -> Articulation:
        ours, theirs = self.ema[name], measured.ema[name]
        frames = [each.times[-1] / GRID.frame_seconds for each in (theirs, ours)]
        if frames[1] <= 0 or duration_problem(round(frames[0]), frames[1], GRID, theirs.offset):
            raise DataError(
                f"{self.paths[name]} lasts {ours.times[-1]:.2f} s "
                f"but {measured.paths[name]} {theirs.times[-1]:.2f} s"
            )
        return fill_dropouts(ours, self.paths[name])


def score_ema(
    test_set: EvaluationSet, layout: EmaLayout, workspace: Workspace
) -> dict[str, EmaFileScore]:
    """By system, on the sensors that all predict. `layout` is that of the measured files.

    A reference without audio has its EMA file in that place.
    """
    measured = _Files({name: pair.target for name, pair in test_set.tested.items()}, layout)
    test_set.usable(measured.faults)
    systems = {
        system: _Files({pair.name: pair.source for pair in pairs}, replace(layout, offset=None))
        for system, pairs in test_set.systems.items()
    }
    sensors, notes = _shared_sensors(measured, systems)
    for files in measured, *systems.values():
        files.update(partial(files.with_sensors, sensors))
    speakers, remarks = _check_measurements(measured, sensors, layout, workspace)
    names, scores = test_set.usable(measured.faults), {}
    for files in systems.values():
        files.ema = {name: files.ema[name] for name in names if name in files.ema}
        files.update(partial(files.as_prediction, measured))
    frames = {name: _scored_frames(name, measured, systems.values()) for name in names}
    for system, files in systems.items():
        missing = test_set.missing(system, names, files.ema, files.faults)
        paired = [_side_by_side(files.ema, {n: frames[n] for n in speaker}) for speaker in speakers]
        sentences = tuple(
            replace(each, group=test_set.tested[each.name].group, speaker=speaker[0])
            for speaker, pairs in zip(speakers, paired, strict=True)
            for each in _errors(speaker, pairs)
        )
        left_out = measured.faults | test_set.untested
        agreement = Agreement.of(paired, layout.lips or lips_among(sensors))
        score = EmaFileScore(sentences, sensors, RECIPE, left_out, agreement=agreement)
        own = [*notes, *remarks]
        if score.rmse > _ELSEWHERE * score.rmse_of_mean:
            own.append(
                f"{system}: the predictions lie far from the measurements, as another speaker's or "
                "session's positions do. Then only r can be compared."
            )
        scores[system] = replace(score, notes=tuple(own), missing=missing)
    return scores


def _shared_sensors(
    measured: _Files, systems: dict[str, _Files]
) -> tuple[tuple[str, ...], list[str]]:
    """Those of most measurements that every system has in some file, and notes on the rest."""
    counts = Counter(sensor for ema in measured.ema.values() for sensor in ema.sensors)
    sensors, notes = [sensor for sensor, n in counts.items() if 2 * n > len(measured.ema)], []
    for system, files in systems.items():
        own = {plain(sensor): sensor for ema in files.ema.values() for sensor in ema.sensors}
        if own and (lacking := [sensor for sensor in sensors if plain(sensor) not in own]):
            if lacking == sensors:
                raise DataError(
                    f"{system}: has the sensors {', '.join(own.values())}, and the measurements "
                    f"have {', '.join(sensors)}. Name them alike."
                )
            notes.append(f"Not scored, having no prediction in {system}: {', '.join(lacking)}.")
            sensors = [sensor for sensor in sensors if sensor not in lacking]
    return tuple(sensors), notes


def _check_measurements(
    measured: _Files, sensors: tuple[str, ...], layout: EmaLayout, workspace: Workspace
) -> tuple[list[list[str]], list[str]]:
    """Drops those that training would. Returns the names in each speaker or session, and notes."""
    tracks = {n: on_grid(ema, measured.paths[n], GRID, np.inf) for n, ema in measured.ema.items()}
    names, notes = list(tracks), []
    for at, cause in faulty_in_session([*tracks.values()], sensors).items():
        measured.drop(names[at], f"{measured.paths[names[at]]}: {cause}")
    groups = [[names[at] for at in group] for group in sessions([*tracks.values()])]
    files = {name: measured.recordings[name] for name in measured.ema}
    files = {n: r for n, r in files.items() if r.audio != r.ema or has_embedded_audio(r.audio)}
    audio, _ = analysed_each(files, workspace)
    for own in filter(None, ([name for name in group if name in audio] for group in groups)):
        recordings = tuple(replace(files[name], name=name) for name in own)
        speaker = Speaker(str(measured.paths[own[0]].parent), layout, "", recordings)
        streams = Streams.joined([audio[name] for name in own])
        for finding in check_articulation(speaker, recordings, streams, tracks, GRID):
            if finding.effect == "refused":
                raise DataError(str(finding))
            if finding.recording:
                measured.drop(finding.recording, finding.cause)
            else:
                notes.append(str(finding))
    groups = [own for group in groups if (own := [name for name in group if name in measured.ema])]
    if len(groups) > 1:
        examples = ", ".join(f"{len(group)} files like {group[0]}" for group in groups)
        notes.append(
            f"The measurements are of {len(groups)} speakers or sessions ({examples}). "
            "Each figure is taken within them."
        )
    return groups, notes


def _scored_frames(name: str, measured: _Files, systems: Iterable[_Files]) -> Articulation:
    """Those in which every sensor was tracked, as far as any system's prediction reaches."""
    ema = measured.ema[name]
    tracked = ~np.isnan(ema.positions).any((1, 2))
    covered = np.zeros_like(tracked)
    for times in (files.ema[name].times for files in systems if name in files.ema):
        reach = np.median(np.diff(times))  # a prediction holds for about its own frame
        covered |= tracked & (times[0] - reach <= ema.times) & (ema.times <= times[-1] + reach)
    kept = covered if covered.any() else tracked
    return replace(ema, positions=ema.positions[kept], times=ema.times[kept])


def _side_by_side(predicted: dict[str, Articulation], measured: dict[str, Articulation]) -> Pairs:
    """One speaker's measurements, each after its prediction at the same times."""
    ours = {
        name: interpolated(measured[name].times, each.times, each.positions)
        for name, each in predicted.items()
        if name in measured
    }
    known = [*ours.values()] or [each.positions for each in measured.values()]
    still = np.concatenate(known).mean(0, dtype=float)
    return [
        (replace(ema, positions=ours.get(name, np.broadcast_to(still, ema.positions.shape))), ema)
        for name, ema in measured.items()
    ]


def _errors(names: list[str], pairs: Pairs) -> Iterable[SentenceErrors]:
    """Of one speaker's sentences."""
    mean = np.concatenate([measured.positions for _, measured in pairs]).mean(0)
    for name, (predicted, measured) in zip(names, pairs, strict=True):
        yield SentenceErrors.of(name, name, predicted.positions, measured.positions, mean)
