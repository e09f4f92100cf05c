"""Speaker perturbation, so that a model learns to ignore who speaks.

Each recording is resynthesised with a random pitch shift, a random spectral envelope, and vocal
tract length perturbation (VTLP; Jaitly and Hinton, 2013) by all-pass frequency warping.
"""

import math

import torch

from vtorch.analysis.mcep import warping
from vtorch.analysis.streams import Streams
from vtorch.analysis.waves import Waves
from vtorch.synthesize.mlsa import Mixed

_PITCH_HZ = 85.0, 260.0  # of a speaker's mean
_WARP_WITH_PITCH = 0.11  # higher voices have shorter vocal tracts
_OWN_WARP = 0.05
_COLOUR = 0.25  # of c1, and less of the rest


def perturb_speaker(waves: Waves, measured: Streams, pitch: float, draws: torch.Generator) -> Waves:
    """`measured` is the analysis of `waves`, and `pitch` the speaker's mean log F0."""
    return waves.like(Mixed()(perturbed_streams(measured, pitch, draws), measured, waves))


def perturbed_streams(measured: Streams, pitch: float, draws: torch.Generator) -> Streams:
    """`mcep` and `f0`, with a random speaker for each recording."""
    mcep, count, device = measured.batch("mcep"), len(measured.lengths), measured.device
    height, length = torch.rand(2, count, generator=draws, device="cpu").to(device)
    low, high = map(math.log, _PITCH_HZ)
    rise = low + (high - low) * height - pitch
    warps = warping(_WARP_WITH_PITCH * rise + _OWN_WARP * (2 * length - 1), mcep.values.shape[1])
    colours = torch.randn(count, len(warps[0]), generator=draws, device="cpu").to(device)
    colours *= _COLOUR * torch.arange(len(warps[0]), device=device).clamp_min(1) ** -0.7
    changed = torch.cat([each @ warp for each, warp in zip(mcep.split(), warps, strict=True)])
    streams = {"mcep": changed + colours[mcep.owner], "f0": measured["f0"] * rise.exp()[mcep.owner]}
    return Streams(streams, mcep.lengths)
