"""Time alignment of parallel sentences."""

from vtorch.align.dtw import Paths, dtw

__all__ = ["Paths", "dtw"]
