"""Arrays on disk, keyed by the content of their recording and the settings that made them."""

import hashlib
import zipfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np

from vtorch.errors import DataError
from vtorch.files.atomic import atomic_path

VERSION = 4  # raise it when a change alters what an analysis returns

Arrays = dict[str, np.ndarray]
T = TypeVar("T")


def entry_key(*parts: object) -> str:
    return hashlib.sha256(repr((VERSION, parts)).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class FeatureCache:
    """Safe for many processes at once: each entry is computed by one, and appears whole."""

    folder: Path

    def fetch(
        self,
        kind: object,
        wanted: Mapping[str, T],
        compute: Callable[[list[T]], Sequence[Arrays | DataError]],
    ) -> dict[str, Arrays | DataError]:
        """The entry of each key. What is absent or damaged is computed, in one call.

        Jobs that lack entries of one `kind` take turns, so that none repeats another's work.
        """
        found = self._read(list(wanted))
        if len(found) == len(wanted):
            return found
        from filelock import FileLock

        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with FileLock(self.folder / f"{entry_key(kind)}.lock"):
                found |= self._read([key for key in wanted if key not in found])
                missing = [key for key in wanted if key not in found]
                computed = compute([wanted[key] for key in missing]) if missing else []
                for key, entry in zip(missing, computed, strict=True):
                    found[key] = entry
                    if not isinstance(entry, DataError):
                        self._write(key, entry)
        except OSError as error:
            raise DataError(
                f"{self.folder}: the cache can't be written ({error.strerror}). "
                "Free some space or set cache=DIR."
            ) from error
        return found

    def _read(self, keys: list[str]) -> dict[str, Arrays | DataError]:
        found: dict[str, Arrays | DataError] = {}
        for key in keys:
            try:
                with (self.folder / f"{key}.npz").open("rb") as file, np.load(file) as archive:
                    found[key] = dict(archive)  # checks each array's checksum
            except (OSError, ValueError, EOFError, RuntimeError, zipfile.BadZipFile):
                continue
        return found

    def _write(self, key: str, arrays: Arrays) -> None:
        with atomic_path(self.folder / f"{key}.npz") as partial, partial.open("wb") as file:
            np.savez(file, **arrays)  # type: ignore[arg-type]
