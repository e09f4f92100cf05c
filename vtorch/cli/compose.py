"""A command's config, composed from `conf/` and the user's words."""

import difflib
import re
import secrets
import time
from pathlib import Path
from typing import Any

import yaml

from vtorch.cli.arguments import Arguments
from vtorch.cli.stimuli import LISTED
from vtorch.cli.usage import setting_names
from vtorch.errors import SettingsError
from vtorch.results.store import key_of
from vtorch.settings import parts
from vtorch.settings.config import entries, merged, require
from vtorch.study.hydra_adapter import Config, add_entry, quoted
from vtorch.study.values import Machine, take
from vtorch.voice.header import stored_settings

# Paths and patterns, in which Hydra would take , # [ ( $ and accents for syntax.
TEXT = {"model", "input", "converted", "target", "plot", "out", "cache", "device", "group"}
TEXT |= {"init", "prosody_from", "reference", "speaker", "palate", "labels.tier", "labels.files"}
TEXT |= {"systems", "source", "questions", "instructions", "test", "results"}
TEXT |= {"texts", "recogniser", "speaker_model", "hydra.run.dir", "hydra.sweep.dir"}
TEXT |= {"microphone", "headphones", "record"}
SWEPT_TEXT = {f"corpus.{key}" for key in ("source", "target", "root", "test", "group")}
SWEPT_TEXT |= {"ema.files", "target_ema.files", "corpus.source_name", "corpus.target_name"}
LISTED_TEXT = {"corpus.target", "corpus.target_name"}
# Groups for which users write a file of their own, and give its path.
OWN_FILES = {"ema": "ema", "target_ema": "ema", "study": "study"}

_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""


def compose(arguments: Arguments) -> Config:
    """This loads the plugins too, since their parts add names and settings."""
    overrides = [_override(word, arguments.multirun) for word in arguments.words]
    typed = dict(zip(arguments.keys, arguments.words, strict=True))
    parts.load_plugins(listed(typed.get("plugins", "").partition("=")[2]))
    for kind in "feature", "mapper":
        for name in set(parts.names(kind)).difference(entries(kind)):
            add_entry(kind, name, {kind: name}, "_global_")
    for key in typed:
        _check_key(key, arguments.command)
    if "init" in typed and (init := typed["init"].partition("=")[2].strip("'\"")) != "null":
        # The model's settings replace the method's and the task's, and give way to typed ones.
        kept = {
            k: v
            for k, v in stored_settings(Path(init).expanduser()).dotted().items()
            if k not in typed and k != "live"  # which would keep the voice from training on
        }
        add_entry("init_settings", "model", _nested(kept), "_global_")
        overrides.append("+init_settings=model")
    if folder := arguments.config_dir:
        require(folder.is_dir(), f"{folder}: is not a folder. Check --config-dir.")
        overrides.append(f"hydra.searchpath=[{quoted(f'file://{folder.absolute()}')}]")
    config = Config(arguments.command, overrides, arguments.multirun)
    parts.load_plugins(take(Machine, config.values).plugins)  # those that a config file names
    return config


def command_values(arguments: Arguments) -> dict[str, Any]:
    return compose(arguments).values


def out_folder(out: str | None, hydra_dir: str, label: str) -> Path:
    """The folder given by either name, or else a new one that no other process will choose."""
    require(not (out and hydra_dir), f"Two folders are given, {out} and {hydra_dir}. Keep one.")
    new = f"runs/{time.strftime('%Y-%m-%d_%H-%M-%S')}-{label}-{secrets.token_hex(3)}"
    folder = Path(out or hydra_dir or new).expanduser()
    require(folder.is_dir() or not folder.exists(), f"{folder}: is a file. Give out= a folder.")
    return folder


def _check_key(key: str, command: str) -> None:
    require(key != "hydra.sweep.subdir", f"{key} can't be set: settings name a job's folder.")
    names = setting_names(command)
    # Keys within these depend on the entry or part that is chosen; their dataclasses check them.
    groups = {"hydra", *{"corpus", "ema", "target_ema", "study", "shift"}.intersection(names)}
    if "mapper" in names:
        groups |= parts.registered_settings().keys()
    if re.split("[./@]", key)[0] in groups or key in names:
        return
    close = [name for name in names if f".{name}".lower().endswith(f".{key}".lower())]
    close = close[:3] or difflib.get_close_matches(key, names, n=1)
    hint = f"Did you mean {' or '.join(close)}?" if close else "--help lists them."
    raise SettingsError(f"{key} is not a setting of vtorch {command}. {hint}")


def _override(word: str, sweeping: bool) -> str:
    """A word as the user typed it, rewritten in Hydra's override grammar."""
    typed_key, equals, value = word.partition("=")
    key = typed_key.lstrip("+")
    if not equals or not re.fullmatch(r"[A-Za-z_][\w./@]*", key, re.ASCII):
        raise SettingsError(
            f"{word} is not of the form key=value. If it is part of a path with spaces, "
            "put quotes around the path."
        )
    if key == "plugins":
        value = f"[{','.join(map(quoted, listed(value)))}]"
    if (key in LISTED or key.startswith("shift.")) and "," in value:
        value = f"[{value.strip('[]')}]"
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
    require(bool(value), f"{key}= is empty. Give it a value, or leave it out.")
    if re.fullmatch(f"({_QUOTED})(,({_QUOTED}))*", value):
        return value  # already quoted for Hydra
    bare = r"null|-?\d+" if key == "corpus.test" else "null"

    def literal(text: str) -> str:
        # A list is wholly in brackets and has a comma, so that [12] stays a pattern.
        is_list = key in LISTED_TEXT and re.fullmatch(r"\[.*\]", text) and len(listed(text)) > 1
        if is_list and not Path(text).exists():
            return f"[{','.join(map(quoted, listed(text)))}]"
        return text if re.fullmatch(bare, text) else quoted(text)

    return ",".join(map(literal, _choices(value) if sweeping else [value]))


def _nested(values: dict[str, Any]) -> dict[str, Any]:
    return merged({key.partition(".")[0]: {} for key in values if "." in key}, values)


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
