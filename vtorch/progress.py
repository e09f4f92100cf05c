"""How long loops report their progress. It needs no torch."""

from collections.abc import Callable, Iterable
from contextvars import ContextVar

# Wraps the steps of a loop, given its label. The commands put a progress bar here.
progress: ContextVar[Callable[[range, str], Iterable[int]]] = ContextVar(
    "progress", default=lambda steps, label: steps
)
