"""The commands. They parse and print; no other package does."""

from vtorch.cli.entry import main, run

__all__ = ["main", "run"]
