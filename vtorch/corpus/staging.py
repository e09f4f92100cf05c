"""Making a folder once: whole or not at all, however many jobs ask at the same time."""

import shutil
from collections.abc import Callable
from pathlib import Path

from vtorch.errors import DataError


def make_once(folder: Path, fill: Callable[[Path], None]) -> None:
    """Unless `folder` exists, have `fill` write to a hidden folder, which then takes its name."""
    if folder.exists():
        return
    from filelock import FileLock

    partial = folder.with_name(f".{folder.name}.partial")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_name(f".{folder.name}.lock")):
            if folder.exists():
                return
            shutil.rmtree(partial, ignore_errors=True)  # left by a job that was killed
            try:
                partial.mkdir()
                fill(partial)
                partial.rename(folder)
            finally:
                shutil.rmtree(partial, ignore_errors=True)
    except OSError as error:
        raise DataError(
            f"{folder}: can't be written ({error.strerror or error}). "
            "Free some space or choose another place."
        ) from error
