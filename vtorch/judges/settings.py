"""Which judges are asked for, and where their models lie. None of this loads torch."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from vtorch.analysis.cache import key_for
from vtorch.corpus.names import some_of
from vtorch.encoder.fetching import fetched, weights_digest
from vtorch.errors import DataError
from vtorch.evaluate.evaluation_set import matched
from vtorch.files.reading import file_digest
from vtorch.judges.words import read_texts
from vtorch.settings.config import require

Judge = Literal["words", "similarity", "naturalness"]
PACKAGED = {"resemblyzer": "Resemblyzer", "distillmos": "Distill-MOS"}  # they ship their weights
_SETTING = {"words": "recogniser", "similarity": "speaker_model"}
_PREPROCESSOR = "preprocessor_config.json"


@dataclass(frozen=True)
class JudgeSettings:
    """docs/evaluating.md explains each."""

    judges: tuple[Judge, ...] = ()
    texts: Path | None = None
    recogniser: str = "facebook/wav2vec2-base-960h"
    language: str | None = None
    speaker_model: str = "resemblyzer"

    def model(self, judge: Judge) -> str:
        return getattr(self, _SETTING[judge]) if judge in _SETTING else "distillmos"

    def title(self, judge: Judge) -> str:
        """What a reader needs to know of the model."""
        if (name := self.model(judge)) in PACKAGED:
            return f"{PACKAGED[name]} {version(name)}"
        return name + (f" ({self.language})" if judge == "words" and self.language else "")

    def model_digest(self, judge: Judge) -> str:
        """Changes with the model's files, which are downloaded the first time."""
        name = self.model(judge)
        require(
            find_spec(name if name in PACKAGED else "transformers") is not None,
            f"judges=[{judge}] needs an extra. In vtorch's folder, run: pip install '.[judges]'",
        )
        if name in PACKAGED:
            return self.title(judge)
        with self.folder(judge) as folder:
            small_files = [file_digest(file) for file in sorted(folder.glob("*.json"))]
            return key_for(self.title(judge), weights_digest(name), small_files)

    def texts_of(self, names: Collection[str]) -> dict[str, str]:
        """The texts of those sentences that the list has, which must be most."""
        if not (self.texts and "words" in self.judges):
            return {}
        listed = read_texts(self.texts)
        if 2 * len(found := matched(names, listed)) < len(names):
            lacking = some_of([name for name in names if name not in found], 5)
            raise DataError(f"{self.texts}: has no text for {lacking}. Name each as its audio is.")
        return {name: listed[own] for name, own in found.items()}

    def digest(self) -> str:
        return key_for([*map(self.model_digest, sorted(self.judges))])

    @contextmanager
    def folder(self, judge: Judge) -> Iterator[Path]:
        """That of a transformers model. Errors in the block name this judge's setting."""
        name = self.model(judge)
        try:
            folder = fetched(name)
            if not (folder / _PREPROCESSOR).exists() and not Path(name).expanduser().is_dir():
                _download_preprocessor(name, folder.name)
            yield folder
        except DataError as error:
            raise DataError(str(error).replace("encoder.name", _SETTING[judge], 1)) from error


def _download_preprocessor(name: str, revision: str) -> None:
    from huggingface_hub import snapshot_download

    try:  # the preprocessor's config comes last, so that it marks a whole download
        for files in ["*token*.json", "generation_*", "vocab.json", "merges.txt"], [_PREPROCESSOR]:
            snapshot_download(name, revision=revision, allow_patterns=files)
    except Exception as error:  # the hub's client raises those of several libraries
        raise DataError(f"{name}: can't be downloaded ({error}). Give its folder.") from error
