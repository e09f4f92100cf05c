"""pyworld and pysptk, which run on the CPU one recording at a time."""

import importlib
import os
import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from threading import Lock
from types import ModuleType

_IMPORTING = Lock()


@cache
def load(name: str) -> ModuleType:
    """Import either library without the warning that its use of `pkg_resources` prints."""
    with _IMPORTING, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "pkg_resources")
        warnings.simplefilter("ignore", DeprecationWarning)
        return importlib.import_module(name)


def cores() -> int:
    """The cores that this process may use. Launchers share them out by `OMP_NUM_THREADS`."""
    allowed = os.environ.get("OMP_NUM_THREADS", "")
    if allowed.isdecimal():
        return max(1, int(allowed))
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def on_all_cores[T](function: Callable[..., T], *arguments: Iterable) -> list[T]:
    """`map` in threads, which is enough because pyworld releases Python's lock."""
    pool = ThreadPoolExecutor(cores())
    try:
        return list(pool.map(function, *arguments))
    finally:
        pool.shutdown(cancel_futures=True)
