"""Where work is done, and what is kept of it for the next piece of work."""

import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import torch

from vtorch.analysis.analyser import Analyser
from vtorch.analysis.cache import FeatureCache, key_for
from vtorch.analysis.grid import Grid
from vtorch.analysis.streams import Streams
from vtorch.analysis.waveform import on_tape
from vtorch.analysis.waves import Waves
from vtorch.batch import in_batches
from vtorch.corpus import Recording
from vtorch.corpus.takes import LONGEST_SENTENCE_SECONDS
from vtorch.errors import DataError, attempt, raise_together
from vtorch.files.audio import Audio, TooLong, read_audio
from vtorch.files.places import cache_folder
from vtorch.files.reading import file_digest
from vtorch.runtime import batch_seconds, full_precision, read_ahead, resolve_device
from vtorch.settings.code import code_digest

T = TypeVar("T")

_REMEMBERED = 4  # results of each kind
_MOST_REMEMBERED_RECORDINGS = 1000


class Workspace:
    """A device and a feature cache. `seconds` holds the time spent in each stage so far."""

    def __init__(self, device: str | torch.device = "auto", cache: Path | str | None = None):
        self.device = resolve_device(device)
        self.cache = FeatureCache(cache_folder(cache) / "features")
        self.seconds: dict[str, float] = defaultdict(float)
        self._memory: dict[str, dict[Hashable, Any]] = defaultdict(dict)

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        if self.device.type == "cuda":
            torch.cuda.synchronize(self.device)
        self.seconds[stage] += time.perf_counter() - start

    def remembered(self, kind: str, key: Hashable, compute: Callable[[], T]) -> T:
        """What `compute` gives, unless `key` is among the last few of its `kind`."""
        kept = self._memory[kind]
        kept[key] = kept.pop(key) if key in kept else compute()
        if len(kept) > _REMEMBERED:
            del kept[next(iter(kept))]
        return kept[key]

    @full_precision()
    def analysed(self, recordings: Sequence[Recording], analyser: Analyser) -> tuple[Streams, str]:
        """The recordings' streams, and a key that stands for them. Bad files are refused together.

        Rounding depends on the device, its threads and a recording's neighbours. All are in the
        key, so that a result doesn't depend on who filled the cache.
        """
        contents = [(attempt(file_digest, each.audio), each.channel) for each in recordings]
        machine = self.device.type, batch_seconds(self.device), torch.get_num_threads()
        key = key_for(analyser, contents, machine, code_digest())

        def fetch() -> Streams:
            found = self.cache.fetch(key, lambda: self._analyse(recordings, analyser))
            return found.to(self.device)

        if len(recordings) > _MOST_REMEMBERED_RECORDINGS:
            return fetch(), key
        return self.remembered("streams", key, fetch), key

    def waves(self, recordings: Sequence[Recording], grid: Grid) -> Waves:
        return on_tape([_read_sentence(each) for each in recordings], grid, self.device)

    def _analyse(self, recordings: Sequence[Recording], analyser: Analyser) -> Streams:
        problems, parts = [], []

        def readable() -> Iterator[Audio]:
            for recording in recordings:
                try:
                    yield _read_sentence(recording)
                except DataError as error:
                    problems.append(error)

        limit = batch_seconds(self.device)
        for batch in read_ahead(in_batches(readable(), lambda audio: audio.seconds, limit)):
            if not problems:
                waves = on_tape(batch, analyser.grid, self.device)
                cut_off = torch.tensor([audio.cut_off for audio in batch], device=self.device)
                found = analyser(waves) | {"cut_off": cut_off[waves.frames.owner]}
                parts.append(Streams(found, waves.frames.lengths))
        raise_together(problems)
        return Streams.joined(parts)


def _read_sentence(recording: Recording) -> Audio:
    try:
        return read_audio(
            recording.audio, recording.channel, longest_seconds=LONGEST_SENTENCE_SECONDS
        )
    except TooLong as error:
        error.remedy = "Cut both speakers' recordings into sentences."
        raise
