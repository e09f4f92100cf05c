"""Writing a Praat TextGrid of one interval tier, in the long text form."""

from collections.abc import Iterable
from pathlib import Path

from vtorch.files.atomic import write_atomically


def write_textgrid(
    path: Path, tier: str, labels: Iterable[tuple[float, float, str]], seconds: float
) -> None:
    """`labels` are (start, end, text). Overlaps are cut off, as is all outside 0 to `seconds`."""
    intervals, reached, seconds = [], 0.0, round(seconds, 6)
    for start, end, text in [*sorted(labels), (seconds, seconds, "")]:
        for until, said in (start, ""), (end, text):  # a tier has no holes
            if (until := min(round(until, 6), seconds)) > reached:
                intervals.append((reached, until, said))
                reached = until
    lines = [
        'File type = "ooTextFile"\nObject class = "TextGrid"\n',
        f"xmin = 0\nxmax = {seconds}\ntiers? <exists>\nsize = 1\nitem []:\n    item [1]:",
        f'        class = "IntervalTier"\n        name = {_quoted(tier)}',
        f"        xmin = 0\n        xmax = {seconds}\n        intervals: size = {len(intervals)}",
    ]
    for number, (start, end, text) in enumerate(intervals, 1):
        lines.append(f"        intervals [{number}]:")
        values = f"xmin = {start}", f"xmax = {end}", f"text = {_quoted(text)}"
        lines += [f"            {value}" for value in values]
    write_atomically(path, "\n".join(lines) + "\n")


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'
