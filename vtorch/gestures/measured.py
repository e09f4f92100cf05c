"""Measured gestures: as rows of a table, as TextGrids, and as plots."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from vtorch.files.ema import Articulation
from vtorch.files.figures import notebook_figure
from vtorch.files.tables import write_csv
from vtorch.files.textgrid_writing import write_tiers
from vtorch.gestures.landmarks import LANDMARKS, Gesture, GestureSettings
from vtorch.gestures.signals import Signal
from vtorch.gestures.tokens import Token

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLUMNS = ("file", "speaker", "signal", *Token._fields, *Gesture._fields, "reason")
PLOT_SECONDS = 6


class Row(NamedTuple):
    signal: str
    token: Token | None
    gesture: Gesture | str  # or the reason why the token has none


@dataclass(frozen=True)
class Measured:
    """One recording's gestures."""

    name: str
    speaker: str
    synthetic: bool
    settings: GestureSettings = field(repr=False)
    ema: Articulation = field(repr=False)
    signals: Sequence[Signal] = field(repr=False)
    tier: str  # of the tokens, if they came from a TextGrid
    tokens: Sequence[Token] = field(repr=False)
    found: Sequence[Row] = field(repr=False)

    @property
    def seconds(self) -> float:
        return float(self.ema.times[-1])

    @property
    def rows(self) -> list[dict[str, Any]]:
        """Each has all of COLUMNS, with None where there is no value."""
        empty = dict.fromkeys(COLUMNS) | {"file": self.name, "speaker": self.speaker}
        return [
            empty
            | {"signal": signal}
            | (token._asdict() if token else {})
            | ({"reason": gesture} if isinstance(gesture, str) else gesture._asdict())
            for signal, token, gesture in self.found
        ]

    def gestures(self, signal: str) -> list[Gesture]:
        return [g for name, _, g in self.found if name == signal and isinstance(g, Gesture)]

    def save_textgrid(self, path: Path | str) -> None:
        """For each signal, a tier of the gestures' phases and one of their landmarks."""
        intervals = {"tokens": [(*t.span, t.label) for t in self.tokens]} if self.tokens else {}
        points = {}
        for signal in self.signals:
            gestures = self.gestures(signal.name)
            intervals[signal.name] = [phase for each in gestures for phase in each.phases]
            marks = defaultdict(list)  # Praat keeps one point at a time
            for time, mark in (p for g in gestures for p in zip(g, LANDMARKS, strict=False)):
                marks[time].append(mark)
            points[f"{signal.name}_landmarks"] = [(t, " ".join(m)) for t, m in marks.items()]
        write_tiers(Path(path), intervals, points, self.seconds)

    def plot(self, start_s: float = 0, seconds: float = PLOT_SECONDS) -> "Figure":
        """Each signal above its speed. Gestures are shaded, and their plateaus darker."""
        start, end, count = start_s, min(start_s + seconds, self.seconds), len(self.signals)
        figure = notebook_figure(min(5 + 2 * (end - start), 17), 0.8 + 2.3 * count)
        panels = figure.subplots(2 * count, sharex=True, height_ratios=[3, 2] * count)
        for signal, (upper, lower) in zip(self.signals, panels.reshape(-1, 2), strict=True):
            own = self.gestures(signal.name)
            gestures = [g for g in own if start < g.offset_s and g.onset_s < end]
            landmarks = np.reshape([each[:7] for each in gestures], (-1, 7))
            near = (start - 1 < signal.times) & (signal.times < end + 1)  # lets the filter settle
            part = replace(signal, times=signal.times[near], values=signal.values[near])
            for times, values, speed in part.stretches(self.settings.lowpass_hz):
                shown = (start <= times) & (times <= end)
                for axes, curve, marks in (upper, values[:, -1], [3]), (lower, speed, range(7)):
                    at = np.flatnonzero(np.isin(times[shown].round(3), landmarks[:, marks]))
                    axes.plot(times[shown], curve[shown], ".-k", markevery=at, lw=1)
            for axes in upper, lower:
                for each in gestures:
                    axes.axvspan(each.onset_s, each.offset_s, alpha=0.15, linewidth=0)
                    axes.axvspan(each.target_s, each.release_s, alpha=0.35, linewidth=0)
            kind = "mm" if signal.values.shape[1] == 1 else "height, mm"
            upper.set_ylabel(f"{signal.name}\n({kind})", parse_math=False)
            lower.set_ylabel("Speed\n(mm/s)")
            for name, token, gesture in self.found:
                if name == signal.name and token and start <= np.mean(token.span) < end:
                    style = {"color": "C3" if isinstance(gesture, str) else "k"}
                    style["transform"] = upper.get_xaxis_transform()
                    span = np.clip(token.span, start, end)
                    upper.plot(span, [1, 1], "|-", lw=2, clip_on=False, **style)
                    place = np.mean(token.span), 1.06
                    upper.text(*place, token.label, ha="center", parse_math=False, **style)
        panels[-1].set(xlabel="Time (s)", xlim=(start, end))
        figure.suptitle(self.name + " (synthetic data)" * self.synthetic, parse_math=False)
        return figure


@dataclass(frozen=True)
class Measurement:
    files: Sequence[Measured]

    @property
    def rows(self) -> list[dict[str, Any]]:
        """Those of `gestures.csv`, as `pandas.DataFrame` takes them."""
        return [row for file in self.files for row in file.rows]

    def save_csv(self, path: Path | str) -> None:
        write_csv(Path(path), COLUMNS, (row.values() for file in self.files for row in file.rows))
