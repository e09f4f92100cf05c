"""Where work is done, and what is kept of it for the next piece of work."""

import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import torch

from vtorch.analysis.analyser import Analyser
from vtorch.analysis.batched import analyse_each
from vtorch.analysis.cache import Arrays, FeatureCache, key_for
from vtorch.analysis.grid import Grid
from vtorch.analysis.streams import Streams
from vtorch.analysis.waveform import on_tape
from vtorch.analysis.waves import Waves
from vtorch.corpus import Recording
from vtorch.corpus.takes import read_sentence
from vtorch.errors import DataError, attempt, raise_together
from vtorch.files.audio import Audio
from vtorch.files.places import cache_folder
from vtorch.files.reading import file_digest
from vtorch.runtime import batch_seconds, full_precision, resolve_device
from vtorch.settings.code import code_digest

_REMEMBERED = 4  # results of each kind
_MOST_REMEMBERED_RECORDINGS = 1000


class Workspace:
    """A device and a feature cache. `seconds` holds the time spent in each stage so far.

    Threads may share `timing`, `waves` and `cache`.
    """

    def __init__(self, device: str | torch.device = "auto", cache: Path | str | None = None):
        self.device = resolve_device(device)
        self.cache = FeatureCache(cache_folder(cache))
        self.seconds: dict[str, float] = defaultdict(float)
        self._memory: dict[str, dict[Hashable, Any]] = defaultdict(dict)
        self._adding_time = Lock()

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        if self.device.type == "cuda":
            torch.cuda.synchronize(self.device)
        with self._adding_time:
            self.seconds[stage] += time.perf_counter() - start

    def remembered[T](self, kind: str, key: Hashable, compute: Callable[[], T]) -> T:
        """What `compute` gives, unless `key` is among the last few of its `kind`."""
        kept = self._memory[kind]
        kept[key] = kept.pop(key) if key in kept else compute()
        if len(kept) > _REMEMBERED:
            del kept[next(iter(kept))]
        return kept[key]

    @full_precision()
    def analysed(self, recordings: Sequence[Recording], analyser: Analyser) -> tuple[Streams, str]:
        """The recordings' streams, and a key that stands for them. Bad files are refused together.

        Each recording has its own entry in the cache. Rounding depends on the device and its
        threads, so both are in the key, and a result doesn't depend on who filled the cache.
        """
        machine = self.device.type, batch_seconds(self.device), torch.get_num_threads()
        extractors = [type(each) for each in (analyser, *vars(analyser).values()) if callable(each)]
        method = key_for(analyser, machine, code_digest(analyse_each, *extractors))
        keys = [key_for(method, attempt(file_digest, r.audio), r.channel) for r in recordings]
        key, by_key = key_for(keys), defaultdict(list)
        for own, recording in zip(keys, recordings, strict=True):
            by_key[own].append(recording)

        def fetch() -> Streams:
            entries = self._entries(by_key, analyser, key)
            each = [entries[own] for own in keys]
            joined = {name: np.concatenate([own[name] for own in each]) for name in sorted(each[0])}
            tensors = {name: torch.from_numpy(values) for name, values in joined.items()}
            return Streams(tensors, tuple(len(own["cut_off"]) for own in each)).to(self.device)

        if len(recordings) > _MOST_REMEMBERED_RECORDINGS:
            return fetch(), key
        return self.remembered("streams", key, fetch), key

    def waves(self, recordings: Sequence[Recording], grid: Grid) -> Waves:
        return on_tape([read_sentence(each) for each in recordings], grid, self.device)

    def _entries(
        self, recordings: dict[str, list[Recording]], analyser: Analyser, lock: str
    ) -> dict[str, Arrays]:
        """By key. Those that the cache lacks are analysed together, and added to it."""
        found = {key: entry for key in recordings if (entry := self.cache.read(key))}
        if len(found) == len(recordings):
            return found
        with self.cache.locked(lock):  # a sweep's jobs ask for the same recordings at once
            found |= {k: entry for k in recordings.keys() - found if (entry := self.cache.read(k))}
            missing = [key for key in recordings if key not in found]
            problems: list[Any] = []

            def readable() -> Iterator[Audio]:
                for key in missing:
                    if isinstance(audio := attempt(read_sentence, recordings[key][0]), DataError):
                        # Files with the same bytes share a key, and each is to be named.
                        problems.extend(attempt(read_sentence, each) for each in recordings[key])
                    elif not problems:
                        yield audio

            for index, entry in enumerate(analyse_each(readable(), analyser, self.device)):
                self.cache.write(missing[index], entry)
                found[missing[index]] = entry
        raise_together(problems)
        return found
