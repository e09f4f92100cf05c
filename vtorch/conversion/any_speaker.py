"""What a vocoder is given by a voice that has never heard its source (`method=encoder`)."""

import math

import torch
from torch import Tensor

from vtorch.analysis.f0 import bridged
from vtorch.analysis.level import audible
from vtorch.analysis.streams import Streams
from vtorch.batch import Batch
from vtorch.conversion.settings import ConversionSettings
from vtorch.encoder.detail import missed_detail
from vtorch.features.pitch import Pitch
from vtorch.synthesize.mlsa import log_energy
from vtorch.voice.voice import Voice

_MOST_RISE = 1.7  # nepers: 15 dB, so that a pause is never filled
_TRUSTED_FRAMES = 200  # voiced ones, that tell a speaker's range as well as the target's does
_WIDEST = 3.0  # deviations
_VOICED = 0.55
_PREDICTED_PITCH = 0.4  # its share; the rest is the input's own melody


def shape_energy_f0(
    voice: Voice, source: Streams, predicted: Streams, options: ConversionSettings
) -> tuple[Tensor, Tensor, Tensor]:
    """c1 upwards (N, order), `log_energy` (N,) and F0 (N,) in Hz."""
    shape, energy, f0 = predicted["mcep"], log_energy(source["mcep"], voice.grid), source["f0"]
    if (options.generation or voice.settings.generation) == "mlpg_gv":
        shape = shape + voice.settings.encoder.detail * missed_detail(source, shape)
    voiced, share, pitch = f0 > 0, min(options.strength, 1), None
    if "prosody" in predicted:  # which has no room in it, unlike the input
        loudness, pitch, voicing = voice.target.prosody(predicted, source["level"])
        energy += share * (loudness - energy).minimum(_MOST_RISE * audible(source))
        voiced = torch.lerp(voiced.float(), voicing, share) > _VOICED
    if options.pitch != "melody":
        own, contour = _melody(Batch(f0 * voiced, source.lengths), voice.target.pitch)
        if pitch is not None:
            contour = contour.lerp(pitch, _PREDICTED_PITCH)
        f0 = own * (voice.target.pitch.hertz(contour) / own) ** options.strength * voiced
    return source["mcep"][:, 1:].lerp(shape, options.strength), energy, f0


def _melody(f0: Batch, target: Pitch) -> tuple[Tensor, Tensor]:
    """(N,) each: F0 in every frame, and its z-score within its own recording."""
    hertz, weight = bridged(f0, math.exp(target.mean)), (f0.values > 0) + 1e-6
    melody, count = f0.like(hertz.log()).centred(weight), f0.like(weight).mean() * f0.sizes
    variance = melody.variance(weight) * count + target.deviation**2 * _TRUSTED_FRAMES
    contour = melody.values * (variance / (count + _TRUSTED_FRAMES)).rsqrt()[f0.owner]
    return hertz, contour.clamp(-_WIDEST, _WIDEST)
