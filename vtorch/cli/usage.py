"""`--help`. The settings and their comments are read from `conf/`, so they can't fall behind."""

from collections.abc import Iterator
from functools import cache
from textwrap import indent
from typing import Any

import yaml

from vtorch.settings.config import CONF, entries

COMMANDS: dict[str, str] = yaml.safe_load((CONF / "commands.yaml").read_bytes())


def overview() -> str:
    lines = [f"  {command:<10}{text.splitlines()[0]}" for command, text in COMMANDS.items()]
    return "\n".join(["Usage: vtorch COMMAND [key=value ...] [--help]", "", *lines])


def command_help(command: str) -> str:
    purpose, examples = COMMANDS[command].strip().split("\n", 1)
    parts = [purpose, "Examples:\n" + indent(examples, "  ")]
    if (CONF / f"{command}.yaml").exists():
        rows = [_row(f"{key}={value}", comment) for key, value, comment in _settings(command)]
        parts.append("Settings, with their defaults (??? must be given):\n" + "\n".join(rows))
        parts += [_group_help(key, group, default) for key, group, default in _groups(command)]
    if command == "train":
        parts.append("-m runs a job for each combination of comma-separated values.")
    return "\n\n".join(parts)


@cache
def setting_names(command: str) -> list[str]:
    names = [key for key, _, _ in _groups(command)]
    return names + [key for key, _, _ in _settings(command)]


def _row(setting: str, comment: str) -> str:
    return f"  {setting:<27} {comment}".rstrip()


def _lines(name: str) -> list[str]:
    return (CONF / f"{name}.yaml").read_text(encoding="utf-8").splitlines()


@cache
def _defaults(command: str) -> list[str | dict[str, str | None]]:
    return yaml.safe_load("\n".join(_lines(command))).get("defaults", [])


def _groups(command: str) -> list[tuple[str, str, str | None]]:
    """(key, folder in conf/, default entry) for each group in a command's defaults list."""
    chosen = [item for d in _defaults(command) if isinstance(d, dict) for item in d.items()]
    return [(name.split("@")[-1], name.split("@")[0], default) for name, default in chosen]


def _settings(command: str) -> Iterator[tuple[str, str, str]]:
    """(dotted key, default, comment) of a command's file, and of the files that it includes."""
    yield from _values(_lines(command))
    groups = [key for key, _, _ in _groups(command)]
    if "corpus" in groups:
        rows = _values(_lines("corpus/folders"), "corpus.")
        yield from (row for row in rows if row[0] != "corpus.name")
    for included in _defaults(command):
        if isinstance(included, str) and included.isalpha():  # not _self_, nor Hydra's own
            yield from (row for row in _values(_lines(included)) if row[0] not in groups)


def _values(lines: list[str], prefix: str = "", node: Any = None) -> Iterator[tuple[str, str, str]]:
    """The parser tells where each value is written. What follows on its line is its comment."""
    node = node or yaml.compose("\n".join(lines))
    for key, value in node.value:
        if isinstance(value, yaml.MappingNode):
            yield from _values(lines, f"{prefix}{key.value}.", value)
        elif key.value != "defaults":
            line, end = lines[value.start_mark.line], value.end_mark.column
            yield prefix + key.value, line[value.start_mark.column : end], line[end:].lstrip(" #")


def _group_help(key: str, group: str, default: str | None) -> str:
    if key != group:
        return f"{key}=: the target speaker's layout, where it differs from {group}="
    rows = []
    for name in entries(group):
        head = next(line for line in _lines(f"{group}/{name}") if "@package" not in line)
        comment = head.removeprefix("# ") if head.startswith("#") else ""
        rows.append(_row(f"{name} (default)" if name == default else name, comment))
    return "\n".join([f"{key}=", *rows])
