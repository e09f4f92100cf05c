"""Recordings as if others had said them, so that a voice learns to ignore who speaks."""

import math

import torch
from torch import Tensor

from vtorch.analysis.streams import Streams
from vtorch.analysis.waves import Waves
from vtorch.synthesize.mlsa import Mixed

_PITCH_HZ = 85.0, 260.0  # of a speaker's mean
_WARP_WITH_PITCH = 0.11  # higher voices have shorter vocal tracts
_OWN_WARP = 0.05
_COLOUR = 0.25  # of c1, and less of the rest
_POINTS = 257


def disguised(waves: Waves, measured: Streams, pitch: float, draws: torch.Generator) -> Waves:
    """Each with a pitch, vocal tract and timbre of its own. `pitch` is the speaker's log F0."""
    mcep, count, device = measured.batch("mcep"), len(waves.lengths), measured.device
    height, length = torch.rand(2, count, generator=draws, device="cpu").to(device)
    low, high = map(math.log, _PITCH_HZ)
    rise = low + (high - low) * height - pitch
    warps = warping(_WARP_WITH_PITCH * rise + _OWN_WARP * (2 * length - 1), mcep.values.shape[1])
    colours = torch.randn(count, len(warps[0]), generator=draws, device="cpu").to(device)
    colours *= _COLOUR * torch.arange(len(warps[0]), device=device).clamp_min(1) ** -0.7
    changed = torch.cat([each @ warp for each, warp in zip(mcep.split(), warps, strict=True)])
    streams = {"mcep": changed + colours[mcep.owner], "f0": measured["f0"] * rise.exp()[mcep.owner]}
    return waves.like(Mixed()(Streams(streams, mcep.lengths), measured, waves))


def warping(alphas: Tensor, width: int) -> Tensor:
    """(A, width, width) what cepstra are multiplied by to raise their formants, for each alpha."""
    omega = (torch.arange(_POINTS, device=alphas.device) + 0.5) * math.pi / _POINTS
    orders, alphas = torch.arange(width, device=alphas.device)[:, None], alphas[:, None, None]
    origin = omega - 2 * torch.atan(alphas * omega.sin() / (1 + alphas * omega.cos()))
    return (orders * origin).cos() @ ((orders * omega).cos() * (1 + (orders > 0)) / _POINTS).T
