"""Filling in this folder's Jinja templates, which hold the reports' layout and most wording."""

from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from vtorch.evaluate.statistics import FEWEST_GROUPS
from vtorch.reports import latex, tables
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
    environment.globals["FEWEST_GROUPS"] = FEWEST_GROUPS
    of_tables = tables.aligned, tables.difference_line, tables.entry, tables.interval_text
    for each in (*of_tables, tables.published, as_typed, describe, latex.escaped, sentence):
        environment.filters[each.__name__] = each
    return environment


def sentence(text: str) -> str:
    """On one line, and starting with a capital."""
    text = " ".join(text.split())
    return text[:1].upper() + text[1:]
