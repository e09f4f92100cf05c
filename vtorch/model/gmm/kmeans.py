"""K-means, to start EM from. It stands in for FestVox's LBG, which can isolate outliers."""

import torch
from torch import Tensor

from vtorch.model.gmm.mixture import mixing

_PASSES = 12


def nearest(points: Tensor, centres: Tensor) -> Tensor:
    """(M, N) scores that are highest for the centre (M, D) nearest to each point (N, D)."""
    return torch.addmm(centres.square().sum(1, keepdim=True), centres, points.T, beta=-0.5)


def kmeans(points: Tensor, count: int, generator: torch.Generator) -> Tensor:
    """(count, D) centres, started from randomly drawn points."""
    chosen = torch.randperm(len(points), generator=generator, device="cpu")[:count]
    centres = points[chosen.to(points.device)]
    for _ in range(_PASSES):
        membership = mixing(nearest(points, centres), temperature=0)
        sizes = membership.sum(1, keepdim=True)
        centres = torch.where(sizes > 0, membership @ points / sizes, centres)
    return centres
