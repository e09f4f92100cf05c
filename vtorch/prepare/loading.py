"""Opening a corpus by name. A new corpus is a loader here and a file in `conf/corpus/`."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, get_args

from vtorch.corpus.arctic import load_arctic
from vtorch.corpus.demo import load_demo
from vtorch.corpus.folders import load_folders
from vtorch.corpus.mocha import load_mocha
from vtorch.corpus.pairing import NotParallel
from vtorch.corpus.parallel import Corpus
from vtorch.corpus.settings import CorpusSettings
from vtorch.corpus.stem_e2va import load_stem_e2va
from vtorch.files.ema import EmaLayout
from vtorch.files.places import cache_folder
from vtorch.prepare.pieces import cut_long_recordings
from vtorch.settings import config

LOADERS = {
    "demo": load_demo,
    "folders": load_folders,
    "mocha": load_mocha,
    "arctic": load_arctic,
    "stem_e2va": load_stem_e2va,
}
Pairs = Literal["required", "optional", "unused"]


def open_corpus(
    kind: str = "folders",
    *,
    ema: str | EmaLayout = "auto",
    target_ema: str | EmaLayout | None = None,
    cache: Path | str | None = None,
    pairs: Pairs = "required",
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
        pairs,
    )


def load_corpus(
    settings: CorpusSettings,
    ema: EmaLayout,
    target_ema: EmaLayout | None,
    cache: Path,
    pairs: Pairs = "required",
) -> Corpus:
    """The corpus that `settings` describe. Without `target_ema`, `ema` serves both speakers.

    It is the target alone if no other speaker is named, if `pairs` are "unused", or if they are
    "optional" and there are none.
    """
    config.require_choice("corpus.name", settings.name, LOADERS)
    config.require_choice("pairs", pairs, get_args(Pairs))
    if pairs == "unused" or (settings.name != "folders" and settings.source == settings.target):
        settings = replace(settings, source=None)
    layouts = (ema, target_ema or ema)[-len(settings.speakers) :]
    try:
        corpus = LOADERS[settings.name](settings, layouts, cache)
    except NotParallel as error:
        if pairs == "required":
            raise
        corpus = load_corpus(settings, ema, target_ema, cache, "unused")
        note = f"Only {corpus.target.name}'s recordings are used. {error.args[0]}"
        return replace(corpus, notes=(note, *corpus.notes))
    if corpus.alone or pairs == "optional":
        return cut_long_recordings(corpus, bool(settings.group), cache)
    return corpus
