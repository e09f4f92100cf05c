"""Charts of a study or a sweep, for its report and for a paper."""

import base64
import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from textwrap import fill
from typing import TYPE_CHECKING, Any

import numpy as np

from vtorch.conversion.result import Conversion
from vtorch.evaluate.plots import draw_prediction, draw_spectrogram
from vtorch.evaluate.statistics import Estimate
from vtorch.files.audio import Audio
from vtorch.files.ema import Articulation
from vtorch.reports.breakdown import Breakdown
from vtorch.reports.findings import HELPS, HURTS, Comparison, Findings, verdict
from vtorch.reports.tables import Table
from vtorch.results.cells import Cell, group_by
from vtorch.results.design import describe

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_LINES = 10  # as many as there are colours
MOST_MARKS = 100  # cells or phones, each with its name
PANEL_IN = 3.3  # wide: a column of a paper, or a phone's screen
CHANGE = "Change in MCD from MCEPs alone (dB)"
COLOURS = {HELPS: "#0b7a53", HURTS: "#b4451f"}
# For scripts that matplotlib's own font lacks, as macOS, Windows and Linux have them.
WIDE_FONTS = ("Arial Unicode MS", "Microsoft YaHei", "Droid Sans Fallback", "WenQuanYi Zen Hei")
STYLE: Any = {
    "text.parse_math": False,  # a $ in a name is a dollar
    "svg.fonttype": "none",  # the browser draws the text, so that any script shows
    "svg.hashsalt": "vtorch",
    "pdf.fonttype": 42,  # publishers refuse Type 3
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "0.93",
}


@dataclass(frozen=True)
class Chart:
    """Equal panels in rows of one or two. The page shows each by itself, so that they can wrap."""

    svg: bytes
    pdf: bytes
    size_in: tuple[float, float]
    panels: int = 1

    @classmethod
    def of(cls, figure: "Figure", panels: int = 1) -> "Chart":
        svg = saved(figure, "svg", metadata={"Date": None})
        figure.set_layout_engine("none")  # once is enough
        pdf = saved(figure, "pdf", metadata={"CreationDate": None})
        return cls(svg, pdf, (figure.get_figwidth(), figure.get_figheight()), panels)

    @property
    def uri(self) -> str:
        return data_uri("image/svg+xml", self.svg)


def score_chart(table: Table, findings: Findings) -> Chart | None:
    """A panel for each direction: the score against M where M varies, or else a dot for each cell.

    All panels span the same range of scores, so that equal differences look equal.
    """
    cells = [cell for cell in table.cells if cell.results]
    mixtures = [c for c in cells if "gmm" in c.settings["mapper"] and "gmm.M" in c.labels]
    sizes = sorted({cell.settings["gmm.M"] for cell in mixtures})
    names = list(group_by(mixtures, _line_name))
    if against_size := len(sizes) > 1 and len(names) <= MOST_LINES:
        cells, height = mixtures, 2.2 + 0.2 * len(names)
    elif 1 < len(names := list(group_by(cells, lambda c: describe(c.labels)))) <= MOST_MARKS:
        height = _height_of_rows(names)
    else:
        return None
    directions = group_by(cells, lambda cell: cell.heading)
    rows, columns = (len(directions) + 1) // 2, min(len(directions), 2)
    with new_figure(PANEL_IN * columns, height * rows) as figure:
        places = figure.subfigures(rows, columns, squeeze=False, wspace=0, hspace=0).flat
        axis_of_scores = []
        for place, (direction, own) in zip(places, directions.items(), strict=False):
            place.suptitle(fill(direction, 44, max_lines=2), size="medium")
            (axes := place.subplots()).grid()
            if against_size:
                _draw_lines(axes, own, names, sizes, findings)
                place.legend(loc="outside lower center", frameon=False)
            else:
                _name_rows(axes, names)
                at = [names.index(describe(cell.labels)) for cell in own]
                axes.plot([cell.mean() for cell in own], at, "o", color="0.25", markersize=4)
            axis_of_scores.append(axes.yaxis if against_size else axes.xaxis)
        ends = np.array([axis.get_data_interval() for axis in axis_of_scores])
        span = max(1.2 * np.ptp(ends, axis=1).max(), 0.02 * ends.max())  # trifles look small
        for axis, middle in zip(axis_of_scores, ends.mean(1), strict=True):
            axis.axes.set(**{f"{axis.axis_name}lim": (middle - span / 2, middle + span / 2)})
            axis.set_label_text(table.measure.label)
        return Chart.of(figure, len(directions))


def _draw_lines(
    axes: "Axes", cells: list[Cell], names: list[str], sizes: list[int], findings: Findings
) -> None:
    """Scores against M, with the MCEP-only matches that another table holds."""
    for name, line in group_by(cells, _line_name).items():
        colour = "0.25" if name == "mcep" else f"C{names.index(name)}"
        axes.plot(*_points(line), "o-", color=colour, markersize=3.5, label=name[:44])
    matches = [findings.comparisons[cell].match for cell in cells if cell in findings.comparisons]
    others = group_by((match for match in matches if match not in cells), _line_name)
    for at, line in enumerate(others.values()):
        axes.plot(*_points(line), ".--", color="0.55", label=None if at else "matched mcep")
    axes.set(xscale="log", xlabel="M")
    axes.set_xticks(sizes, map(str, sizes))
    axes.minorticks_off()


def _line_name(cell: Cell) -> str:
    others = {key: value for key, value in cell.labels.items() if key != "gmm.M"}
    return describe(others) or cell.settings["feature"]


def _points(cells: list[Cell]) -> tuple[list[int], list[float]]:
    cells = sorted(cells, key=lambda cell: cell.settings["gmm.M"])
    return [cell.settings["gmm.M"] for cell in cells], [cell.mean() for cell in cells]


def difference_chart(comparisons: Sequence[Comparison]) -> Chart | None:
    """Of one direction."""
    if len(names := [each.cell.name for each in comparisons]) > MOST_MARKS:
        return None
    with new_figure(1.5 * PANEL_IN, _height_of_rows(names)) as figure:
        _name_rows(axes := figure.subplots(), names)
        axes.grid()
        axes.axvline(0, color="0.6", linewidth=0.8)
        _draw_estimates(axes, [c.difference for c in comparisons], comparisons[0].family, True)
        axes.set(title=fill(comparisons[0].cell.heading, 44, max_lines=2), xlabel=CHANGE)
        return Chart.of(figure)


def phone_chart(breakdown: Breakdown) -> Chart | None:
    """Each phone's difference from the match or, without one, its MCD. Counts stand above."""
    shown = {p.name: (p, p.difference if breakdown.family else p.mcd) for p in breakdown.phones}
    estimates = {name: found for name, (_, found) in shown.items() if found}
    if not 0 < len(estimates) <= MOST_MARKS:
        return None
    with new_figure(max(6.5, 0.9 + 0.17 * len(estimates)), 2.5) as figure:
        axes, places = figure.subplots(), range(len(estimates))
        _draw_estimates(axes, list(estimates.values()), breakdown.family, False)
        if breakdown.family:
            axes.axhline(0, color="0.6", linewidth=0.8, zorder=1)
        crowded = len(estimates) * max(map(len, estimates)) > 80
        axes.set_xticks(places, [name[:12] for name in estimates], rotation=90 if crowded else 0)
        counts = axes.secondary_xaxis("top")
        counts.set_xticks(places, [str(shown[name][0].count) for name in estimates])
        counts.tick_params(length=0, labelsize=7.5, labelcolor="0.4")
        counts.tick_params(labelrotation=90 if len(estimates) > 25 else 0)
        counts.spines["top"].set_visible(False)
        axes.set(title=fill(breakdown.title, 90, max_lines=3), xlim=(-0.7, len(estimates) - 0.3))
        axes.set_ylabel(fill(CHANGE, 22) if breakdown.family else "MCD (dB)")
        axes.grid()
        return Chart.of(figure)


def spectrogram_picture(audio: Audio, seconds: float, top_hz: float) -> bytes:
    """A JPEG file, with axes that end at `seconds` and `top_hz`."""
    with new_figure(PANEL_IN, 1.6) as figure:
        draw_spectrogram(axes := figure.subplots(), audio)
        axes.set(xlim=(0, seconds), ylim=(0, top_hz / 1000), ylabel="kHz", facecolor="0.9")
        return saved(figure, "jpeg", dpi=200, pil_kwargs={"quality": 80})


def prediction_picture(conversion: Conversion, measured: Articulation, title: str) -> bytes:
    """A PNG file of predicted and measured EMA under the spectrogram."""
    assert conversion.ema
    with new_figure(10, 2.4 + 1.05 * len(measured.sensors)) as figure:
        draw_prediction(figure, conversion.audio, conversion.ema, measured, conversion.ema_sd)
        figure.suptitle(title)
        return saved(figure, "png", dpi=100)


def _draw_estimates(axes: "Axes", estimates: list[Estimate], family: int, across: bool) -> None:
    """A dot on a thick 95% interval and, with a `family`, on the thin one that gives the verdict.

    A dot without an interval is hollow.
    """
    colours = [COLOURS.get(verdict(each, family) if family else "", "0.25") for each in estimates]
    bounded = [at for at, each in enumerate(estimates) if each.interval()]
    for comparisons, width in (family, 0.7), (1, 2.5):
        if comparisons and bounded:
            low, high = np.array([estimates[at].interval(comparisons) for at in bounded]).T
            lines = axes.hlines if across else axes.vlines
            lines(bounded, low, high, colors=[colours[at] for at in bounded], linewidth=width)
    places, figures = list(range(len(estimates))), [each.db for each in estimates]
    fills = [colour if at in bounded else "white" for at, colour in enumerate(colours)]
    x, y = (figures, places) if across else (places, figures)
    axes.scatter(x, y, s=20, c=fills, edgecolors=colours, zorder=3)


def _name_rows(axes: "Axes", names: list[str]) -> None:
    """A row for each name, from the top down."""
    axes.set_yticks(range(len(names)), map(_wrapped, names))
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.locator_params("x", nbins=3)


def _height_of_rows(names: list[str]) -> float:
    """In inches, with a title and an axis."""
    return 0.9 + len(names) * (0.22 + 0.14 * max(_wrapped(name).count("\n") for name in names))


def _wrapped(name: str) -> str:
    return fill(name, 24, max_lines=4)


@contextmanager
def new_figure(width_in: float, height_in: float) -> Iterator["Figure"]:
    from matplotlib.figure import Figure
    from matplotlib.font_manager import get_font_names
    from matplotlib.style import context

    fonts = ["sans-serif", *sorted(set(WIDE_FONTS) & set(get_font_names()))]
    with context(["default", STYLE, {"font.family": fonts}]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser has it
        yield Figure((width_in, height_in), layout="constrained")


def saved(figure: "Figure", kind: str, **options: Any) -> bytes:
    figure.savefig(content := io.BytesIO(), format=kind, **options)
    return content.getvalue()


def data_uri(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
