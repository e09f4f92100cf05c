"""A converted recording."""

import base64
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from vtorch.conversion.output import OutputSettings
from vtorch.errors import DataError
from vtorch.files.audio import Audio, wav_bytes
from vtorch.files.ema import Articulation, write_ema_csv
from vtorch.files.figures import notebook_figure
from vtorch.files.labels import read_tiers
from vtorch.files.tables import write_csv
from vtorch.files.textgrid_writing import Intervals, write_tiers
from vtorch.settings.config import build, require

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LONGEST_PLAYED_SECONDS = 300  # a notebook holds the sound itself
NO_EMA = (
    "save_ema=true needs a model that predicts the target's EMA. "
    "Train with an EMA feature, such as feature=emamcep, for a target who has EMA."
)
NO_SD = (
    "save_sd=true needs a model that knows its errors. "
    "Train with task=speech_to_ema, on at least two different sentences."
)


@dataclass(frozen=True)
class Conversion:
    """At the model's rate, or at that of its upper band. In Jupyter, it shows as a player."""

    audio: Audio
    mcep: np.ndarray = field(repr=False)  # (T, order + 1), c0 first
    f0: np.ndarray = field(repr=False)  # (T,) Hz, 0 if unvoiced
    times: np.ndarray = field(repr=False)  # (T,) s
    source_times: np.ndarray = field(repr=False)  # (T,) s: where in the input each frame is from
    ema: Articulation | None = field(repr=False)  # the target's, if the model predicts positions
    # From a task that predicts tracks, such as speech_to_ema. The audio is then the input's own.
    tracks: dict[str, np.ndarray] = field(default_factory=dict, repr=False)  # (T,) by name
    sd: np.ndarray | None = field(default=None, repr=False)  # (T, K) their standard deviations
    synthetic: bool = False  # the voice was trained on synthetic speech
    doubt: str | None = None  # why the input seems out of the model's domain, if it does

    @property
    def ema_sd(self) -> np.ndarray | None:
        """(T, S, 2) mm, of speech_to_ema."""
        return None if self.sd is None or not self.ema else self.sd.reshape(len(self.sd), -1, 2)

    def save(self, path: Path | str, **options: Any) -> None:
        """Write the audio as WAV or FLAC. The keywords are `OutputSettings`."""
        what, writer = ("EMA", "save_ema") if self.ema else ("tracks", "save_tracks")
        require(not self.tracks, f"This model predicts only {what}. Write that with {writer}.")
        build(OutputSettings, options).write(path, self.audio)

    def save_ema(self, path: Path | str, sd: bool = False) -> None:
        """Write the predicted EMA as CSV. `sd` adds a column such as `tt_x_sd` for each."""
        require(self.ema is not None, NO_EMA)
        require(self.ema_sd is not None or not sd, NO_SD)
        assert self.ema
        write_ema_csv(Path(path), self.ema, self.ema_sd if sd else None)

    def save_tracks(self, path: Path | str, sd: bool = False) -> None:
        """Write any task's predicted tracks in the same form."""
        if self.ema or not self.tracks:
            return self.save_ema(path, sd)
        require(self.sd is not None or not sd, NO_SD)
        header = ["time", *self.tracks, *(f"{name}_sd" for name in self.tracks if sd)]
        rows = np.column_stack([self.times, *self.tracks.values(), *[self.sd] * sd])  # type: ignore
        return write_csv(Path(path), header, rows.round(6).tolist())

    def output_time(self, seconds: ArrayLike) -> np.ndarray:
        """When some moments of the input come in the output."""
        step = self.times[1] - self.times[0] if len(self.times) > 1 else 0
        ends = self.source_times[-1] + step, self.audio.seconds
        return np.interp(
            np.asarray(seconds, float),
            np.r_[self.source_times, ends[0]],
            np.r_[self.times, ends[1]],
        )

    def save_labels(self, path: Path | str, labels: Path | str) -> None:
        """Write the interval tiers of the input's label file as a TextGrid, at their new times."""
        tiers: dict[str, Intervals] = {}
        for number, (name, intervals) in enumerate(read_tiers(Path(labels)), 1):
            name = f"{name} {number}" if name in tiers else name or "phones"
            edges = self.output_time([each[:2] for each in intervals]).tolist()
            tiers[name] = [
                (a, b, each.phone) for (a, b), each in zip(edges, intervals, strict=True)
            ]
        if not any(tiers.values()):
            raise DataError(f"{labels}: holds no labels with times, so there are none to move.")
        write_tiers(Path(path), tiers, {}, self.audio.seconds)

    def plot(self) -> "Figure":
        """The spectrogram, F0 and any predicted EMA or other tracks."""
        from vtorch.evaluate.plots import draw_spectrogram, draw_tracks

        rows = 4 if self.ema else 2 + len(self.tracks)
        figure = notebook_figure(9, 2 * rows)
        spectrogram, pitch, *others = figure.subplots(rows, sharex=True)
        draw_spectrogram(spectrogram, self.audio)
        spectrogram.set(xlabel="", title="A synthetic voice" if self.synthetic else "")
        pitch.plot(self.times, np.where(self.f0 > 0, self.f0, np.nan))
        pitch.set_ylabel("F0 (Hz)")
        if self.ema:
            draw_tracks(others, self.ema)
            figure.legend(*others[0].get_legend_handles_labels(), loc="outside right lower")
        else:
            for axes, (name, track) in zip(others, self.tracks.items(), strict=True):
                axes.plot(self.times, track)
                axes.set_ylabel(name)
        figure.axes[-1].set_xlabel("Time (s)")
        return figure

    def _repr_html_(self) -> str:
        played = self.audio.samples[: _LONGEST_PLAYED_SECONDS * self.audio.rate]
        sound = base64.b64encode(wav_bytes(Audio(played, self.audio.rate))).decode()
        remarks = ["A synthetic voice."] if self.synthetic else []
        if len(played) < len(self.audio.samples):
            remarks.append(f"The first {_LONGEST_PLAYED_SECONDS} s.")
        return f'<audio controls src="data:audio/wav;base64,{sound}"></audio> {" ".join(remarks)}'
