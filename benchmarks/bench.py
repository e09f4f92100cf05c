"""What every group is given: the data, a scratch folder, and ways to time things."""

import os
import shutil
import sysconfig
import tempfile
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

from benchmarks.data import Sentences, find_sentences, stage
from benchmarks.timing import Timing, time_call, time_process
from vtorch.runtime import resolve_device
from vtorch.settings.config import require

REPEATS = 5
PATIENCE_SECONDS = 20
_QUICK_SENTENCES = 6


class Bench:
    def __init__(
        self,
        data: Path,
        speakers: Sequence[str] | None,
        scratch: Path,
        device: str,
        quick: bool,
        ema: Sequence[str] | None = None,
    ) -> None:
        self.ema = ema  # a speaker's folder, and the layout of its EMA
        self.scratch, self.device, self.quick = scratch, resolve_device(device), quick
        self.speakers = speakers or sorted(p.name for p in data.glob("train/*") if p.is_dir())
        require(
            len(self.speakers) == 2,
            f"{data / 'train'} must hold two speakers' folders. Choose among more with --speakers.",
        )
        train, test, more = (
            find_sentences(data / part, self.speakers)[: _QUICK_SENTENCES if quick else None]
            for part in ("train", "test", "more")
        )
        require(bool(train and test), f"{data}: train/ or test/ has no pairs. See --help.")
        self._trainable = train + more
        self.train = self.sentences(len(train))
        self.test = stage(test, len(test), self.folder())

    def sentences(self, count: int) -> Sentences:
        """A training set of any size."""
        return stage(self._trainable, count, self.folder())

    def folder(self) -> Path:
        """A new, empty one."""
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def repeat(self, run: Callable[[], Timing]) -> Timing:
        """The median run. The first only warms up, unless it is too long to repeat."""
        runs = [run()]
        while len(runs) <= (0 if self.quick else REPEATS):
            if sum(each.seconds for each in runs) > PATIENCE_SECONDS:
                break
            runs.append(run())
        warm = sorted(runs[1:] or runs, key=lambda each: each.seconds)
        return warm[len(warm) // 2]

    def time(self, call: Callable[[], object]) -> Timing:
        return self.repeat(lambda: time_call(call, self.device))

    @cached_property
    def command(self) -> str:
        """The console command."""
        places = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
        found = shutil.which("vtorch", path=places)
        require(found is not None, "The vtorch command was not found. Run `pip install -e .`.")
        return str(found)

    def run(self, *words: object, cache: Path | None = None) -> Timing:
        """One of vtorch's processes, on the device. Without `cache`, it has a cold one."""
        env = {"VTORCH_CACHE": str(cache or self.folder())}
        return time_process([*words, f"device={self.device}"], self.scratch, env)

    def run_train(self, sentences: Sentences, out: Path, *settings: str) -> Timing:
        """With a cold cache and nothing held out."""
        corpus = f"corpus.source={sentences.source}", f"corpus.target={sentences.target}"
        words = "corpus=folders", *corpus, "corpus.test=0", f"out={out}", "overwrite=true"
        return self.run(self.command, "train", *words, *settings)

    def run_convert(self, model: Path, recordings: Path, out: Path) -> Timing:
        words = f"model={model}", f"input={recordings}", f"out={out}", "overwrite=true"
        return self.run(self.command, "convert", *words)
