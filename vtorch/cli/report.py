"""`vtorch report DIR`: the results of a sweep or a study, finished or not, or of `evaluate`."""

from pathlib import Path

from vtorch.cli.arguments import Arguments
from vtorch.settings.config import require
from vtorch.study import write_report


def main(arguments: Arguments) -> None:
    require(len(arguments.words) == 1, "Give one folder of results: vtorch report DIR.")
    print_report(Path(arguments.words[0]).expanduser(), causes=True)


def print_report(folder: Path, causes: bool = False) -> None:
    """A sweep or a study leaves the causes of failures to the error that it ends in."""
    print(f"\n{write_report(folder, causes)}\n")
    print(f"Wrote {folder / 'report.html'}, which links to the CSV files, tables and charts.")
