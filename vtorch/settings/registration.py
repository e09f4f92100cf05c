"""`vtorch.register`, which adds a user's part to those that settings can name."""

import re
from collections.abc import Callable

from vtorch.settings import parts
from vtorch.settings.code import note_code
from vtorch.settings.config import require
from vtorch.settings.voice import Settings


def register[T: type](name: str) -> Callable[[T], T]:
    """A class decorator that lets settings choose your part by `name`.

    The fields of a dataclass `Settings` within the class become the settings `name.FIELD`.
    """
    require(
        isinstance(name, str) and bool(re.fullmatch(r"[a-z][a-z0-9_]*", name)),
        'A part needs a name in lower case, as in @vtorch.register("my_part").',
    )
    taken = {
        *Settings.__annotations__,
        *dir(Settings),
        *(each for kind in parts.BUILT_IN.values() for each in kind),
    }
    taken |= {"corpus", "target_ema", "study", "launcher", "hydra", "plugins"}
    taken |= {"device", "cache", "out", "overwrite", "init", "labels"}
    require(name not in taken, f"vtorch uses the name {name} itself. Register yours under another.")

    def add(part: T) -> T:
        require(
            getattr(part, "kind", None) in parts.BUILT_IN,
            f"{part.__name__} must be a subclass of Feature, Matcher, Mapper or Vocoder.",
        )
        parts.REGISTERED[name] = part
        note_code(part)
        return part

    return add
