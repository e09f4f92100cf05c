"""Filling in this folder's Jinja templates, which hold the reports' layout and wording."""

from functools import cache
from pathlib import Path
from typing import Any

from vtorch.corpus.names import some_of
from vtorch.evaluate.statistics import FEWEST_GROUPS
from vtorch.reports.tables import aligned, difference_line, entry, interval_text, published
from vtorch.results.design import as_typed, describe


def render(template: str, **values: Any) -> str:
    page = _environment().get_template(f"{template}.jinja")
    return page.render(values, FEWEST_GROUPS=FEWEST_GROUPS)


@cache
def _environment() -> Any:
    import jinja2  # a single run writes no report, and starts sooner without these

    from vtorch.reports.latex import escaped

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=jinja2.select_autoescape(["html.jinja"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    of_text = aligned, as_typed, describe, escaped, sentence, some_of
    for each in (*of_text, difference_line, entry, interval_text, published):
        environment.filters[each.__name__] = each
    return environment


def sentence(text: str) -> str:
    """On one line, and starting with a capital."""
    text = " ".join(text.split())
    return text[:1].upper() + text[1:]
