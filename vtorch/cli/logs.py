"""The library's log, as the terminal shows it."""

import logging
import sys
from collections import defaultdict

MOST_ALIKE = 3


class Terminal(logging.StreamHandler):
    """Reading and converting remark on each file. Of remarks alike, this shows the first few."""

    def __init__(self) -> None:
        super().__init__(sys.stderr)
        self._remarks: dict[object, set[str]] = defaultdict(set)

    def emit(self, record: logging.LogRecord) -> None:
        if record.name.startswith(("vtorch.files", "vtorch.conversion")):
            alike, remark = self._remarks[record.msg], record.getMessage()
            if remark in alike or len(alike) > MOST_ALIKE:
                return
            alike.add(remark)
            if len(alike) > MOST_ALIKE:
                record = logging.makeLogRecord({"msg": "... and more files like these."})
        super().emit(record)
