"""From a voice's predicted frames to sound."""

from dataclasses import dataclass

import torch
from torch import Tensor

from vtorch.analysis.acoustics import Utterance
from vtorch.features.speaker import PITCH_SCALE, VOICING_SCALE
from vtorch.runtime import generator
from vtorch.settings import ConversionSettings
from vtorch.synthesize.mlsa import excitation, log_energy, mlsa_filter, with_energy
from vtorch.synthesize.world import world_synthesis
from vtorch.voice import Voice


@dataclass(frozen=True)
class Parameters:
    """What a vocoder is given."""

    mcep: Tensor  # (T, order + 1)
    f0: Tensor  # (T,) Hz, 0 if unvoiced


def parameters(
    voice: Voice, source: Utterance, statics: Tensor, options: ConversionSettings
) -> Parameters:
    grid = voice.target.analyser.grid
    shape = torch.lerp(source.mcep[:, 1:], statics[:, : grid.order], options.strength)
    contour = voice.source.pitch.contour(source.f0)
    old, new = voice.source.pitch.hertz(contour), voice.target.pitch.hertz(contour)
    f0 = old * (new / old) ** options.strength * 2 ** (options.pitch_shift / 12)
    return Parameters(with_energy(shape, log_energy(source.mcep, grid), grid), f0 * (source.f0 > 0))


def synthesize(
    voice: Voice, wave: Tensor, source: Utterance, made: Parameters, options: ConversionSettings
) -> Tensor:
    grid, synthesis = voice.target.analyser.grid, options.synthesis or voice.settings.synthesis
    if synthesis == "world":
        return world_synthesis(wave, source.f0, made.mcep, made.f0, grid)
    if synthesis == "differential":
        return mlsa_filter(wave, made.mcep - source.mcep, grid)
    pulses = excitation(made.f0, len(wave), grid, generator(voice.settings.seed, "excitation"))
    return mlsa_filter(pulses, made.mcep, grid)
