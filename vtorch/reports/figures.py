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
from vtorch.evaluate.plots import draw_prediction
from vtorch.evaluate.statistics import Estimate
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
LONGEST_NAME = 70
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
    svg: bytes
    pdf: bytes

    @classmethod
    def of(cls, figure: "Figure") -> "Chart":
        svg = saved(figure, "svg", metadata={"Date": None})
        figure.set_layout_engine("none")  # once is enough
        return cls(svg, saved(figure, "pdf", metadata={"CreationDate": None}))

    @property
    def uri(self) -> str:
        return data_uri("image/svg+xml", self.svg)


def mcd_chart(table: Table, findings: Findings) -> Chart | None:
    """A panel for each direction: MCD against M where M varies, or else a dot for each cell."""
    finished = [cell for cell in table.cells if cell.results]
    cells = [cell for cell in finished if "gmm" in cell.settings["mapper"]]
    sizes = sorted({cell.settings["gmm.M"] for cell in cells})
    names = [name for name in group_by(cells, _line_name) if name != "mcep"]
    if len(sizes) < 2 or "gmm.M" not in cells[0].labels or len(names) > MOST_LINES:
        return _dots(finished)
    directions = group_by(cells, lambda cell: cell.heading)
    with new_figure(3.1 * len(directions) + 0.3, 2.3 + 0.18 * (len(names) // 3)) as figure:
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
            axes.set(xscale="log", xlabel="M", ylabel=own[0].ranked_by.label)
            axes.set_title(_folded(direction))
            axes.set_xticks(sizes, map(str, sizes))
            axes.minorticks_off()
            axes.grid()
        figure.legend(legend.values(), legend, loc="outside lower center", ncols=3, frameon=False)
        return Chart.of(figure)


def _line_name(cell: Cell) -> str:
    others = {key: value for key, value in cell.labels.items() if key != "gmm.M"}
    return describe(others) or cell.settings["feature"]


def _points(cells: list[Cell]) -> tuple[list[int], list[float]]:
    cells = sorted(cells, key=lambda cell: cell.settings["gmm.M"])
    return [cell.settings["gmm.M"] for cell in cells], [cell.mean() for cell in cells]


def _dots(cells: list[Cell]) -> Chart | None:
    names = list(group_by(cells, lambda cell: describe(cell.labels)))
    directions = group_by(cells, lambda cell: cell.heading)
    if not 1 < len(names) <= MOST_MARKS:
        return None
    with _rows(names, len(directions)) as (figure, panels):
        for axes, (direction, own) in zip(panels, directions.items(), strict=True):
            rows = [names.index(describe(cell.labels)) for cell in own]
            axes.plot([cell.mean() for cell in own], rows, "o", color="0.25", markersize=4)
            axes.set(title=_folded(direction), xlabel=own[0].ranked_by.label)
            axes.locator_params("x", nbins=4)
        return Chart.of(figure)


def difference_chart(comparisons: Sequence[Comparison]) -> Chart | None:
    """Of one direction."""
    if len(comparisons) > MOST_MARKS:
        return None
    with _rows([each.cell.name for each in comparisons], 1) as (figure, [axes]):
        axes.axvline(0, color="0.6", linewidth=0.8)
        _draw_estimates(axes, [c.difference for c in comparisons], comparisons[0].family, True)
        axes.set(title=_folded(comparisons[0].cell.heading), xlabel=CHANGE)
        axes.locator_params("x", nbins=5)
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
        counts.tick_params(length=0, labelsize=6.5, labelcolor="0.4")
        counts.tick_params(labelrotation=90 if len(estimates) > 25 else 0)
        counts.spines["top"].set_visible(False)
        axes.set(title=_folded(breakdown.title, 90), xlim=(-0.7, len(estimates) - 0.3))
        axes.set_ylabel(_folded(CHANGE, 22) if breakdown.family else "MCD (dB)")
        axes.grid()
        return Chart.of(figure)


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
    judged = [at for at, each in enumerate(estimates) if each.interval()]
    for comparisons, width in (family, 0.7), (1, 2.5):
        if comparisons and judged:
            low, high = np.array([estimates[at].interval(comparisons) for at in judged]).T
            lines = axes.hlines if across else axes.vlines
            lines(judged, low, high, colors=[colours[at] for at in judged], linewidth=width)
    places, figures = list(range(len(estimates))), [each.db for each in estimates]
    fills = [colour if at in judged else "white" for at, colour in enumerate(colours)]
    x, y = (figures, places) if across else (places, figures)
    axes.scatter(x, y, s=20, c=fills, edgecolors=colours, zorder=3)


@contextmanager
def _rows(names: list[str], panels: int) -> Iterator[tuple["Figure", list["Axes"]]]:
    """Panels side by side, with a row for each name from the top down."""
    names = [name if len(name) <= LONGEST_NAME else f"{name[:LONGEST_NAME]}…" for name in names]
    width = 0.4 + 0.07 * max(map(len, names)) + 2.7 * panels
    with new_figure(width, 1.1 + 0.2 * len(names)) as figure:
        each = list(figure.subplots(1, panels, sharey=True, squeeze=False)[0])
        each[0].set_yticks(range(len(names)), names)
        each[0].set_ylim(len(names) - 0.5, -0.5)
        for axes in each:
            axes.grid()
        yield figure, each


def _folded(title: str, width: int = 36) -> str:
    return fill(title, width, max_lines=3)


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
