"""Where vtorch keeps files of its own."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder(chosen: Path | str | None = None) -> Path:
    """The folder that was chosen, or else `$VTORCH_CACHE`, or else the user's cache folder."""
    return Path(chosen or os.environ.get("VTORCH_CACHE") or user_cache_path("vtorch")).expanduser()
