"""From a voice's predicted frames to a vocoder's parameters, and on to sound."""

from dataclasses import dataclass

import torch
from torch import Tensor

from vtorch.analysis.acoustics import Utterance
from vtorch.analysis.grid import Grid
from vtorch.runtime import generator
from vtorch.settings import F0_LIMITS_HZ, ConversionSettings
from vtorch.synthesize.excitation import pulses_and_noise, pulses_or_noise
from vtorch.synthesize.mlsa import log_energy, mlsa_filter, with_energy
from vtorch.synthesize.world import world_synthesis
from vtorch.voice import Voice

_PREDICTED_PITCH = 0.9  # its share; the rest is the source's own contour, which keeps its detail
_VOICED = 0.6
# Energy is converted in loud frames alone. In bursts and pauses the source's own is clearer.
_QUIET_DB, _LOUD_DB = -15.0, 0.0


@dataclass(frozen=True)
class Parameters:
    """What a vocoder is given."""

    mcep: Tensor  # (T, order + 1)
    f0: Tensor  # (T,) Hz, 0 if unvoiced


def parameters(
    voice: Voice, source: Utterance, statics: Tensor, options: ConversionSettings
) -> Parameters:
    """From one utterance's predicted statics (T, D). The paper keeps its energy and voicing."""
    grid, strength = voice.target.analyser.grid, options.strength
    shape, energy = statics[:, : grid.order], log_energy(source.mcep, grid)
    contour = new_contour = voice.source.pitch.contour(source.f0)
    voiced = source.f0 > 0
    if voice.target.has_prosody:
        c0, pitch, voicing = voice.target.prosody(statics, source.level)
        decibels = 10 * (source.power / source.level).log10()
        loud = ((decibels - _QUIET_DB) / (_LOUD_DB - _QUIET_DB)).clamp(0, 1)
        predicted = log_energy(torch.cat([c0[:, None], shape], 1), grid)
        energy = torch.lerp(energy, predicted, min(strength, 1) * loud)
        new_contour = torch.lerp(contour, pitch, _PREDICTED_PITCH)
        voiced = torch.lerp(voiced.float(), voicing, min(strength, 1)) > _VOICED
        voiced &= source.f0.any()
    old, new = voice.source.pitch.hertz(contour), voice.target.pitch.hertz(new_contour)
    f0 = (old * (new / old) ** strength * 2 ** (options.pitch_shift / 12)).clamp(*F0_LIMITS_HZ)
    shape = torch.lerp(source.mcep[:, 1:], shape, strength)
    return Parameters(with_energy(shape, energy, grid), f0 * voiced)


def synthesize(
    synthesis: str, wave: Tensor, source: Utterance, made: Parameters, grid: Grid, seed: int
) -> Tensor:
    """(samples,) as many as the source's `wave` has. The values of `synthesis=`."""
    if synthesis == "world":
        return world_synthesis(wave, source.f0, made.mcep, made.f0, grid)
    if synthesis == "differential":
        return mlsa_filter(wave, made.mcep - source.mcep, grid)
    excitation = pulses_and_noise if synthesis == "mixed" else pulses_or_noise
    driving = excitation(made.f0, len(wave), grid, generator(seed, "excitation"))
    return mlsa_filter(driving, made.mcep, grid)
