"""Finding the YAML files of `conf/`, and building checked dataclasses from their values."""

import dataclasses
import difflib
import math
import numbers
import re
from collections.abc import Collection, Mapping
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import yaml

from vtorch.errors import SettingsError

PACKAGE = Path(__file__).resolve().parents[1]
# A wheel holds conf/ inside the package; a checkout holds it beside the package.
CONF = PACKAGE / "conf" if (PACKAGE / "conf").is_dir() else PACKAGE.parent / "conf"


@cache
def entries(group: str) -> tuple[str, ...]:
    """The names that a config group offers, such as `entries("method")`."""
    return tuple(sorted(path.stem for path in (CONF / group).glob("*.yaml")))


def read_entry(group: str, name: str) -> dict[str, Any]:
    """The values in `conf/<group>/<name>.yaml`."""
    require_choice(group, name, entries(group))
    return yaml.safe_load((CONF / group / f"{name}.yaml").read_bytes()) or {}


def require(condition: bool, message: str) -> None:
    if not condition:
        raise SettingsError(message)


def require_choice(name: str, value: object, choices: Collection[object]) -> None:
    listed = ", ".join(map(str, choices))
    require(value in choices, f"{name}={value} is not known. Choose one of: {listed}.")


def require_device(name: object) -> None:
    known = re.fullmatch(r"auto|cpu|cuda(:\d+)?", str(name))
    require(bool(known), f"device={name} is not known. Choose one of: auto, cpu, cuda, cuda:N.")


def require_within(name: str, value: float | None, least: float, most: float) -> None:
    """None passes: it stands for a default."""
    if value is not None and not least <= value <= most:
        raise SettingsError(f"{name}={value:g} must be from {least:g} to {most:g}.")


def merged(values: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A copy of `values` with `changes`, which may be nested or dotted (`{"gmm.M": 8}`)."""
    result = dict(values)
    for dotted, value in changes.items():
        key, _, rest = dotted.partition(".")
        change = {rest: value} if rest else value
        nested = isinstance(change, Mapping) and isinstance(result.get(key), Mapping)
        result[key] = merged(result[key], change) if nested else change
    return result


def dotted(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested values under keys such as `gmm.M`."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        nested = isinstance(value, Mapping)
        flat |= dotted(value, f"{prefix}{key}.") if nested else {prefix + key: value}
    return flat


def build[T](kind: type[T], values: Mapping[str, Any], prefix: str = "") -> T:
    """The dataclass `kind` from plain values, refusing unknown keys and values of a wrong type."""
    fields = {field.name: field for field in dataclasses.fields(kind)}  # type: ignore[arg-type]
    for key in values.keys() - fields.keys():
        close = [name for name in fields if name.lower() == str(key).lower()]
        close = close or difflib.get_close_matches(str(key), fields, n=1, cutoff=0.5)
        choices = close or (list(fields) if len(fields) <= 3 else [])
        hint = f"Did you mean {' or '.join(choices)}?" if choices else "--help lists them."
        raise SettingsError(f"{prefix}{key} is not a setting. {hint}")
    for key, field in fields.items():
        optional = not (field.default is field.default_factory is dataclasses.MISSING)
        require(key in values or optional, f"{prefix}{key} needs a value.")
    hints = get_type_hints(kind)
    return kind(**{key: _checked(hints[key], item, prefix + key) for key, item in values.items()})


def _checked(hint: Any, value: Any, name: str) -> Any:
    origin, arguments = get_origin(hint), get_args(hint)
    if isinstance(value, numbers.Number) and hasattr(value, "item"):  # one of NumPy's
        value = value.item()
    if origin in (Union, UnionType):
        errors = []
        for option in arguments:
            try:
                return _checked(option, value, name)
            except SettingsError as error:
                errors.append(error)
        raise errors[0]
    if origin is Literal:
        require_choice(name, value, arguments)
        return value
    if origin is tuple and isinstance(value, list | tuple):
        items = arguments[:1] * len(value) if arguments[-1] is ... else arguments
        require(len(items) == len(value), f"{name} takes {len(items)} values, not {len(value)}.")
        return tuple(_checked(item, part, name) for item, part in zip(items, value, strict=True))
    if origin is list and isinstance(value, list):
        return [_checked(arguments[0], item, name) for item in value]
    if origin is dict and isinstance(value, Mapping):
        return {str(k): _checked(arguments[1], v, f"{name}.{k}") for k, v in value.items()}
    if isinstance(hint, type) and dataclasses.is_dataclass(hint) and isinstance(value, Mapping):
        return build(hint, value, f"{name}.")
    if hint is float and type(value) in (int, float):
        require(math.isfinite(value), f"{name}={value} must be a finite number.")
        return float(value)
    if hint is Path and (isinstance(value, str | Path) or type(value) is int):
        return Path(str(value)).expanduser()
    if hint is Any or (
        origin is None and isinstance(value, hint) and (hint, type(value)) != (int, bool)
    ):
        return value
    raise SettingsError(f"{name}={value} must be {_TYPE_NAMES.get(origin or hint, 'a group')}.")


_TYPE_NAMES: dict[Any, str] = {
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    str: "text",
    Path: "a path",
    tuple: "a list, such as [1,2]",
    NoneType: "null",
}
