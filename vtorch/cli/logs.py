"""Where the library's log goes: the terminal, or a job's file."""

import logging
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

MOST_ALIKE = 3


class _Terminal(logging.StreamHandler):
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


def logging_to_terminal() -> AbstractContextManager[None]:
    return _logging_to(_Terminal())


def logging_to_file(path: Path) -> AbstractContextManager[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    handler = logging.FileHandler(path, encoding="utf-8", errors="backslashreplace")
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    return _logging_to(handler)


@contextmanager
def _logging_to(handler: logging.Handler) -> Iterator[None]:
    logger = logging.getLogger("vtorch")
    before = logger.handlers, logger.level, logger.propagate
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        handler.close()
        logger.handlers, level, logger.propagate = before
        logger.setLevel(level)
