"""`vtorch cache`: where it is and how large. `vtorch cache clear` removes features and cuts."""

import re
import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from vtorch.cli.arguments import Arguments
from vtorch.cli.compose import Machine, command_values, take
from vtorch.prepare.cutting import PREFIX

# An entry (`.npz` up to 0.2.0), or what a killed process left of one.
ENTRY = re.compile(r"[0-9a-f]{32}\.(bin|npz)|\.[0-9a-f]{32}\.partial")


def main(arguments: Arguments) -> None:
    settings = [word for word in arguments.words if word != "clear"]
    folder = take(Machine, command_values(replace(arguments, words=settings))).cache_folder
    entries = [file for file in (folder / "features").glob("*") if ENTRY.fullmatch(file.name)]
    features = f"{len(entries)} entries, {_megabytes(entries)}"
    if "clear" in arguments.words:
        for entry in entries:
            entry.unlink(missing_ok=True)
        features = f"removed {features}"
        for cut in (folder / "corpora").glob(f"{PREFIX}*"):
            shutil.rmtree(cut, ignore_errors=True)
    corpora = [file for file in (folder / "corpora").rglob("*") if file.is_file()]
    print(
        f"Cache: {folder}\n  features  {features}\n"
        f"  corpora   {_megabytes(corpora)}; only cuts are cleared"
    )


def _megabytes(files: list[Path]) -> str:
    size = 0
    for file in files:
        with suppress(FileNotFoundError):  # a running job has just renamed it
            size += file.stat().st_size
    return f"{size / 1e6:.1f} MB"
