"""From a config to a checked run, before torch is loaded or anything is queued."""

import logging
import secrets
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from vtorch.cli.compose import Machine, take
from vtorch.corpus import Corpus, CorpusSettings, load_corpus
from vtorch.errors import DataError, SettingsError
from vtorch.files.ema import EmaLayout
from vtorch.runs import Run
from vtorch.settings import Settings

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Data:
    corpus: CorpusSettings
    ema: EmaLayout
    target_ema: EmaLayout | None = None

    def load(self, machine: Machine) -> Corpus:
        corpus = load_corpus(self.corpus, self.ema, self.target_ema, machine.cache_folder)
        for note in corpus.notes:
            logger.warning("%s", note)
        return corpus


@dataclass(frozen=True)
class Output:
    out: Path | None
    overwrite: bool = False

    def folder(self, hydra_dir: str, label: str) -> Path:
        """The folder given by either name, or else a new one that no other process will choose."""
        if self.out and hydra_dir:
            raise SettingsError(f"Two folders are given, {self.out} and {hydra_dir}. Keep one.")
        new = Path("runs", f"{time.strftime('%Y-%m-%d_%H-%M-%S')}-{label}-{secrets.token_hex(3)}")
        folder = self.out or (Path(hydra_dir).expanduser() if hydra_dir else new)
        if folder.exists() and not folder.is_dir():
            raise SettingsError(f"{folder}: is a file. Give out= a folder.")
        return folder


class Planner:
    """Plans runs. Those of a sweep share the reading and hashing of their corpus."""

    def __init__(self) -> None:
        self._corpora: dict[Data, tuple[Corpus, Corpus, str]] = {}

    def plan(self, values: Mapping[str, Any]) -> Run:
        settings, data = take(Settings, values), take(Data, values)
        if data not in self._corpora:
            corpus = data.load(take(Machine, values))
            self._corpora[data] = *corpus.split(), corpus.digest()
        train, test, digest = self._corpora[data]
        if settings.feature != "mcep" and not train.source.layout:
            raise DataError(f"feature={settings.feature} needs EMA. {train.source.no_ema_reason}")
        config = yaml.safe_dump(dict(values), sort_keys=False, allow_unicode=True)
        return Run(settings, train, test, digest, config)
