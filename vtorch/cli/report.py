"""`vtorch report DIR`: the results of a sweep or a study, finished or not."""

from pathlib import Path

from vtorch.cli.arguments import Arguments
from vtorch.settings.config import require
from vtorch.study import write_report


def main(arguments: Arguments) -> None:
    require(len(arguments.words) == 1, "Give one sweep's or study's folder: vtorch report DIR.")
    print_report(Path(arguments.words[0]).expanduser())


def print_report(folder: Path) -> None:
    print(f"\n{write_report(folder)}\n")
    print(f"Wrote {folder / 'results.csv'} and {folder / 'report.html'}")
