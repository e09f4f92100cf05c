"""Streams on disk, under a key that holds all that they depend on."""

import hashlib
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from vtorch.analysis.streams import Streams
from vtorch.errors import DataError
from vtorch.files.atomic import atomic_path


@dataclass(frozen=True)
class FeatureCache:
    """Safe for many processes at once: each entry is computed by one, and appears whole."""

    folder: Path

    @property
    def root(self) -> Path:
        return self.folder.parent

    def fetch(self, key: str, compute: Callable[[], Streams]) -> Streams:
        """The entry, on the CPU; or, if it is absent or damaged, what `compute` gives."""
        path = self.folder / f"{key}.npz"
        if found := _read(path):
            return found
        from filelock import FileLock

        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with FileLock(self.folder / f"{key[:2]}.lock"):  # few, since locks are never removed
                if not (found := _read(path)):
                    _write(path, found := compute())
        except OSError as error:
            raise DataError(
                f"{self.folder}: the cache can't be written ({error.strerror}). "
                "Free some space or set cache=DIR."
            ) from error
        return found


def key_for(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:32]


def _read(path: Path) -> Streams | None:
    try:
        with path.open("rb") as file, np.load(file) as archive:  # checks each array's checksum
            tensors = {name: torch.from_numpy(array) for name, array in archive.items()}
        lengths = tuple(tensors.pop("arr_0").tolist())
    except (OSError, KeyError, ValueError, EOFError, RuntimeError, zipfile.BadZipFile):
        return None
    return Streams(tensors, lengths)


def _write(path: Path, streams: Streams) -> None:
    arrays = {name: each.cpu().numpy() for name, each in streams.items()}
    with atomic_path(path) as partial, partial.open("wb") as file:
        np.savez(file, streams.lengths, **arrays)  # type: ignore[arg-type]
