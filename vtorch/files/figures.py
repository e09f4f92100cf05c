"""Matplotlib figures that open no window."""

import io
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def notebook_figure(width_in: float, height_in: float) -> "Figure":
    """A figure that shows in Jupyter though pyplot has never been loaded."""
    from matplotlib.figure import Figure

    figure = Figure((width_in, height_in), layout="constrained")
    figure._repr_png_ = lambda: png_bytes(figure)  # type: ignore[attr-defined]
    return figure


def png_bytes(figure: "Figure") -> bytes:
    figure.savefig(content := io.BytesIO(), format="png", dpi=100)
    return content.getvalue()
