"""Opening a corpus by name. A new corpus is a loader here and a file in `conf/corpus/`."""

from pathlib import Path
from typing import Any

from vtorch.corpus.arctic import load_arctic
from vtorch.corpus.demo import load_demo
from vtorch.corpus.folders import load_folders
from vtorch.corpus.mocha import load_mocha
from vtorch.corpus.parallel import Corpus
from vtorch.corpus.settings import CorpusSettings
from vtorch.corpus.stem_e2va import load_stem_e2va
from vtorch.files.ema import EmaLayout
from vtorch.files.places import cache_folder
from vtorch.settings import config

LOADERS = {
    "demo": load_demo,
    "folders": load_folders,
    "mocha": load_mocha,
    "arctic": load_arctic,
    "stem_e2va": load_stem_e2va,
}


def open_corpus(
    kind: str = "folders",
    *,
    ema: str | EmaLayout = "auto",
    target_ema: str | EmaLayout | None = None,
    cache: Path | str | None = None,
    **changes: Any,
) -> Corpus:
    """The corpus that `conf/corpus/<kind>.yaml` describes, with `changes` to its values.

    >>> corpus = open_corpus(source="recordings/ann", target="recordings/bob")
    >>> train_set, test_set = corpus.split(test=10)
    """
    settings = config.build(CorpusSettings, config.read_entry("corpus", kind) | changes, "corpus.")
    return load_corpus(
        settings,
        EmaLayout.named(ema) if isinstance(ema, str) else ema,
        EmaLayout.named(target_ema) if isinstance(target_ema, str) else target_ema,
        cache_folder(cache),
    )


def load_corpus(
    settings: CorpusSettings, ema: EmaLayout, target_ema: EmaLayout | None, cache: Path
) -> Corpus:
    """The corpus that `settings` describe. Without `target_ema`, `ema` serves both speakers."""
    config.require_choice("corpus.name", settings.name, LOADERS)
    return LOADERS[settings.name](settings, (ema, target_ema or ema), cache)
