"""`--help`. The settings and their comments are read from `conf/`, so they can't fall behind."""

from collections.abc import Iterator
from functools import cache
from textwrap import indent
from typing import Any

import yaml

from vtorch.settings.config import CONF, entries

# What each command does, and examples of it.
COMMANDS = {
    "train": (
        "Train a voice, or a model from speech to EMA or back.",
        "feature=ema_projection gmm.M=32",
        "corpus=folders corpus.source=DIR corpus.target=DIR method=paper out=RUN",
        "corpus=folders corpus.source=ann.wav corpus.target=bob.wav",
        "corpus=stem_e2va corpus.root=DIR corpus.source=CXYF corpus.target=DPM",
        "method=encoder corpus=folders corpus.target=DIR out=RUN",
        "task=speech_to_ema corpus=folders corpus.target=DIR ema=stem_e2va out=RUN",
        "task=ema_to_speech corpus=mocha corpus.root=DIR corpus.target=fsew0 out=RUN",
        "-m gmm.M=16,32,64 seed=0,1,2 launcher=local out=SWEEP",
    ),
    "convert": (
        "Convert recordings, or EMA files, with a trained model.",
        "model=RUN input=FILE_OR_DIR out=DIR",
        "model=RUN input=talk.wav pitch_shift=2 save_features=true",
        "model=SPEECH_TO_EMA_RUN input=DIR out=predicted save_sd=true",
        "model=RUN input=DIR strength=0,0.25,0.5,0.75,1 loudness=-23 out_rate=44100",
    ),
    "study": (
        "Run a study's cells and write its report. Other settings change every cell.",
        "study=paper out=DIR",
        "study=ema corpus=stem_e2va corpus.root=DIR out=DIR",
        "study=mine.yaml corpus=folders corpus.source=DIR corpus.target=DIR study.folds=4 out=DIR",
    ),
    "report": ("Write a sweep's or study's page, CSV, LaTeX tables and PDF figures.", "DIR"),
    "evaluate": (
        "Score any systems' converted audio or predicted EMA, and compare them.",
        "converted=DIR target=DIR",
        "'converted=[DIR,DIR]' target=DIR out=SCORES",
    ),
    "inspect": (
        "Show what vtorch makes of a recording or a corpus, or animate its EMA.",
        "input=msak0_001.wav plot=msak0_001.png",
        "input=DIR target=DIR ema=stem_e2va",
        "input=msak0_001.wav predicted=DIR animation=msak0_001.html",
    ),
    "export": (
        "Write recorded or predicted EMA as CSV, as MVIEW, or as a WAV file for Praat.",
        "input=FILE_OR_DIR out=DIR format=mview",
        "input='wavfiles/DPM*' ema=stem_e2va format=wav",
    ),
    "cache": (
        "Show the cache's place and size, or clear its features and cut takes.",
        "",
        "clear [cache=DIR]",
    ),
}


def overview() -> str:
    lines = [f"  {command:<10}{purpose}" for command, (purpose, *_) in COMMANDS.items()]
    return "\n".join(["Usage: vtorch COMMAND [key=value ...] [--help]", "", *lines])


def command_help(command: str) -> str:
    purpose, *examples = COMMANDS[command]
    lines = "\n".join(f"vtorch {command} {example}".rstrip() for example in examples)
    parts = [purpose, "Examples:\n" + indent(lines, "  ")]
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
