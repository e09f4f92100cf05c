"""The library's log and progress, as the terminal shows them."""

import logging
import sys
from collections import defaultdict
from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")

MOST_ALIKE = 3


def progress_bar(steps: Iterable[T], label: str, total: int | None = None) -> Iterable[T]:
    """Shown only in a terminal."""
    from tqdm import tqdm

    return tqdm(steps, label, total, leave=False, disable=None)


class Terminal(logging.StreamHandler):
    """Of the messages that reading or converting logs for each file, shows the first few alike."""

    def __init__(self) -> None:
        super().__init__(sys.stderr)
        self._shown: dict[object, set[str]] = defaultdict(set)

    def emit(self, record: logging.LogRecord) -> None:
        noted = record.name.startswith("vtorch.conversion") and record.levelno < logging.WARNING
        if noted or record.name.startswith("vtorch.files"):
            alike, message = self._shown[record.msg], record.getMessage()
            if message in alike or len(alike) > MOST_ALIKE:
                return
            alike.add(message)
            if len(alike) > MOST_ALIKE:
                record = logging.makeLogRecord({"msg": "... and more files like these."})
        super().emit(record)
