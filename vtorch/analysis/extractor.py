"""The interface of whatever measures streams in waveforms."""

from dataclasses import dataclass

from torch import Tensor

from vtorch.analysis.waves import Waves


@dataclass(frozen=True)
class Extractor:
    """Its fields are its settings. They and its code are the key of its results in the cache."""

    def __call__(self, waves: Waves) -> dict[str, Tensor]:
        """Streams by name, each (N, ...) with a row for each of `waves.frames`."""
        raise NotImplementedError
