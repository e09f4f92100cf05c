"""Paths and file names: where vtorch keeps its own files, and how names are compared."""

import os
import re
import unicodedata
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder(chosen: Path | str | None = None) -> Path:
    """The folder that was chosen, or else `$VTORCH_CACHE`, or else the user's cache folder."""
    return Path(chosen or os.environ.get("VTORCH_CACHE") or user_cache_path("vtorch")).expanduser()


def absolute(path: Path) -> Path:
    """Without following links: a linked `wav/` has the neighbours that it is seen with."""
    return Path(os.path.normpath(path.absolute()))


def folded(name: str) -> str:
    """A name as the file systems that ignore letter case and accent encoding see it."""
    return unicodedata.normalize("NFC", name).casefold()


def words_in(*names: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", folded(" ".join(names))))
