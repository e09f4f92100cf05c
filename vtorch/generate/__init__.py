"""From each frame's predicted means and variances to a trajectory."""

from vtorch.generate.mlpg import mlpg

__all__ = ["mlpg"]
