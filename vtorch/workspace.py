"""Analysed recordings, shared by everything that runs in one process."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch

from vtorch.analysis.acoustics import Analyser, Utterance
from vtorch.analysis.bandwidth import bandwidth
from vtorch.analysis.cache import Arrays, FeatureCache, entry_key
from vtorch.analysis.ema import read_on_grid
from vtorch.analysis.f0 import RANGE_RECORDINGS, range_of, survey_f0, warn_if_crowded
from vtorch.analysis.grid import Grid
from vtorch.batch import runs
from vtorch.corpus import Recording
from vtorch.errors import DataError, attempt, raise_together
from vtorch.files.audio import Audio, declared_seconds, probe_audio, read_audio
from vtorch.files.ema import EmaLayout
from vtorch.files.places import cache_folder
from vtorch.files.reading import file_digest
from vtorch.runtime import resolve_device
from vtorch.settings import F0Range

LONGEST_SENTENCE_SECONDS = 60  # aligning two of these exactly takes up to 1.2 GB
_BATCH_MILLISECONDS = 200_000  # of audio analysed at once
_REMEMBERED_ENTRIES = 5000


class Workspace:
    """A device and a feature cache. `seconds` holds the time spent in each stage so far."""

    def __init__(self, device: str | torch.device = "auto", cache: Path | str | None = None):
        self.device = resolve_device(device)
        self.cache = FeatureCache(cache_folder(cache) / "features")
        self.seconds: dict[str, float] = defaultdict(float)
        self._remembered: dict[str, Arrays] = {}

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        if self.device.type == "cuda":
            torch.cuda.synchronize(self.device)
        self.seconds[stage] += time.perf_counter() - start

    def f0_range(
        self, speaker: str, recordings: Sequence[Recording], given: F0Range | None
    ) -> F0Range:
        """The `given` one, or else one found from a few recordings spread over the session."""

        def survey(audio: list[Audio]) -> list[Arrays]:
            return [{"f0": survey_f0(each)} for each in audio]

        chosen = _few(recordings)
        surveys = self._of_audio("F0 survey", chosen, survey)
        voiced = [found["f0"] for found in surveys if not isinstance(found, DataError)]
        f0 = np.concatenate([np.zeros(0), *voiced])
        limits = given or range_of(f0)
        if limits is None:
            raise_together([found for found in surveys if isinstance(found, DataError)])
            raise DataError(
                f"{speaker}: no voiced speech was found in recordings such as {chosen[0].audio}. "
                "Check that they hold speech that isn't whispered, on the channel that is read."
            )
        warn_if_crowded(speaker, f0, limits)
        return limits

    def bandwidth(self, recordings: Sequence[Recording], analyser: Analyser) -> float:
        """Hz: the median over a few of a speaker's recordings, which must be readable."""
        rate = analyser.grid.rate

        def measure(audio: list[Audio]) -> list[Arrays]:
            waves = (analyser.wave(each, self.device) for each in audio)
            return [{"hertz": np.array(bandwidth(wave, rate))} for wave in waves]

        found = self._of_audio(("bandwidth", rate), _few(recordings), measure)
        return float(np.median([each["hertz"] for each in found if isinstance(each, dict)]))

    def utterances(
        self, recordings: Sequence[Recording], analyser: Analyser
    ) -> list[Utterance | DataError]:
        """Each recording's analysis, or what is wrong with it."""

        def analyse(audio: list[Audio]) -> list[Arrays]:
            waves = [analyser.wave(each, self.device) for each in audio]
            return [
                {name: value.cpu().numpy() for name, value in vars(found).items() if name != "ema"}
                for found in analyser(waves)
            ]

        return [
            found
            if isinstance(found, DataError)
            else Utterance(**{k: torch.as_tensor(v, device=self.device) for k, v in found.items()})
            for found in self._of_audio(analyser, recordings, analyse)
        ]

    def articulation(
        self, paths: Sequence[Path], layout: EmaLayout, grid: Grid
    ) -> list[Arrays | DataError]:
        """Each EMA file's `sensors` and `positions` on the grid, or what is wrong with it."""

        def read(missing: list[Path]) -> list[Arrays | DataError]:
            return [attempt(read_on_grid, path, layout, grid) for path in missing]

        kind = (layout, grid.frame_seconds)
        keys = [attempt(lambda path: entry_key(kind, file_digest(path)), path) for path in paths]
        return self._fetch(kind, keys, paths, read)

    def _of_audio(
        self,
        kind: object,
        recordings: Sequence[Recording],
        compute: Callable[[list[Audio]], list[Arrays]],
    ) -> list[Arrays | DataError]:
        def key_of(recording: Recording) -> str:
            return entry_key(kind, recording.channel, file_digest(recording.audio))

        def read_and_compute(missing: list[Recording]) -> list[Arrays | DataError]:
            sizes = [round(1000 * declared_seconds(recording.audio)) for recording in missing]
            found: list[Arrays | DataError] = []
            for run in runs(sizes, _BATCH_MILLISECONDS):
                audio = [attempt(read_sentence, recording) for recording in missing[run]]
                readable = [each for each in audio if isinstance(each, Audio)]
                results = iter(compute(readable) if readable else [])
                found += [each if isinstance(each, DataError) else next(results) for each in audio]
            return found

        keys = [attempt(key_of, recording) for recording in recordings]
        return self._fetch(kind, keys, recordings, read_and_compute)

    def _fetch(
        self, kind: object, keys: Sequence[str | DataError], items: Sequence, compute: Callable
    ) -> list[Arrays | DataError]:
        if len(self._remembered) > _REMEMBERED_ENTRIES:
            self._remembered.clear()
        wanted = {
            key: item
            for key, item in zip(keys, items, strict=True)
            if isinstance(key, str) and key not in self._remembered
        }
        found = self.cache.fetch(kind, wanted, compute)
        self._remembered |= {key: each for key, each in found.items() if isinstance(each, dict)}

        def result(key: str | DataError, item: object) -> Arrays | DataError:
            if isinstance(key, DataError):
                return key
            if key in self._remembered:
                return self._remembered[key]
            # Equal files share a key, but each one's error must have its own name.
            return found[key] if wanted[key] is item else compute([item])[0]

        return list(map(result, keys, items))


def _few(recordings: Sequence[Recording]) -> Sequence[Recording]:
    return recordings[:: max(1, len(recordings) // RANGE_RECORDINGS)]


def read_sentence(recording: Recording) -> Audio:
    """Refusing, by its header, what is too long to align."""
    seconds = probe_audio(recording.audio).seconds
    if seconds > LONGEST_SENTENCE_SECONDS:
        raise DataError(
            f"{recording.audio}: lasts {seconds:.0f} s, and a sentence to align may last "
            f"{LONGEST_SENTENCE_SECONDS} s. Cut both speakers' recordings into sentences."
        )
    return read_audio(recording.audio, recording.channel)
