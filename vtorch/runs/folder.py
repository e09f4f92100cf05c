"""A run's folder. One process writes it at a time, and `metrics.json` says that it is whole."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from vtorch.errors import DataError

MODEL, METRICS, CONFIG, SAMPLES = "model.safetensors", "metrics.json", "config.yaml", "samples"
FAILURE, LOG = "failure.txt", "train.log"  # only a sweep's jobs have these
_LOCK, _STAGE = ".lock", ".partial"


def run_files(folder: Path) -> list[Path]:
    """The files in `folder` that a new run would replace, `metrics.json` first."""
    files = [folder / name for name in (METRICS, MODEL, CONFIG, FAILURE)]
    for role in ("source", "converted", "target"):
        files += (folder / SAMPLES).rglob(f"*.{role}.wav")
    return [file for file in files if file.exists()]


@contextmanager
def claimed(folder: Path, wait: bool = False) -> Iterator[None]:
    """Keep other processes out of `folder`. If it is new and stays empty, it is removed again."""
    from filelock import FileLock, Timeout

    new = [place for place in (folder, *folder.parents) if not place.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / _LOCK, timeout=-1 if wait else 0):
            try:
                yield
            finally:
                (folder / _LOCK).unlink(missing_ok=True)
    except Timeout:
        raise DataError(f"{folder}: another run is writing there. Choose another out=.") from None
    finally:
        for place in new:
            with suppress(OSError):
                place.rmdir()


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """Yield a hidden folder to write a run in. It replaces the old run only if all goes well."""
    stage = folder / _STAGE
    shutil.rmtree(stage, ignore_errors=True)  # left by a process that was killed
    try:
        stage.mkdir()
        yield stage
        for old in run_files(folder):
            old.unlink()
        files = [file for file in stage.rglob("*") if file.is_file()]
        for file in sorted(files, key=lambda file: file.name == METRICS):
            place = folder / file.relative_to(stage)
            place.parent.mkdir(parents=True, exist_ok=True)
            file.replace(place)
    finally:
        shutil.rmtree(stage, ignore_errors=True)
