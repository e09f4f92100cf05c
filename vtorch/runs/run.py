"""Training, scoring and saving one voice."""

import hashlib
import json
import logging
import platform
import time
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vtorch.conversion.settings import ConversionSettings
from vtorch.corpus import Corpus, Pair
from vtorch.errors import DataError, raise_together
from vtorch.files.atomic import write_atomically
from vtorch.files.audio import read_audio, write_audio
from vtorch.runs.folder import CONFIG, METRICS, MODEL, SAMPLES, staged
from vtorch.settings import Settings

if TYPE_CHECKING:
    from vtorch import Converter, Workspace

logger = logging.getLogger(__name__)

SAMPLE_COUNT = 3
LIBRARIES = ("vtorch", "torch", "numpy", "pysptk", "pyworld")


@dataclass(frozen=True)
class Run:
    """All that decides a run's results. Planning one needs no torch."""

    settings: Settings
    train: Corpus
    test: Corpus
    corpus_digest: str  # of the corpus before it was split
    config: str  # YAML, kept in the folder as a record

    @property
    def digest(self) -> str:
        """Of the data, and of which sentences train and which are tested."""
        split = [[pair.name for pair in part.pairs] for part in (self.train, self.test)]
        return hashlib.sha256(json.dumps([self.corpus_digest, split]).encode()).hexdigest()

    def finished_in(self, folder: Path) -> dict[str, Any] | None:
        """The metrics, if `folder` holds a whole run of these settings on these data."""
        try:
            metrics = json.loads((folder / METRICS).read_bytes())
            held = metrics["settings"], metrics["corpus"]["digest"], metrics["versions"]["vtorch"]
        except (OSError, ValueError, KeyError, TypeError):
            return None
        wanted = json.loads(json.dumps(self.settings.values())), self.digest, version("vtorch")
        return metrics if held == wanted and (folder / MODEL).exists() else None

    def execute(self, folder: Path, workspace: "Workspace") -> dict[str, Any]:
        """Fill `folder`, which the caller has claimed, and return the metrics."""
        from vtorch import train
        from vtorch.sentences import unusable_files

        start, spent_before = time.perf_counter(), dict(workspace.seconds)
        # A bad held-out file must not come to light only after training.
        if problems := unusable_files(self.test, self.settings, workspace):
            raise_together(unusable_files(self.train, self.settings, workspace) + problems)
        converter = train(self.train, self.settings, workspace)
        metrics = self._score(converter, workspace)
        with staged(folder) as stage:
            converter.save(stage / MODEL)
            write_atomically(stage / CONFIG, self.config)
            saved = time.perf_counter()
            scored = {sentence["name"] for sentence in metrics["sentences"]}
            pairs = [pair for pair in self.test.pairs if pair.name in scored]
            _write_samples(converter, pairs[:SAMPLE_COUNT], stage / SAMPLES)
            end = time.perf_counter()
            seconds = {name: s - spent_before.get(name, 0) for name, s in workspace.seconds.items()}
            metrics["seconds"] = seconds | {"samples": end - saved, "total": end - start}
            metrics |= self._record() | {"device": str(workspace.device)}
            write_atomically(stage / METRICS, json.dumps(metrics, indent=1))
        return metrics

    def _score(self, converter: "Converter", workspace: "Workspace") -> dict[str, Any]:
        names = "mcd", "mcd_std", "mcd_unconverted", "mcd_unconverted_std", "recipe"
        if not self.test.pairs:
            return dict.fromkeys(names) | {"sentences": [], "left_out": dict(converter.left_out)}
        logger.info("Scoring %d held-out sentences", len(self.test.pairs))
        score = converter.score(self.test, workspace)
        figures = {name: getattr(score, name) for name in names}
        sentences = [asdict(sentence) for sentence in score.sentences]
        return figures | {"sentences": sentences, "left_out": converter.left_out | score.left_out}

    def _record(self) -> dict[str, Any]:
        versions = {name: version(name) for name in LIBRARIES}
        return {
            "settings": self.settings.values(),
            "corpus": {
                "name": self.train.name,
                "synthetic": self.train.synthetic,
                "source": self.train.source.name,
                "target": self.train.target.name,
                "train": len(self.train.pairs),
                "test": len(self.test.pairs),
                "digest": self.digest,
            },
            "versions": versions | {"python": platform.python_version()},
        }


def _write_samples(converter: "Converter", pairs: list[Pair], folder: Path) -> None:
    by_source = {pair.source: pair for pair in pairs}
    for source, conversion in converter.convert_all(list(by_source), ConversionSettings()):
        if isinstance(conversion, DataError):
            logger.warning("No sample: %s", conversion)
            continue
        pair = by_source[source]
        write_audio(folder / f"{pair.name}.converted.wav", conversion.audio)
        for role, recording in ("source", pair.source), ("target", pair.target):
            audio = read_audio(recording.audio, recording.channel)
            write_audio(folder / f"{pair.name}.{role}.wav", audio)
