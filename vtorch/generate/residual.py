"""Phonetic detail: what a source's spectrum holds that a prediction of the target's lacks.

The source is fitted to the prediction by vocal tract length normalisation. What a ridge regression
then explains of their difference is the speaker or the microphone, and is dropped.
"""

import torch
from torch import Tensor

from vtorch.analysis.mcep import warping

# Tuned on held-out training sentences of ARCTIC and VCC 2016.
_WARPS, _MOST_WARP = 21, 0.2
_KEPT, _REGULAR = 20, 16  # coefficients of the detail, and of what explains it


def residual_map(scatter: Tensor, ridge: Tensor | float) -> Tensor:
    """(B, 2 D, D) to the detail, from the source's c1 upwards and then the predicted ones.

    `scatter` (B, 2 D, 2 D) holds their centred products. `ridge` is a number, or (B, 1, 1).
    """
    width, device = scatter.shape[1] // 2, scatter.device
    identity = torch.eye(width, device=device)
    warps = warping(torch.linspace(-_MOST_WARP, _MOST_WARP, _WARPS, device=device), width + 1)
    maps = torch.cat([warps[:, 1:, 1:], -identity.expand(_WARPS, -1, -1)], 1)
    maps[..., _KEPT:] = 0
    best = maps[(scatter.flatten(1) @ (maps @ maps.mT).flatten(1).T).argmin(1)]
    causes = slice(width, width + _REGULAR)
    gram = scatter[:, causes, causes] + ridge * identity[:_REGULAR, :_REGULAR]
    best[:, causes] -= torch.linalg.solve(gram, scatter[:, causes] @ best)
    return best
