"""The library's log and progress, as the terminal shows them."""

import logging
import sys
from collections import defaultdict
from collections.abc import Iterable

MOST_ALIKE = 3


def progress_bar[T](steps: Iterable[T], label: str, total: int | None = None) -> Iterable[T]:
    """Shown only in a terminal."""
    from tqdm import tqdm

    return tqdm(steps, label, total, leave=False, disable=None)


class Terminal(logging.StreamHandler):
    """Shows what reading or converting logs for a file once, and only the first few alike.

    A warning of conversion is shown for every file that it concerns.
    """

    def __init__(self) -> None:
        super().__init__(sys.stderr)
        self._shown: dict[object, set[str]] = defaultdict(set)

    def emit(self, record: logging.LogRecord) -> None:
        if record.name.startswith(("vtorch.conversion", "vtorch.features.tracks", "vtorch.files")):
            capped = record.levelno < logging.WARNING or record.name.startswith("vtorch.files")
            alike, message = self._shown[record.msg, capped], record.getMessage()
            if message in alike or (capped and len(alike) > MOST_ALIKE):
                return
            alike.add(message)
            if capped and len(alike) > MOST_ALIKE:
                record = logging.makeLogRecord({"msg": "... and more files like these."})
        super().emit(record)
