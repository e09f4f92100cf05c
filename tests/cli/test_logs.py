import logging

import pytest

from vtorch.cli.logs import Terminal

FIRST_FEW = ["a", "b", "c", "... and more files like these."]


@pytest.mark.parametrize(
    ("name", "level", "shown"),
    [
        ("vtorch.conversion.inputs", logging.WARNING, list("abcde")),
        ("vtorch.conversion.inputs", logging.INFO, FIRST_FEW),
        ("vtorch.files.audio", logging.WARNING, FIRST_FEW),
        ("vtorch.training.train", logging.INFO, list("aabacdee")),
    ],
)
def test_a_message_about_a_file_is_shown_once(capsys, name, level, shown):
    terminal = Terminal()
    for file in "aabacdee":
        terminal.emit(logging.LogRecord(name, level, "", 0, "%s", (file,), None))
    assert capsys.readouterr().err.splitlines() == shown
