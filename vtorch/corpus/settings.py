"""What `conf/corpus/<name>.yaml` holds."""

import re
from dataclasses import dataclass
from pathlib import Path

from vtorch.errors import SettingsError
from vtorch.settings.config import require


@dataclass(frozen=True)
class CorpusSettings:
    """`source` and `target` are folders or patterns, or speakers' names in a named corpus.

    Without a source, the corpus is its target alone.
    """

    name: str = "folders"
    source: Path | None = None
    target: Path | None = None
    test: int | Path | None = None
    train: int | None = None
    group: str | None = None
    channel: int | None = None
    root: Path = Path()
    download: bool = False
    url: str = ""

    def __post_init__(self) -> None:
        require(
            self.target is not None,
            "Name the speakers' folders: corpus.source=DIR corpus.target=DIR, or, with "
            "method=encoder, corpus.target=DIR alone.",
        )
        require(
            self.channel is None or self.channel >= 1,
            f"corpus.channel={self.channel} must be 1 or more: channels count from 1.",
        )
        try:
            re.compile(self.group or "")
        except re.error as error:
            raise SettingsError(
                f"corpus.group={self.group} is not a regular expression ({error})."
            ) from error

    @property
    def speakers(self) -> list[Path]:
        """The source and the target, or the target alone."""
        return [speaker for speaker in (self.source, self.target) if speaker is not None]

    @property
    def speaker_names(self) -> list[str]:
        names = [str(speaker) for speaker in self.speakers]
        for name in names:
            require(
                name.isalnum(),
                f"corpus={self.name} takes speakers' names, not {name}. Give its place as "
                "corpus.root=DIR, or use corpus=folders.",
            )
        return names

    def address(self, file: str) -> str:
        """Where to download one of the corpus's files."""
        return f"{self.url.rstrip('/')}/{file}"
