"""One run: training a voice, scoring it, converting samples and storing all that."""

import json
import logging
import platform
import tempfile
import time
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import vtorch
from vtorch.conversion.result import Conversion
from vtorch.corpus import Corpus, Recording
from vtorch.encoder.fetching import weights_digest
from vtorch.errors import DataError, TrainingError, attempt
from vtorch.evaluate import Score
from vtorch.evaluate.phones import COLUMNS, by_phone
from vtorch.evaluate.score import FIGURES
from vtorch.files.atomic import write_atomically
from vtorch.files.audio import read_audio, write_audio
from vtorch.files.ema import read_ema
from vtorch.files.labels import find_labels
from vtorch.files.reading import file_digest
from vtorch.files.tables import write_csv
from vtorch.judges.scores import SOURCE, TARGET
from vtorch.judges.settings import JudgeSettings
from vtorch.rendering.settings import ConversionSettings
from vtorch.reports.figures import prediction_picture
from vtorch.results.store import (
    CONFIG,
    FAILURE,
    FINISHED,
    METRICS,
    MODEL,
    PENDING,
    PHONES,
    QUEUED,
    SAMPLES,
    Store,
    key_of,
    read_json,
)
from vtorch.settings import Settings, parts
from vtorch.settings.code import LIBRARIES, code_digest
from vtorch.settings.config import require
from vtorch.tasks import task_of

if TYPE_CHECKING:
    from vtorch import Converter, Workspace

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Split:
    train: Corpus
    test: Corpus
    digest: str  # of the data, of which sentences train and which are tested, and of their labels

    @classmethod
    def each(cls, corpus: Corpus, folds: int | None = None) -> list["Split"]:
        """One for each fold, or else the corpus's own split alone."""
        data, splits = corpus.digest(), []
        for train, test in corpus.folds(folds) if folds else [corpus.split()]:
            names = [[pair.name for pair in part.pairs] for part in (train, test)]
            files = find_labels([pair.target.audio for pair in test.pairs])
            labels = [file and attempt(file_digest, file) for file in files]
            splits.append(cls(train, test, key_of(data, names, labels)))
        return splits


def code_of(settings: Settings) -> dict[str, str]:
    """A digest of vtorch's code, and one for each part of a user's that `settings` choose."""
    own = {name: parts.registered_among([name]) for name in settings.parts.values()}
    return {"vtorch": code_digest()} | {n: code_digest(*kind) for n, kind in own.items() if kind}


@dataclass(frozen=True)
class Run:
    """All that decides a result. It holds plain values, so it can reach a worker before plugins."""

    values: dict[str, Any]
    split: Split
    code: dict[str, str]
    folder: Path
    config: str | None  # YAML, kept as a record. None in a study, whose runs share `folder`
    samples: int = 3  # test sentences to convert
    init: Path | None = None  # the model file to go on from
    tier: str | None = None  # of the TextGrids, to score by phone
    judging: JudgeSettings = JudgeSettings()  # noqa: RUF009 (it is frozen)

    def __post_init__(self) -> None:
        require(
            not self.judging_key
            or (task_of(self.settings).makes_speech and bool(self.split.test.pairs)),
            "judges= needs a task that makes speech, and held-out sentences (corpus.test).",
        )

    @property
    def settings(self) -> Settings:
        return Settings.from_values(self.values)

    @cached_property
    def key(self) -> str:
        start = self.init and file_digest(self.init)
        return key_of(self.values, self.split.digest, self.code, start, self.tier, self.weights)

    @cached_property
    def weights(self) -> str | None:
        """Stands for a pretrained encoder's, which can change under the same name."""
        settings = self.settings
        fetches = settings.uses_encoder and not self.init
        return weights_digest(str(settings.encoder.name)) if fetches else None

    @cached_property
    def judging_key(self) -> str | None:
        """Apart from `key`, so that other judges don't need the model to be trained again.

        It fetches the judges' models as the run is planned, since workers may have no network.
        """
        return key_of(self._texts, self.judging.digest()) if self.judging.judges else None

    @cached_property
    def _texts(self) -> dict[str, str]:
        return self.judging.texts_of([pair.name for pair in self.split.test.pairs])

    @property
    def store(self) -> Store:
        return Store(self.folder, "" if self.config else self.key)

    def status(self) -> str:
        """FINISHED, PENDING, or what went wrong."""
        if isinstance(result := self.store.read(), str):
            return result
        whole = not self.config or self.store.path(MODEL).exists()
        judged = self.judging_key in (None, result.metrics.get("judged", {}).get("key"))
        return FINISHED if whole and judged and result.metrics["key"] == self.key else PENDING

    def execute(self, workspace: "Workspace", converter: "Converter | None" = None) -> "Converter":
        """Fill the store, which the caller has claimed. A `converter` saves training one."""
        if code_of(self.settings) != self.code:
            raise TrainingError(
                "The code here is not that with which the run was planned. Give every machine "
                "the same vtorch, libraries and plugins, and start the command again."
            )
        if self._lacks_only_judging():
            converter = vtorch.Converter.load(self.store.path(MODEL), workspace.device)
        else:
            converter = self._train_and_score(workspace, converter)
        if self.judging.judges and not self.store.path(FAILURE).exists():
            self.store.queue(self.code)  # so that a failure from here on is recorded
            metrics = read_json(self.store.path(METRICS))
            metrics["judged"] = self._judge(converter, workspace)
            write_atomically(self.store.path(METRICS), json.dumps(metrics, indent=1))
            self.store.path(QUEUED).unlink()
        return converter

    def _lacks_only_judging(self) -> bool:
        old = attempt(read_json, self.store.path(METRICS))
        if not (self.judging.judges and self.store.path(MODEL).exists() and isinstance(old, dict)):
            return False
        same_model = old.get("key") == self.key and not old["unscored"]
        return same_model and old.get("judged", {}).get("key") != self.judging_key

    def _judge(self, converter: "Converter", workspace: "Workspace") -> dict[str, Any]:
        """Convert every test sentence to audio, as `vtorch convert` would, and judge that."""
        from vtorch.judges.judging import judge_files

        pairs, outputs = self.split.test.pairs, {}
        sides: dict[str, Any] = {
            TARGET: {p.name: p.target for p in pairs},
            SOURCE: {p.name: p.source for p in pairs},
        }
        conversions = converter.convert_all([pair.source for pair in pairs], self._options)
        with tempfile.TemporaryDirectory() as folder:
            for pair, (_, conversion) in zip(pairs, conversions, strict=True):
                if not isinstance(conversion, DataError):
                    conversion.save(file := Path(folder, f"{pair.name}.wav"))
                    outputs[pair.name] = Recording(pair.name, file)
            voice, groups = [p.target for p in pairs], {p.name: p.group for p in pairs}
            found = judge_files(
                {"the run": outputs} | sides, voice, groups, self._texts, self.judging, workspace
            )
        notes = [note.replace(f"{folder}/", "") for note in found.notes]
        if self.split.test.alone and task_of(self.settings).reads_audio:
            notes.append("The corpus has no source, so the target's own speech was converted.")
        files = [each._asdict() for each in found.files]
        return {"key": self.judging_key, "files": files, "notes": notes}

    @property
    def _options(self) -> ConversionSettings:
        settings = self.settings
        return ConversionSettings(generation=settings.generation, synthesis=settings.synthesis)

    def _train_and_score(
        self, workspace: "Workspace", converter: "Converter | None"
    ) -> "Converter":
        start, spent = time.perf_counter(), dict(workspace.seconds)
        converter = converter or vtorch.train(self.split.train, self.settings, workspace, self.init)
        metrics = self._record(converter)
        metrics["device"] = str(workspace.device)
        fault = None
        with self.store.staged() as stage:
            if self.config:
                converter.save(stage.path(MODEL))
                write_atomically(stage.path(CONFIG), self.config)
            self.split.train.save_cuts(stage.folder)
            # From here on, no error may cost the model.
            try:
                self._score(converter, workspace, metrics, stage)
            except Exception as error:
                metrics["unscored"] = f"scoring failed. {error}"
                stage.record_failure(error)
                fault = None if isinstance(error, DataError) else error
            scored = time.perf_counter()
            try:
                names = [sentence["name"] for sentence in metrics["sentences"]]
                metrics["sample"] = self._sample(converter, names[: self.samples], stage.folder)
            except Exception as error:
                metrics["notes"].append(f"Samples are missing. {error}")
            end = time.perf_counter()
            seconds = {name: s - spent.get(name, 0) for name, s in workspace.seconds.items()}
            metrics["seconds"] = seconds | {"samples": end - scored, "total": end - start}
            write_atomically(stage.path(METRICS), json.dumps(metrics, indent=1, default=str))
        if fault:  # of the code, and not of the data
            logger.error("Scoring failed. What was trained is kept in %s.", self.folder)
            raise fault
        return converter

    def _record(self, converter: "Converter") -> dict[str, Any]:
        """The metrics of a run that has no score yet."""
        train, versions = self.split.train, {name: version(name) for name in LIBRARIES}
        measure = converter.voice.task.measure
        return (
            dict.fromkeys([*FIGURES, measure.figure, measure.beside, measure.baseline, "recipe"])
            | {
                "unscored": "no sentences were held out",
                "sentences": [],
                "left_out": dict(converter.left_out),
                "left_out_of_test": {},
                "notes": list(converter.notes),
                "sample": {},
                "settings": self.values,
                "settings_in_use": task_of(self.settings).settings_in_use(),
                "init": self.init,
                "speech_seconds": converter.voice.record.speech_seconds,
                "uses_ema": self.settings.uses_ema,
                "feature": (parts.named("feature", self.settings.feature).__doc__ or "").strip(),
                "corpus": {
                    "name": train.name,
                    "synthetic": train.synthetic,
                    "source": train.source.name,
                    "target": train.target.name,
                    "train": len(train.pairs),
                    "test": len(self.split.test.pairs),
                    "digest": self.split.digest,
                    "notes": list(train.notes),
                    "sensors": {
                        speaker.name: speaker.layout.sensors if speaker.layout else ()
                        for speaker in (train.source, train.target)
                    },
                    "examples": {  # enough of a path to tell whose recordings these are
                        speaker.name: "/".join(speaker.recordings[0].audio.parts[-3:])
                        for speaker in (train.source, train.target)
                    },
                },
                "date": time.strftime("%Y-%m-%d"),
                "versions": versions | {"python": platform.python_version()},
                "code": self.code,
                "key": self.key,
            }
        )

    def _test(self, converter: "Converter") -> Corpus:
        """Training may have found that the speakers' sentences are not parallel."""
        test = self.split.test
        return test.target_alone() if converter.voice.record.alone and not test.alone else test

    def _score(
        self, converter: "Converter", workspace: "Workspace", metrics: dict[str, Any], stage: Store
    ) -> None:
        if not (test := self._test(converter)).pairs:
            return
        logger.info("Scoring %d held-out sentences", len(test.pairs))
        score = converter.score(test, workspace, self.settings.generation, self.tier)
        metrics |= score.values() | {
            "recipe": score.recipe,
            "unscored": None,
            "sentences": [asdict(sentence) for sentence in score.sentences],
            "left_out_of_test": score.left_out,
            "notes": [*metrics["notes"], *score.notes],
        }
        if self.config and isinstance(score, Score) and (phones := by_phone(score)):
            write_csv(stage.path(PHONES), COLUMNS, [phone.row() for phone in phones])

    def _sample(self, converter: "Converter", names: list[str], folder: Path) -> dict[str, str]:
        """Convert the test sentences `names`, and return the first one's name and files."""
        pairs = {pair.source: pair for pair in self._test(converter).pairs if pair.name in names}
        options, samples, many = self._options, {}, converter.voice.record.speakers
        for source, conversion in converter.convert_all(list(pairs), options):
            if many:  # in their own coordinates, to be plotted with their own tracks
                [(_, conversion)] = converter.convert_all(
                    [source], replace(options, speaker=source.speaker)
                )
            if isinstance(conversion, DataError):
                raise conversion
            pair = pairs[source]
            sample = samples[pair.name] = {"name": pair.name}
            # A study's runs share their copies of the recordings.
            owners = self.key, key_of(self.split.digest, pair.name)
            own, shared = (f"{SAMPLES}/{pair.name if self.config else each}" for each in owners)
            for role in ["target"] if pair.source == pair.target else ["source", "target"]:
                recording, sample[role] = getattr(pair, role), f"{shared}.{role}.wav"
                write_audio(folder / sample[role], read_audio(recording.audio, recording.channel))
            if not conversion.tracks:
                sample["converted"] = f"{own}.converted.wav"
                conversion.save(folder / sample["converted"])
                continue
            suffix = converter.voice.task.suffix
            conversion.save_tracks(folder / f"{own}{suffix}", conversion.sd is not None)
            if conversion.ema:
                sample["plot"] = f"{own}.tracks.png"
                write_atomically(folder / sample["plot"], self._plot(conversion, pair.target))
        return samples[names[0]] if names else {}

    def _plot(self, conversion: Conversion, recording: Recording) -> bytes:
        corpus = self.split.test
        layout = next(s.layout for s in corpus.speakers if s.name == recording.speaker)
        assert recording.ema and layout
        title = recording.name + (" (synthetic)" if corpus.synthetic else "")
        return prediction_picture(conversion, read_ema(recording.ema, layout), title)
