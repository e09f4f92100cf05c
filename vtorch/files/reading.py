"""What every reader shares: bounded reads, and errors that name the file."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from vtorch.errors import DataError

MAX_BYTES = 500_000_000  # of a file that is read whole, also once decompressed
MAX_VALUES = 50_000_000  # frames x columns: half an hour of 16 AG501 sensors at 250 Hz
MAX_COLUMNS = 2000
MAX_ARRAYS = 200_000


class Unreadable(DataError):
    """A cause and its remedy, from a parser that sees bytes and not the file's name."""


@contextmanager
def reading(path: Path | str) -> Iterator[None]:
    """Turn what goes wrong inside the block into a `DataError` that starts with `path`."""
    try:
        yield
    except Unreadable as error:
        raise DataError(f"{path}: {error}") from error
    except OSError as error:
        place = error.filename or path  # it may lie within a folder that is searched
        raise DataError(f"{place}: can't be read ({error.strerror}). Check the path.") from error
    except MemoryError as error:
        raise DataError(f"{path}: doesn't fit in memory. Split it into shorter files.") from error


def read_whole(path: Path, limit: int = MAX_BYTES) -> bytes:
    size = path.stat().st_size
    if size > limit:
        raise Unreadable(f"is {size / 1e6:,.0f} MB; the limit is {limit / 1e6:,.0f} MB. Split it.")
    return path.read_bytes()


def file_digest(path: Path) -> str:
    with reading(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def check_shape(frames: int, columns: int) -> None:
    if not (0 < columns <= MAX_COLUMNS and 0 <= frames * columns <= MAX_VALUES):
        raise Unreadable(
            f"has {frames:,} frames of {columns:,} columns; the limits are {MAX_COLUMNS:,} columns "
            f"and {MAX_VALUES:,} values. Keep one frame to a row, and split long recordings."
        )


class Quota:
    """How much more one MATLAB file may unpack to."""

    def __init__(self) -> None:
        self.bytes_left, self.arrays_left = MAX_BYTES, MAX_ARRAYS

    def take_bytes(self, size: int) -> None:
        self.bytes_left -= size
        if self.bytes_left < 0:
            raise Unreadable(f"unpacks to over {MAX_BYTES / 1e6:.0f} MB, the limit. Split it.")

    def take_array(self) -> None:
        self.arrays_left -= 1
        if self.arrays_left < 0:
            raise Unreadable(f"holds over {MAX_ARRAYS:,} arrays. Save one recording to a file.")
