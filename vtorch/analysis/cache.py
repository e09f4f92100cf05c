"""Arrays on disk, under a key that holds all that they depend on. Importing it loads no torch."""

import hashlib
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import safetensors.numpy

from vtorch.corpus.staging import warn_unwritable
from vtorch.errors import DataError
from vtorch.files.atomic import write_atomically

if TYPE_CHECKING:
    from vtorch.analysis.streams import Streams

Arrays = dict[str, np.ndarray]
_LENGTHS = "/lengths"


@dataclass(frozen=True)
class FeatureCache:
    """Safe for many processes and threads at once. If it can't be written, nothing is kept.

    An entry is a CRC-32 and then a safetensors file, which is several times quicker than `.npz`.
    """

    root: Path

    @property
    def folder(self) -> Path:
        return self.root / "features"

    def read(self, key: str) -> Arrays | None:
        """None if the entry is absent or damaged."""
        try:
            content = (self.folder / f"{key}.bin").read_bytes()
        except OSError:
            return None
        checksum, body = content[:4], content[4:]
        if not body or checksum != zlib.crc32(body).to_bytes(4):
            return None
        return dict(sorted(safetensors.numpy.load(body).items()))

    def write(self, key: str, arrays: Arrays) -> None:
        body = safetensors.numpy.save({k: np.asarray(v, order="C") for k, v in arrays.items()})
        try:
            write_atomically(self.folder / f"{key}.bin", zlib.crc32(body).to_bytes(4) + body)
        except DataError:
            warn_unwritable(self.root)

    @contextmanager
    def locked(self, key: str) -> Iterator[None]:
        """Waits for others who hold `key`. That only saves work, since entries appear whole."""
        from filelock import FileLock

        with ExitStack() as stack:
            with suppress(OSError, NotImplementedError):  # read-only, or without locks
                self.folder.mkdir(parents=True, exist_ok=True)
                stack.enter_context(FileLock(self.folder / f"{key}.lock"))
            yield
        with suppress(OSError):
            (self.folder / f"{key}.lock").unlink()

    def fetch(self, key: str, compute: Callable[[], "Streams"]) -> "Streams":
        """The entry, on the CPU; or else what `compute` gives, which is then kept."""
        import torch

        from vtorch.analysis.streams import Streams

        if not (arrays := self.read(key)):
            with self.locked(key):
                if not (arrays := self.read(key)):
                    found = compute()
                    arrays = {name: each.cpu().numpy() for name, each in found.items()}
                    self.write(key, arrays | {_LENGTHS: np.array(found.lengths, int)})
                    return found
        lengths = tuple(arrays.pop(_LENGTHS).tolist())
        return Streams({name: torch.from_numpy(each) for name, each in arrays.items()}, lengths)


def key_for(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:32]
