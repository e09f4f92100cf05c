"""A digest of the code that makes a result, so that edited code is never shown an old one."""

import ast
import hashlib
import secrets
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from vtorch.settings.config import PACKAGE

LIBRARIES = ("vtorch", "torch", "torchaudio", "numpy", "pysptk", "pyworld", "scikit-learn", "av")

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
    """`file`, and those that its import statements lead to within its own folder or package."""
    root = file.parents[module.count(".") + (file.stem == "__init__")]
    # Among installed packages, only the module's own is the user's.
    own = root / module.partition(".")[0] if root.name.endswith("-packages") else root
    files = [file]
    for found in files:
        for node in ast.walk(ast.parse(found.read_bytes())):
            if not isinstance(node, ast.Import | ast.ImportFrom):
                continue
            level, origin = getattr(node, "level", 0), getattr(node, "module", None) or ""
            place = (found.parents[level - 1] if level else root).joinpath(*origin.split("."))
            for stem in [place, *(place.joinpath(*each.name.split(".")) for each in node.names)]:
                for path in Path(f"{stem}.py"), stem / "__init__.py":
                    mine = path.is_relative_to(own) and not path.is_relative_to(PACKAGE)
                    if mine and path.is_file() and path not in files:
                        files.append(path)
    return files


@cache
def _package_digest() -> str:
    from importlib.metadata import version

    sources = (path.read_bytes() for path in sorted(PACKAGE.rglob("*.py")))
    return _digest([*sources, *(version(name).encode() for name in LIBRARIES)])


def _digest(contents: Iterable[bytes]) -> str:
    return hashlib.sha256(b"\0".join(contents)).hexdigest()[:20]
