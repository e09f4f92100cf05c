"""Making a folder once: whole or not at all, however many jobs ask at the same time."""

import functools
import json
import logging
import shutil
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from vtorch.errors import DataError
from vtorch.files.atomic import writing

log = logging.getLogger(__name__)

_CONTENTS = ".contents.json"  # lists a cached folder's files


def make_once(
    folder: Path, fill: Callable[[Path], None], is_made: Callable[[Path], bool] = Path.exists
) -> None:
    """Unless `folder` is made, have `fill` write to a hidden folder, which then takes its place."""
    if is_made(folder):
        return
    from filelock import FileLock

    partial = folder.with_name(f".{folder.name}.partial")
    with writing(folder), FileLock(folder.with_name(f".{folder.name}.lock")):
        if is_made(folder):
            return
        shutil.rmtree(partial, ignore_errors=True)  # left by a job that was killed
        try:
            partial.mkdir()
            fill(partial)
            if folder.exists():  # a file at a time, since other jobs may be reading it
                shutil.copytree(partial, folder, copy_function=shutil.move, dirs_exist_ok=True)
            else:
                partial.rename(folder)
        finally:
            shutil.rmtree(partial, ignore_errors=True)


def cached_folder(cache: Path, name: str, fill: Callable[[Path], None]) -> Path:
    """`cache/corpora/name`, filled again if a file is missing from it.

    If the cache can't be written, it is a temporary folder that lasts as long as the process.
    """

    def fill_and_list(folder: Path) -> None:
        fill(folder)
        files = [str(file.relative_to(folder)) for file in folder.rglob("*")]
        (folder / _CONTENTS).write_text(json.dumps(files), encoding="utf-8")

    try:
        make_once(folder := cache / "corpora" / name, fill_and_list, _is_whole)
    except DataError as error:
        if not isinstance(error.__cause__, OSError):
            raise
        make_once(folder := Path(_temporary_folder().name, name), fill_and_list, _is_whole)
        warn_unwritable(cache)
    return folder


@functools.cache  # once for each folder
def warn_unwritable(cache: Path) -> None:
    log.warning(
        "%s: the cache is read-only or full, so this run does without it. To spare later runs "
        "the same work, free some space or set cache=DIR.",
        cache,
    )


@functools.cache
def _temporary_folder() -> TemporaryDirectory[str]:
    return TemporaryDirectory(prefix="vtorch-")


def _is_whole(folder: Path) -> bool:
    try:
        files = json.loads((folder / _CONTENTS).read_bytes())
        return all((folder / file).exists() for file in files)
    except (OSError, ValueError):
        return False
