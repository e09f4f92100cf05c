"""The report's charts and sounds, as data URIs, so that the page is one file."""

import base64
import io
import warnings
import wave
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from vtorch.errors import DataError
from vtorch.evaluate.plots import draw_spectrogram
from vtorch.files.audio import Audio
from vtorch.study.findings import Findings, lowest
from vtorch.study.results import Cell, Experiment, group_by
from vtorch.study.settings import describe
from vtorch.study.tables import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# These two keep the page to a few MB.
LONGEST_CLIP_S = 5.0
MOST_SAMPLES = 4
MOST_LINES = 10  # as many as there are colours
STYLE: Any = {
    "text.parse_math": False,  # a $ in a name is a dollar
    "svg.fonttype": "none",  # the browser draws the text, so that any script shows
    "svg.hashsalt": "vtorch",
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


@dataclass(frozen=True)
class Clip:
    title: str
    detail: str
    sound: str
    picture: str


def chart(table: Table, findings: Findings) -> str | None:
    """MCD against M, a panel for each direction; None unless M varies in the table."""
    cells = [cell for cell in table.cells if cell.results and "gmm" in cell.settings["mapper"]]
    sizes = sorted({cell.settings["gmm.M"] for cell in cells})
    names = [name for name in group_by(cells, _line_name) if name != "mcep"]
    directions = group_by(cells, lambda cell: cell.direction)
    if len(sizes) < 2 or "gmm.M" not in cells[0].labels or len(names) > MOST_LINES:
        return None
    with _figure(3.1 * len(directions) + 0.3, 2.3 + 0.18 * (len(names) // 3)) as figure:
        legend = {}
        for axes, (direction, own) in zip(
            figure.subplots(1, len(directions), squeeze=False)[0], directions.items(), strict=True
        ):
            for name, line in group_by(own, _line_name).items():
                colour = "0.25" if name == "mcep" else f"C{names.index(name)}"
                [legend[name]] = axes.plot(*_points(line), "o-", color=colour, markersize=3.5)
                matches = [findings.comparisons[c].match for c in line if c in findings.comparisons]
                if matches and not set(matches) & set(own):
                    [legend["matched mcep"]] = axes.plot(*_points(matches), "--", color="0.55")
            axes.set(xscale="log", title=direction, xlabel="M", ylabel="MCD (dB)")
            axes.set_xticks(sizes, map(str, sizes))
            axes.minorticks_off()
            axes.grid(color="0.93")
        figure.legend(legend.values(), legend, loc="outside lower center", ncols=3, frameon=False)
        return _saved(figure, "svg", "image/svg+xml", metadata={"Date": None})


def _line_name(cell: Cell) -> str:
    others = {key: value for key, value in cell.labels.items() if key != "gmm.M"}
    return describe(others) or cell.settings["feature"]


def _points(cells: list[Cell]) -> tuple[list[int], list[float]]:
    cells = sorted(cells, key=lambda cell: cell.settings["gmm.M"])
    return [cell.settings["gmm.M"] for cell in cells], [cell.mean() for cell in cells]


def samples(experiment: Experiment, findings: Findings) -> dict[str, list[Clip]]:
    """For each direction and analysis, one test sentence: recorded, and from the best runs."""
    audible = [cell for cell in experiment.finished if cell.first.sample]
    groups = group_by(audible, lambda cell: (cell.direction, cell.measure))
    shown = {}
    for cells in list(groups.values())[:MOST_SAMPLES]:
        compared = [cell for cell in cells if cell in findings.comparisons]
        best = lowest(compared or cells)
        chosen = {f"Lowest MCD with {findings.subject}" if compared else "Lowest MCD": best}
        if compared and (match := findings.comparisons[best].match) in cells:
            chosen["Its match, with MCEPs alone"] = match
        files = best.first.sample
        clips = [("Source", best.source, files["source"]), ("Target", best.target, files["target"])]
        clips += [
            (title, f"{cell.name}, {cell.mean():.2f} dB", cell.first.sample["converted"])
            for title, cell in chosen.items()
        ]
        synthetic = ", synthetic" if best.synthetic else ""
        try:
            shown[f"{best.direction}, sentence {files['name']} ({best.measure}{synthetic})"] = [
                _clip(title, detail, Path(file)) for title, detail, file in clips
            ]
        except DataError as error:  # the figures don't depend on the sounds
            experiment.notes.append(f"A sample is not shown. {error}")
    return shown


def _clip(title: str, detail: str, path: Path) -> Clip:
    import av

    try:  # not read_audio, which would repeat its warnings about the original recording
        with wave.open(str(path)) as file:
            rate = file.getframerate()
            pcm = np.frombuffer(file.readframes(round(LONGEST_CLIP_S * rate)), np.int16)
        frame = av.AudioFrame.from_ndarray(pcm[None], format="s16", layout="mono")
        frame.rate, audio = rate, Audio(pcm / np.float32(32768), rate)
        with av.open(sound := io.BytesIO(), "w", format="flac") as flac:
            stream = flac.add_stream("flac", rate=rate, layout="mono")
            flac.mux([*stream.encode(frame), *stream.encode(None)])
    except (OSError, EOFError, ValueError, wave.Error, av.FFmpegError) as error:
        raise DataError(f"{path.name} is missing or damaged.") from error
    with _figure(5.2, 1.9) as figure:
        draw_spectrogram(figure.subplots(), audio)
        picture = _saved(figure, "jpeg", "image/jpeg", dpi=140, pil_kwargs={"quality": 80})
    return Clip(title, detail, _uri("audio/flac", sound), picture)


@contextmanager
def _figure(width_in: float, height_in: float) -> Iterator["Figure"]:
    from matplotlib.figure import Figure
    from matplotlib.style import context

    with context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser has it
        yield Figure((width_in, height_in), layout="constrained")


def _saved(figure: "Figure", kind: str, media_type: str, **options: Any) -> str:
    figure.savefig(content := io.BytesIO(), format=kind, **options)
    return _uri(media_type, content)


def _uri(media_type: str, content: io.BytesIO) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content.getvalue()).decode()}"
