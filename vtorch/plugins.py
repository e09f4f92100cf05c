"""Finding the class that a config entry names: `feature=x` is the class in `features/sets/x.py`."""

import importlib
from types import ModuleType
from typing import Any


def class_in(package: ModuleType, name: str, base: type) -> Any:
    """The subclass of `base` that the module `name` of `package` defines."""
    module = importlib.import_module(f"{package.__name__}.{name}")
    return next(
        item
        for item in vars(module).values()
        if isinstance(item, type) and issubclass(item, base) and item.__module__ == module.__name__
    )
