"""Filling in the templates, which hold the listeners' page and the report's layout and wording."""

from pathlib import Path

import jinja2

from vtorch.reports.latex import escaped
from vtorch.reports.tables import aligned

TEMPLATES = Path(__file__).with_name("templates")
_environment = jinja2.Environment(
    loader=jinja2.FileSystemLoader(TEMPLATES),
    autoescape=jinja2.select_autoescape(["html.jinja"]),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
)
_environment.filters.update(escaped=escaped, aligned=aligned)


def render(template: str, **values: object) -> str:
    return _environment.get_template(f"{template}.jinja").render(values)
