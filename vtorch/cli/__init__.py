"""The commands. Only this package prints, exits, or imports Hydra."""

from vtorch.cli.entry import main, run

__all__ = ["main", "run"]
