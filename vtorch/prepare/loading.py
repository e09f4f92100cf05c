"""Opening a corpus: a loader finds and pairs its files, and `prepare_corpus` reads their audio.

A new corpus is a loader here and a file in `conf/corpus/`.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args

from vtorch.analysis.cache import FeatureCache
from vtorch.corpus import Corpus, CorpusSettings
from vtorch.corpus.demo import load_demo
from vtorch.corpus.folders import load_folders, speaker_names
from vtorch.corpus.names import name_key, some_of
from vtorch.corpus.pairing import NotParallel
from vtorch.corpus.published import load_arctic, load_mocha, load_stem_e2va
from vtorch.files.ema import EmaLayout
from vtorch.files.places import cache_folder
from vtorch.prepare.repeats import merge_repeats
from vtorch.prepare.slips import mend_slips
from vtorch.prepare.takes import cut_at_pauses, cut_takes
from vtorch.settings import config

if TYPE_CHECKING:
    from vtorch.analysis.workspace import Workspace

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
    workspace: "Workspace | None" = None,
    pairs: Pairs = "required",
    **changes: Any,
) -> Corpus:
    """The corpus that `conf/corpus/<kind>.yaml` describes, with `changes` to its values.

    A `workspace` does any analysis, and its cache is the default.

    >>> corpus = open_corpus(source="recordings/ann", target="recordings/bob")
    >>> train_set, test_set = corpus.split(test=10)
    >>> lab = open_corpus(target=["recordings/ann", "recordings/bob"])
    """
    values = config.read_entry("corpus", kind)
    if isinstance(changes.get("target"), list | tuple):
        values["source"] = None
    return load_corpus(
        config.build(CorpusSettings, values | changes, "corpus."),
        EmaLayout.named(ema) if isinstance(ema, str) else ema,
        EmaLayout.named(target_ema) if isinstance(target_ema, str) else target_ema,
        cache_folder(workspace.cache.root if workspace and not cache else cache),
        pairs,
        workspace,
    )


def load_corpus(
    settings: CorpusSettings,
    ema: EmaLayout,
    target_ema: EmaLayout | None,
    cache: Path,
    pairs: Pairs = "required",
    workspace: "Workspace | None" = None,
) -> Corpus:
    """The corpus that `settings` describe. Without `target_ema`, `ema` serves every speaker.

    It is the target alone if no other speaker is named, if `pairs` are "unused", or if they are
    "optional" and there are none.
    """
    config.require_choice("corpus.name", settings.name, LOADERS)
    config.require_choice("pairs", pairs, get_args(Pairs))
    named = settings.name != "folders"  # such a corpus has a source unless told otherwise
    config.require(
        len(settings.targets) == 1 or not settings.source or (named and pairs == "unused"),
        "A list of speakers in corpus.target can't have a source. Set corpus.source=null, or "
        "name one target.",
    )
    if pairs == "unused" or (named and [settings.source] == settings.targets):
        settings = replace(settings, source=None)
    layouts = [ema] * bool(settings.source) + [target_ema or ema] * len(settings.targets)
    try:
        corpus = LOADERS[settings.name](settings, layouts, cache)
        corpus = prepare_corpus(corpus, cache, workspace)
    except NotParallel as error:
        if pairs == "required":
            raise
        corpus = load_corpus(settings, ema, target_ema, cache, "unused", workspace)
        name = settings.speaker_names(speaker_names(*settings.speakers))[0]
        alone = replace(settings, source=None, target=settings.source, target_name=name, group=None)
        spoken = LOADERS[settings.name](alone, [ema], cache).target.recordings
        note = f"Only {corpus.target.name}'s recordings are used. {error.args[0]}"
        return replace(corpus, notes=(note, *corpus.notes), non_parallel=spoken)
    return cut_at_pauses(corpus, cache) if pairs == "optional" and not corpus.alone else corpus


def prepare_corpus(corpus: Corpus, cache: Path, workspace: "Workspace | None" = None) -> Corpus:
    """A corpus that is paired by name, with slips in its numbering mended and its takes cut.

    Only a corpus that needs either loads torch. Repeated texts are found when it is split.
    """
    if corpus.name == "folders" or (corpus.name == "stem_e2va" and not corpus.group):
        corpus = replace(corpus, merge_repeats=partial(merge_repeats, FeatureCache(cache)))
    own_pairs = corpus.name == "folders" and not corpus.alone
    if own_pairs:
        corpus = mend_slips(corpus.noting(*_differing_names(corpus)), cache, workspace)
    for speaker in corpus.speakers:
        if names := [p.target.name for p in corpus.singles if p.target.speaker == speaker.name]:
            listed = some_of(names, 50)
            corpus = corpus.noting(
                f"Left out of {speaker.name}'s pairs, having no partner: {listed}."
            )
        if not speaker.layout and any(r.ema or r.ema_problem for r in speaker.recordings):
            corpus = corpus.noting(f"{speaker.name}'s EMA is not used. {speaker.no_ema_reason}")
    if own_pairs:
        return cut_takes(corpus, cache)
    return cut_at_pauses(corpus, cache) if corpus.alone else corpus


def _differing_names(corpus: Corpus) -> list[str]:
    """An example, since names alone can't tell two speakers from two sets of sentences."""
    for pair in corpus.pairs if len(corpus.pairs) > 1 else ():
        source, target = pair.source.audio, pair.target.audio
        if name_key(source.stem) != name_key(target.stem):
            return [
                f"The names differ by speaker: {source.name} and {target.name} are paired as "
                f"sentence {pair.name}, and so on."
            ]
    return []
