"""A digest of the code that makes a result, so that edited code is never shown an old one."""

import hashlib
import secrets
import sys
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from modulefinder import ModuleFinder
from pathlib import Path

from vtorch.settings.config import PACKAGE

LIBRARIES = ("vtorch", "torch", "torchaudio", "numpy", "pysptk", "pyworld", "scikit-learn")

_noted: dict[type, str] = {}


def code_digest(own: Iterable[type] = ()) -> str:
    """Of vtorch's source, its libraries' versions, and the source of users' `own` classes."""
    return _digest(each.encode() for each in [_package_digest(), *map(note_code, own)])


def note_code(kind: type) -> str:
    """The digest of a class's module and of those that it imports from beside it.

    It is taken once, since a later edit of the file doesn't change the code that is running.
    """
    if kind not in _noted:
        file = Path(getattr(sys.modules.get(kind.__module__), "__file__", None) or "")
        if file.is_relative_to(PACKAGE):
            _noted[kind] = ""
        elif file.suffix == ".py" and file.is_file():
            _noted[kind] = _digest(path.read_bytes() for path in _own_files(file, kind.__module__))
        else:  # typed into a notebook, so each definition counts as new
            _noted[kind] = secrets.token_hex()
    return _noted[kind]


def _own_files(file: Path, module: str) -> list[Path]:
    top = module.partition(".")[0]
    root = next((place.parent for place in file.parents if place.name == top), file.parent)
    # Among installed packages, only the module's own is the user's.
    others = [path.stem for path in root.iterdir()] if root.name.endswith("-packages") else []
    finder = ModuleFinder([str(root)], excludes=list({"vtorch", *others} - {top}))
    if module == "__main__" or not (root / top).is_dir():
        finder.run_script(str(file))
    else:
        finder.import_hook(module)
    found = (vars(each)["__file__"] for each in finder.modules.values())
    return sorted({Path(name) for name in found if name})


@cache
def _package_digest() -> str:
    sources = (path.read_bytes() for path in sorted(PACKAGE.rglob("*.py")))
    return _digest([*sources, *(version(name).encode() for name in LIBRARIES)])


def _digest(contents: Iterable[bytes]) -> str:
    return hashlib.sha256(b"\0".join(contents)).hexdigest()[:20]
