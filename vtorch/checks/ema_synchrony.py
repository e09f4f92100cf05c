"""Whether a speaker's EMA files belong to their audio, are in time with it, and are of one session.

The limits were chosen on three speakers of STEM-E2VA, mngu0 and the synthetic demo corpus.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from vtorch.analysis.ema import duration_problem, plausible_ratio
from vtorch.analysis.grid import Grid
from vtorch.analysis.streams import Streams
from vtorch.checks.ema_regression import LEAST_FILES, SAME_LAG_S, Synchrony, synchrony
from vtorch.checks.ema_sessions import sessions
from vtorch.checks.finding import Effect, Finding
from vtorch.corpus import Recording, Speaker
from vtorch.corpus.names import some_of
from vtorch.files.ema.layout import OWN_MVIEW, OWN_SUFFIX
from vtorch.settings.config import entries

_CEPSTRA = 13  # c0 to c12
_FOREIGN_SHARE = 0.1  # so few files of other sessions are left out; more are refused
_HARMFUL_LAG_S = 0.075  # about one phone
_HEAD_MM, _HEAD_EXPLAINED = 3.3, 0.15  # up to 2.9 mm is left in STEM-E2VA
_CUT_TOGETHER = "The recorders' clocks may differ. Cut each EMA file where its audio starts."


def check_articulation(
    speaker: Speaker,
    recordings: Sequence[Recording],
    streams: Streams,
    tracks: Mapping[str, np.ndarray],
    grid: Grid,
    role: Literal["source", "target"] | None = None,
) -> list[Finding]:
    """`streams` are those of `recordings`; `tracks`, (T, S, 2) mm by name, may lack some.

    Give the `role` if the corpus has another speaker with EMA, so that remedies name this one's.
    """
    cepstra = streams["mcep"][:, :_CEPSTRA].cpu().split(streams.lengths)
    files = [
        _File(recording, mcep.numpy(), tracks[recording.name])
        for recording, mcep in zip(recordings, cepstra, strict=True)
        if recording.name in tracks
    ]
    if not files:
        return []
    groups = [[files[at] for at in group] for group in sessions([file.track for file in files])]
    foreign = [file for group in groups[1:] for file in group]
    if len(foreign) > max(1, _FOREIGN_SHARE * len(files)):
        return [_several_sessions(speaker, groups)]
    elsewhere = "all its sensors lie elsewhere, as in another speaker's or session's EMA"
    own = _Session(speaker, groups[0], grid, role)
    found = synchrony([f.mcep for f in own.files], [f.track for f in own.files], grid.frame_seconds)
    lag = found.lags.mean() if found.agreeing > 0.5 else 0
    findings = own.durations(lag) + own.pairing(found)
    if refusals := [finding for finding in findings if finding.effect == "refused"]:
        return refusals[:1]
    findings += [file.left_out("ema sessions", elsewhere) for file in foreign]
    one_each = {finding.recording: finding for finding in findings}
    return [*one_each.values(), *own.head_movement()]


@dataclass(frozen=True)
class _File:
    recording: Recording
    mcep: np.ndarray  # (T, _CEPSTRA)
    track: np.ndarray  # (T', S, 2) mm

    def left_out(self, kind: str, cause: str) -> Finding:
        return Finding(kind, "left out", f"{self.recording.ema}: {cause}", "", self.recording.name)


def _several_sessions(speaker: Speaker, groups: list[list[_File]]) -> Finding:
    names = [f"({some_of([file.recording.name for file in group], 2)})" for group in groups]
    return Finding(
        "ema sessions",
        "refused",
        f"{speaker.name}: the EMA is of {len(groups)} speakers or sessions, whose sensors lie in "
        f"different places: {some_of(names, 4)}",
        "Give each its own folder or pattern; task=speech_to_ema can learn from several, as "
        "corpus.target=[A,B]. If it is one session, correct the EMA for head movement.",
    )


@dataclass(frozen=True)
class _Session:
    """The files of one session, in recording order."""

    speaker: Speaker
    files: list[_File]
    grid: Grid
    role: str | None

    def finding(self, kind: str, effect: Effect, cause: str, remedy: str) -> list[Finding]:
        return [Finding(kind, effect, f"{self.speaker.name}: {cause}", remedy)]

    def durations(self, lag: float) -> list[Finding]:
        """A lag, or its removal, may have made every file longer or shorter by as much."""
        assert self.speaker.layout
        lengths = np.array([(len(file.track), len(file.mcep)) for file in self.files])
        shifts = np.array([0, lag, self.speaker.layout.offset or 0]) / self.grid.frame_seconds
        ratios = np.median((lengths[:, :1] - shifts) / lengths[:, 1:], axis=0)
        if len(lengths) > 2 and not any(map(plausible_ratio, ratios)):
            cause = f"the EMA usually lasts {ratios[0]:.0%} of its audio, so its rate under "
            cause += f"ema={self.speaker.layout.name} must be wrong"
            return self.finding("ema rate", "refused", cause, "Set ema.rate=HZ.")
        return [
            file.left_out("ema duration", problem)
            for file, (ema, audio) in zip(self.files, lengths, strict=True)
            if (problem := duration_problem(ema, audio, self.grid, self.speaker.layout.offset))
        ]

    def pairing(self, found: Synchrony) -> list[Finding]:
        """A few files that don't fit are left out. If most don't, all are refused."""
        names = [file.recording.name for file in self.files]
        slipped = {at: f"is the EMA of {names[owner]}" for at, owner in found.owners.items()}
        shifted = {at: f"is {_late(lag)}" for at, lag in found.own_lags.items()}
        if found.agreeing > 0.5:
            unrelated = "doesn't follow its audio, as if it were another utterance's"
            causes = dict.fromkeys(found.mismatched, unrelated) | slipped | shifted
            left_out = [self.files[at].left_out("ema mismatch", why) for at, why in causes.items()]
            return left_out + self.lag(found.lags[0], found.lags[-1])
        examples = max(slipped, shifted, key=len)
        listed = some_of(
            [f"{self.files[at].recording.ema} {why}" for at, why in examples.items()], 2
        )
        if len(examples) <= len(names) / 3:
            cause = "most of the EMA doesn't follow its audio"
            remedy = "Check that each EMA file is named after its own audio, that the two start "
            remedy += "together, and ema.rate. If all are right, set align.screen=false."
        elif examples is slipped:
            cause = f"the numbering of the EMA files slips: {listed}"
            remedy = "Rename the EMA files after their own audio."
        else:
            cause, remedy = f"the EMA's lag differs from file to file: {listed}", _CUT_TOGETHER
        return self.finding("ema mismatch", "refused", cause, remedy) if found.conclusive else []

    def lag(self, first: float, last: float) -> list[Finding]:
        """Of the first file and of the last, in seconds."""
        layout, worst = self.speaker.layout, max(abs(first), abs(last))
        if not layout or worst < SAME_LAG_S:
            return []
        effect: Effect = "refused" if worst > _HARMFUL_LAG_S else "note"
        if first != last:
            cause = f"the EMA's lag grows from file to file: it is {_late(first)} in "
            cause += f"{self.files[0].recording.name}, and {_late(last)} by the last"
            return self.finding("ema lag", effect, cause, _CUT_TOGETHER)
        key = "target_ema" if self.role == "target" else "ema"
        name = layout.name if layout.name in entries("ema") else "auto"
        words = f"{key}.offset={round((layout.offset or 0) - first, 2) + 0:g}"
        if self.role == "target" or layout.name in (OWN_SUFFIX, OWN_MVIEW):
            words = f"{key}={name} {words}"
        if self.role == "source":
            words += f", and target_ema={name} unless the target's EMA has the same lag"
        return self.finding("ema lag", effect, f"the EMA is {_late(first)}", f"Set {words}.")

    def head_movement(self) -> list[Finding]:
        """Articulation leaves some weighted mean of the sensors still, and shows in the sound."""
        if len(self.files) < LEAST_FILES or self.files[0].track.shape[1] < 3:
            return []
        track = np.concatenate([file.track[: len(file.mcep) : 8] for file in self.files])
        mcep = np.concatenate([file.mcep[: len(file.track) : 8] for file in self.files])
        track, mcep = track - track.mean(0, dtype=float), mcep - mcep.mean(0, dtype=float)
        covariance = np.einsum("tsa,tra->sr", track, track) / len(track)
        # The ridge keeps the mean among the sensors, away from the axis about which the head turns.
        ridge = 0.01 * covariance.diagonal().min() + 1e-6
        weights = np.linalg.inv(covariance + ridge * np.eye(len(covariance))).sum(1)
        stillest = np.einsum("tsa,s->ta", track, weights / weights.sum())
        predicted = mcep @ np.linalg.lstsq(mcep, stillest, rcond=None)[0]
        variance = stillest.var(0).sum()
        if variance < _HEAD_MM**2 or predicted.var(0).sum() > _HEAD_EXPLAINED * variance:
            return []
        cause = f"all sensors move together by {np.sqrt(variance):.0f} mm in ways that the sound "
        cause += "doesn't follow, as when head movement is left in"
        remedy = "Correct the EMA for head movement, by its reference sensors (NormPos does so for "
        remedy += "Carstens files). Until then, models and scores suffer."
        return self.finding("head movement", "note", cause, remedy)


def _late(seconds: float) -> str:
    ms = round(1000 * seconds, -1)
    return f"{abs(ms):.0f} ms {'late' if ms > 0 else 'early'}" if ms else "on time"
