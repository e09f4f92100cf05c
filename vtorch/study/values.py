"""A command's plain values, as checked dataclasses. None of this loads torch."""

import dataclasses
import logging
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import vtorch
from vtorch.corpus import Corpus, CorpusSettings
from vtorch.files.ema import EmaLayout
from vtorch.files.labels import LabelSettings
from vtorch.files.places import cache_folder
from vtorch.prepare.loading import Pairs, load_corpus
from vtorch.settings import Settings
from vtorch.settings.config import build, require_device
from vtorch.settings.parts import load_plugins

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Machine:
    """Where the work is done, and where users' parts are found."""

    device: str = "auto"
    cache: Path | None = None
    plugins: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        require_device(self.device)  # only the machine that does the work can tell if it is there

    @property
    def cache_folder(self) -> Path:
        return cache_folder(self.cache).absolute()

    def workspace(self) -> "vtorch.Workspace":
        load_plugins(self.plugins)
        return vtorch.Workspace(self.device, self.cache_folder)


@dataclass(frozen=True)
class Data:
    corpus: CorpusSettings
    ema: EmaLayout
    target_ema: EmaLayout | None = None

    def load(self, machine: Machine, pairs: Pairs = "required") -> Corpus:
        corpus = load_corpus(self.corpus, self.ema, self.target_ema, machine.cache_folder, pairs)
        for note in corpus.notes:
            logger.warning("%s", note)
        return corpus


def take[T](kind: type[T], values: Mapping[str, Any]) -> T:
    """The dataclass `kind`, from those of `values` that are its fields."""
    names = {field.name for field in dataclasses.fields(kind)}  # type: ignore[arg-type]
    return build(kind, {key: value for key, value in values.items() if key in names})


def take_settings(values: Mapping[str, Any]) -> Settings:
    keys = Settings.keys()
    return Settings.from_values({key: value for key, value in values.items() if key in keys})


def take_tier(values: Mapping[str, Any]) -> str | None:
    return build(LabelSettings, values.get("labels", {}), "labels.").tier
