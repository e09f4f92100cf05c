"""A command's config, composed from `conf/` and the user's words."""

import difflib
import re
import secrets
import time
from pathlib import Path
from typing import Any

from vtorch.cli.arguments import Arguments
from vtorch.cli.overrides import as_override, listed
from vtorch.cli.usage import setting_names
from vtorch.errors import SettingsError
from vtorch.settings import parts
from vtorch.settings.config import entries, require
from vtorch.study.hydra_adapter import Config, add_entry, quoted
from vtorch.study.values import Machine, take


def compose(arguments: Arguments) -> Config:
    """This loads the plugins too, since their parts add names and settings."""
    overrides = [as_override(word, arguments.multirun) for word in arguments.words]
    typed = dict(zip(arguments.keys, arguments.words, strict=True))
    parts.load_plugins(listed(typed.get("plugins", "").partition("=")[2]))
    for kind in "feature", "mapper":
        for name in set(parts.names(kind)).difference(entries(kind)):
            add_entry(kind, name, {kind: name}, "_global_")
    for key in typed:
        _check_key(key, arguments.command)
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
    groups = {"hydra", *{"corpus", "ema", "target_ema", "study"}.intersection(names)}
    if "mapper" in names:
        groups |= parts.registered_settings().keys()
    if re.split("[./@]", key)[0] in groups or key in names:
        return
    close = [name for name in names if f".{name}".lower().endswith(f".{key}".lower())]
    close = close or difflib.get_close_matches(key, names, n=1)
    hint = f"Did you mean {' or '.join(close)}?" if close else "--help lists them."
    raise SettingsError(f"{key} is not a setting of vtorch {command}. {hint}")
