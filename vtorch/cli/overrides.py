"""Words as users type them, rewritten in Hydra's override grammar."""

import re
from pathlib import Path

import yaml

from vtorch.errors import SettingsError
from vtorch.settings.config import entries
from vtorch.study.hydra_adapter import add_entry, quoted
from vtorch.study.store import key_of

# Paths and patterns, in which Hydra would take , # [ ( $ and accents for syntax.
TEXT = {"model", "input", "converted", "target", "plot", "out", "cache", "device"}
TEXT |= {"hydra.run.dir", "hydra.sweep.dir"}
SWEPT_TEXT = {f"corpus.{key}" for key in ("source", "target", "root", "test", "group")}
# Groups for which users write a file of their own, and give its path.
OWN_FILES = {"ema": "ema", "target_ema": "ema", "study": "study"}

_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""


def as_override(word: str, sweeping: bool) -> str:
    typed_key, equals, value = word.partition("=")
    key = typed_key.lstrip("+")
    if not equals or not re.fullmatch(r"[A-Za-z_][\w./@]*", key, re.ASCII):
        raise SettingsError(
            f"{word} is not of the form key=value. If it is part of a path with spaces, "
            "put quotes around the path."
        )
    if key == "plugins":
        value = f"[{','.join(map(quoted, listed(value)))}]"
    if key in TEXT | SWEPT_TEXT:
        value = _text(key, value, sweeping and key in SWEPT_TEXT)
    if key in OWN_FILES:
        choices = _choices(value) if sweeping else [value]
        value = ",".join(_group_entry(OWN_FILES[key], choice) for choice in choices)
    if key == "target_ema":
        return f"ema@target_ema={value}"
    if key.startswith("hydra"):
        return f"{typed_key}={value}"
    # ++ lets any key in: the dataclasses check the keys, and know better what was meant.
    return f"{key}={value}" if entries(key) else f"++{key}={value}"


def listed(value: str) -> list[str]:
    """The items of `a`, `a,b` or `[a,b]`."""
    items = _choices(value[1:-1] if value.startswith("[") and value.endswith("]") else value)
    return [item.strip(" '\"") for item in items if item not in ("", "null")]


def _text(key: str, value: str, sweeping: bool) -> str:
    if not value:
        raise SettingsError(f"{key}= is empty. Give it a value, or leave it out.")
    if re.fullmatch(f"({_QUOTED})(,({_QUOTED}))*", value):
        return value  # already quoted for Hydra
    bare = r"null|-?\d+" if key == "corpus.test" else "null"
    choices = _choices(value) if sweeping else [value]
    return ",".join(text if re.fullmatch(bare, text) else quoted(text) for text in choices)


def _choices(value: str) -> list[str]:
    """Split at commas, except in a path that exists or in brackets, as in `\\d{2,3}`."""
    return [value] if Path(value).exists() else re.split(r",(?![^([{]*[)\]}])", value)


def _group_entry(group: str, choice: str) -> str:
    """The entry's name. A path to a YAML file becomes an entry first."""
    path = Path(choice).expanduser()
    if path.suffix not in (".yaml", ".yml"):
        return choice
    try:
        values = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise SettingsError(f"{path}: is not valid YAML. {error}") from error
    if not isinstance(values, dict):
        raise SettingsError(f"{path}: must hold lines of key: value, as conf/{group}/ does.")
    name = f"file_{key_of(path)}"
    add_entry(group, name, {"name": path.stem, **values})
    return name
