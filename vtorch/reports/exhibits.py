"""Exhibits: the LaTeX table and the chart that a paper can take from each part of the report."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from vtorch.files.atomic import write_atomically
from vtorch.reports.figures import Chart, difference_chart, phone_chart, score_chart
from vtorch.reports.findings import Findings
from vtorch.reports.rendering import render

_NUMBERED = re.compile(r"((mcd|differences|phones|judges)-\d+)\.(tex|pdf|svg)|all\.tex")


def write_exhibits(
    folder: Path, parts: Mapping[str, Sequence[Any]], findings: Findings | None
) -> dict[str, Chart | None]:
    """Write the `parts` of each kind as `KIND-1` and so on, and return their charts by name.

    Those of an earlier report go, and the user's own files stay.
    """
    draw: dict[str, Callable[[Any], Chart | None]] = {
        "mcd": lambda table: score_chart(table, findings) if findings else None,
        "differences": difference_chart,
        "phones": phone_chart,
        "judges": lambda table: None,
    }
    latex = partial(render, "latex.tex", subject=findings and findings.subject)
    named = {f"{kind}-{n}": (kind, part) for kind in parts for n, part in enumerate(parts[kind], 1)}
    charts = {name: draw[kind](part) for name, (kind, part) in named.items()}
    files: dict[str, str | bytes] = {}
    for name, chart in charts.items():
        files[f"tables/{name}.tex"] = latex(parts=[named[name]], document=False)
        if chart:
            files |= {f"figures/{name}.pdf": chart.pdf, f"figures/{name}.svg": chart.svg}
    if named:
        files["tables/all.tex"] = latex(parts=named.values(), document=True)
    for name, content in files.items():
        write_atomically(folder / name, content)
    for old in [*folder.glob("tables/*"), *folder.glob("figures/*")]:
        if _NUMBERED.fullmatch(old.name) and old.relative_to(folder).as_posix() not in files:
            old.unlink(missing_ok=True)
    return charts
