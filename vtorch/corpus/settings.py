"""What `conf/corpus/<name>.yaml` holds."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from vtorch.corpus.names import groups_of
from vtorch.settings.config import require


@dataclass(frozen=True)
class CorpusSettings:
    """`source` and `target` are folders or patterns, or speakers' names in a named corpus.

    Without a source, the corpus is its target alone, which may be several speakers.
    """

    name: str = "folders"
    source: Path | None = None
    target: Path | tuple[Path, ...] | None = None
    source_name: str | int | None = None
    target_name: str | int | tuple[str | int, ...] | None = None
    test: int | Path | None = None
    train: int | None = None
    group: str | None = None
    channel: int | None = None
    root: Path = Path()
    download: bool = False
    url: str = ""

    def __post_init__(self) -> None:
        require(
            bool(self.targets),
            "Name the speakers' folders: corpus.source=DIR corpus.target=DIR, or, with "
            "method=encoder, corpus.target=DIR alone.",
        )
        require(
            len(_listed(self.target_name)) in (0, len(self.targets)),
            f"corpus.target_name needs one name for each of corpus.target's {len(self.targets)}.",
        )
        for name in map(str, [*_listed(self.source_name), *_listed(self.target_name)]):
            require(
                bool(re.fullmatch(r"\w[\w .-]*", name)),
                f"'{name}' can't be a speaker's name. Use letters, digits, spaces, _ . and -.",
            )
        require(
            self.channel is None or self.channel >= 1,
            f"corpus.channel={self.channel} must be 1 or more: channels count from 1.",
        )
        groups_of([], self.group or "")  # refuses a bad pattern before any search

    @property
    def targets(self) -> list[Path]:
        return _listed(self.target)

    @property
    def speakers(self) -> list[Path]:
        """The source, if there is one, and then the targets."""
        return [*_listed(self.source), *self.targets]

    def speaker_names(self, defaults: Sequence[str]) -> list[str]:
        """A name for each of `speakers`: the one that is set, or else its default."""
        sources = len(_listed(self.source))
        source = _listed(self.source_name)[:sources] or defaults[:sources]
        names = list(map(str, [*source, *(_listed(self.target_name) or defaults[sources:])]))
        require(
            len(set(names)) == len(names),
            f"Two speakers have one name: {', '.join(names)}. List each speaker once, or change "
            "corpus.target_name.",
        )
        return names

    def address(self, file: str) -> str:
        """Where to download one of the corpus's files."""
        return f"{self.url.rstrip('/')}/{file}"


def _listed[T](value: T | tuple[T, ...] | None) -> list[T]:
    return list(value) if isinstance(value, tuple) else [] if value is None else [value]
