"""Digests of the code that makes a result, so that edited code is never shown an old one.

A digest covers the modules that some code can reach by imports, less their comments and
docstrings, and the versions of the libraries that they use. So an edit voids only what it can
change. vtorch's own files are scanned by regular expressions, since parsing them all would add
half a second to every start.
"""

import ast
import hashlib
import re
import secrets
import sys
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from vtorch.settings.config import PACKAGE

LIBRARIES = ("vtorch", "torch", "torchaudio", "numpy", "pysptk", "pyworld", "scikit-learn", "av")
_DISTRIBUTIONS = {name: name for name in (*LIBRARIES[1:], "scipy", "transformers")}
_DISTRIBUTIONS["sklearn"] = _DISTRIBUTIONS.pop("scikit-learn")
# Packages that no figure of a job depends on, and those of which only `study.run` can affect one.
_PRESENTING = ("vtorch.cli", "vtorch.reports", "vtorch.listening", "vtorch.gestures")
_RUNNING = ("vtorch.study", "vtorch.results")

_TRIPLE = r'''"""[^"\\]*(?:(?:\\.|"(?!""))[^"\\]*)*"""'''
_STRING = rf"""{_TRIPLE}|"[^"\\]*(?:\\.[^"\\]*)*"|'[^'\\]*(?:\\.[^'\\]*)*'"""
_DOCSTRING_COMMENT_OR_STRING = re.compile(rf"(?s)\n(?<=:\n) *{_TRIPLE}(?=\n)|#[^\n]*|({_STRING})")
_IMPORT = re.compile(r"\n *(?:from ([\w.]+) import (\([^)]*\)|.*)|import ([\w.]+))")
_NATIVE_IMPORT = re.compile(r"""load\("(\w+)"\)""")

_noted: dict[object, str] = {}


def code_digest(*roots: Callable[..., object]) -> str:
    """Of all that some classes or functions can reach; with none, of all that a job can run.

    A user's class adds its own files to the digest of a job.
    """
    digests = [] if roots else [_job_digest()]
    for root in roots:
        if root.__module__ in _sources():
            digests.append(_reached_digest((root.__module__,)))
        else:
            digests += [_job_digest(), note_code(root)]
    return _digest(digests)


def note_code(kind: Callable[..., object]) -> str:
    """The digest of a class's module and of those that it imports from beside it.

    It is taken once, since a later edit of the file doesn't change the code that is running.
    """
    if kind not in _noted:
        file = Path(getattr(sys.modules.get(kind.__module__), "__file__", None) or "")
        if file.is_relative_to(PACKAGE):
            _noted[kind] = ""
        elif file.suffix == ".py" and file.is_file():
            _noted[kind] = _digest(map(_syntax, _own_files(file, kind.__module__)))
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


def _syntax(file: Path) -> str:
    """A user's file, which may be in any style, without its comments and docstrings."""
    tree = ast.parse(file.read_bytes())
    for node in ast.walk(tree):
        documented = ast.Module | ast.ClassDef | ast.FunctionDef
        if isinstance(node, documented) and ast.get_docstring(node) is not None:
            del node.body[0]
    return ast.unparse(tree)


@cache
def _job_digest() -> str:
    """From whole packages, since settings name parts by strings and not by imports."""
    roots = [name for name in _sources() if not name.startswith(_RUNNING)]
    skipped = [name for name in _sources() if name.startswith(_PRESENTING)]
    return _reached_digest((*roots, "vtorch.study.run"), ("vtorch", *skipped))


@cache
def _reached_digest(roots: tuple[str, ...], skipped: Collection[str] = ()) -> str:
    reached, waiting = set[str](), set(roots)
    while waiting := waiting.difference(reached, skipped, [__name__]):
        reached |= waiting
        waiting = {name for module in waiting & _sources().keys() for name in _scanned(module)[1]}
    libraries = {name.partition(".")[0] for name in reached} & _DISTRIBUTIONS.keys()
    modules = [f"{name} {_scanned(name)[0]}" for name in sorted(reached & _sources().keys())]
    return _digest([*modules, *map(_version, sorted(libraries))])


@cache
def _sources() -> dict[str, bytes]:
    """By module. All are read at once, as a later edit doesn't change the code that is running."""
    names = {path: ".".join(path.parts[len(PACKAGE.parts) - 1 :]) for path in PACKAGE.rglob("*.py")}
    return {n[:-3].removesuffix(".__init__"): path.read_bytes() for path, n in names.items()}


@cache
def _scanned(module: str) -> tuple[str, set[str]]:
    """A module's lines of code, and every name that it imports, in functions too."""
    text = ":\n" + _sources()[module].decode()  # so that its own docstring follows a colon
    lines = "".join(filter(None, _DOCSTRING_COMMENT_OR_STRING.split(text))).splitlines()
    code = "\n".join(filter(None, map(str.rstrip, lines)))[1:]
    imported = set(_NATIVE_IMPORT.findall(code))
    for origin, names, whole in _IMPORT.findall(code):
        imported |= {origin or whole, *(f"{origin}.{name}" for name in re.findall(r"\w+", names))}
    return code, imported


@cache
def _version(library: str) -> str:
    from importlib.metadata import PackageNotFoundError, version

    with suppress(PackageNotFoundError):  # an extra
        return version(_DISTRIBUTIONS[library])
    return ""


def _digest(contents: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(contents).encode()).hexdigest()[:20]
