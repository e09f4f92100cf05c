"""Joint Gaussian mixtures over the source's and the target's vectors (paper, section 3)."""

from vtorch.model.gmm.diagonal import DiagonalGMM
from vtorch.model.gmm.em import fit_gmm
from vtorch.model.gmm.full import FullGMM

__all__ = ["DiagonalGMM", "FullGMM", "fit_gmm"]
