"""Filling in this folder's Jinja templates, which hold the reports' layout and most wording."""

from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from vtorch.reports import latex
from vtorch.reports.tables import aligned, entry, interval_text, published
from vtorch.results.design import as_typed, describe


def render(template: str, **values: Any) -> str:
    return _environment().get_template(f"{template}.jinja").render(values)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=jinja2.select_autoescape(["html.jinja"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    filters = aligned, as_typed, describe, entry, interval_text, published, latex.escaped
    environment.filters.update({each.__name__: each for each in filters})
    return environment
