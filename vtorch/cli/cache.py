"""`vtorch cache`: where it is and how large. `vtorch cache clear` removes the features."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from vtorch.cli.arguments import Arguments
from vtorch.cli.compose import Machine, command_values, take

# An entry, or what a killed process left of one. Locks stay: a running job may hold them.
ENTRY = re.compile(r"[0-9a-f]{32}\.npz|\.[0-9a-f]{32}\.partial")


def main(arguments: Arguments) -> None:
    settings = [word for word in arguments.words if word != "clear"]
    folder = take(Machine, command_values(replace(arguments, words=settings))).cache_folder
    entries = [file for file in (folder / "features").glob("*") if ENTRY.fullmatch(file.name)]
    corpora = [file for file in (folder / "corpora").rglob("*") if file.is_file()]
    features = f"{len(entries)} entries, {_megabytes(entries)}"
    if "clear" in arguments.words:
        for entry in entries:
            entry.unlink(missing_ok=True)
        features = f"removed {features}"
    print(
        f"Cache: {folder}\n  features  {features}\n  corpora   {_megabytes(corpora)}, never cleared"
    )


def _megabytes(files: list[Path]) -> str:
    size = 0
    for file in files:
        with suppress(FileNotFoundError):  # a running job has just renamed it
            size += file.stat().st_size
    return f"{size / 1e6:.1f} MB"
