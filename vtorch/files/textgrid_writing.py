"""Writing a Praat TextGrid, in the long text form."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from vtorch.files.atomic import write_atomically

Intervals = Iterable[tuple[float, float, str]]  # start, end, text
Points = Iterable[tuple[float, str]]
_FIELDS = {"intervals": ("xmin", "xmax", "text"), "points": ("number", "mark")}


def write_tiers(
    path: Path, intervals: Mapping[str, Intervals], points: Mapping[str, Points], seconds: float
) -> None:
    """Tiers by name. Overlaps are cut off, as is all outside 0 to `seconds`."""
    seconds = round(seconds, 6)
    tiers: list[tuple[str, str, str, list[tuple]]] = [
        *(("IntervalTier", "intervals", n, [*_tiled(i, seconds)]) for n, i in intervals.items()),
        *(("TextTier", "points", name, sorted(own)) for name, own in points.items()),
    ]
    lines = ['File type = "ooTextFile"\nObject class = "TextGrid"\n']
    lines += [
        "xmin = 0",
        f"xmax = {seconds}",
        "tiers? <exists>",
        f"size = {len(tiers)}",
        "item []:",
    ]
    for number, (kind, unit, name, items) in enumerate(tiers, 1):
        header = {"class": kind, "name": name, "xmin": 0, "xmax": seconds}
        lines += _entry(1, f"item [{number}]", [*header.items(), (f"{unit}: size", len(items))])
        for at, item in enumerate(items, 1):
            lines += _entry(2, f"{unit} [{at}]", zip(_FIELDS[unit], item, strict=True))
    write_atomically(path, "\n".join(lines) + "\n")


def _tiled(labels: Intervals, seconds: float) -> Iterator[tuple[float, float, str]]:
    """With empty intervals between them, since a tier has no holes."""
    reached = 0.0
    for start, end, text in [*sorted(labels), (seconds, seconds, "")]:
        for until, said in (start, ""), (end, text):
            if (until := min(round(until, 6), seconds)) > reached:
                yield reached, until, said
                reached = until


def _entry(depth: int, title: str, values: Iterable[tuple[str, object]]) -> Iterator[str]:
    yield f"{'    ' * depth}{title}:"
    for key, value in values:
        written = '"' + value.replace('"', '""') + '"' if isinstance(value, str) else value
        yield f"{'    ' * (depth + 1)}{key} = {written}"
