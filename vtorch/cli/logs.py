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
    """Reading and converting remark on each file. Of remarks alike, this shows the first few."""

    def __init__(self) -> None:
        super().__init__(sys.stderr)
        self._remarks: dict[object, set[str]] = defaultdict(set)

    def emit(self, record: logging.LogRecord) -> None:
        noted = record.name.startswith("vtorch.conversion") and record.levelno < logging.WARNING
        if noted or record.name.startswith("vtorch.files"):
            alike, remark = self._remarks[record.msg], record.getMessage()
            if remark in alike or len(alike) > MOST_ALIKE:
                return
            alike.add(remark)
            if len(alike) > MOST_ALIKE:
                record = logging.makeLogRecord({"msg": "... and more files like these."})
        super().emit(record)
