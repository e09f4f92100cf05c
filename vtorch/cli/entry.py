"""From a command line to an exit status."""

import atexit
import gc
import importlib
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

from vtorch.cli.arguments import parse_arguments
from vtorch.cli.logs import Terminal, progress_bar
from vtorch.cli.usage import COMMANDS, command_help, overview
from vtorch.errors import SettingsError, VtorchError
from vtorch.progress import progress

INTERRUPTED = 130  # what shells report for Ctrl-C


def run(words: Sequence[str]) -> int:
    """Run a command such as `["train", "gmm.M=32"]` and return its exit status."""
    if not words or words[0] in ("-h", "--help"):
        print(overview())
        return 0
    command, *rest = words
    try:
        if command not in COMMANDS:
            raise SettingsError(
                f"{command} is not a command. Choose one of: {', '.join(COMMANDS)}."
            )
        if "-h" in rest or "--help" in rest:
            print(command_help(command))
            return 0
        from vtorch.study.jobs import logging_to  # after --help, which needs no NumPy

        progress.set(progress_bar)
        with logging_to(Terminal()):
            importlib.import_module(f"vtorch.cli.{command}").main(parse_arguments(command, rest))
    except VtorchError as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        return 1
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        print(f"Error: {place}{error.strerror or error}.", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("\nInterrupted. Finished work is kept; nothing is half-written.", file=sys.stderr)
        return INTERRUPTED
    return 0


def main(*command: str) -> NoReturn:
    """The whole process: `vtorch`, or a script that names its command."""
    status = 1
    # Exit handlers run last to first, so this one follows those of everything imported later.
    atexit.register(lambda: _exit_at_once(status))
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # `kill` tidies up as Ctrl-C does
    gc.set_threshold(100_000)  # by default, importing torch collects hundreds of times in vain
    status = run([*command, *sys.argv[1:]])
    sys.exit(status)


def _exit_at_once(status: int) -> None:
    """Skip the unloading of torch's modules, a large part of a short run."""
    with suppress(OSError):
        sys.stdout.flush()
    os._exit(status)
