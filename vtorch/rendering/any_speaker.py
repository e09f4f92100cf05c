"""Speech from a speaker who was not in training, and whose pitch range is thus unknown."""

import math
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from vtorch.analysis.f0 import bridged
from vtorch.analysis.level import active, audible
from vtorch.analysis.mcep import log_energy
from vtorch.analysis.streams import Streams
from vtorch.batch import Batch
from vtorch.features.pitch import Pitch
from vtorch.generate.mlpg import smooth
from vtorch.generate.restoration import AnySpeakerVariance
from vtorch.rendering.detail import residual_detail, snr
from vtorch.rendering.morphing import morphed
from vtorch.rendering.prosody import keeping_onsets
from vtorch.rendering.settings import ConversionSettings
from vtorch.rendering.speech import Speech

if TYPE_CHECKING:
    from vtorch.voice.voice import Voice

# Tuned on held-out training sentences of VCC 2016.
_MOST_RISE = 1.7  # nepers: 15 dB, so that a pause is never filled
_PRIOR_FRAMES = 200  # voiced ones, that tell a speaker's range as well as the target's does
_WIDEST = 3.0  # standard deviations
_OWN_ONSETS = 0.5  # the input's share in the energy's quick movements
_VOICED = 0.55
_PREDICTED_PITCH = 0.4  # its share; the rest is the input's own contour
# Beyond these distances from voicing, a sound is neither its reverberation nor a consonant.
_FRAMES_AFTER, _FRAMES_BEFORE, _FADE_FRAMES = 40, 20, 12
_BREATH_SNR_DB = 3.0, 9.0
_CONSONANT_EXCESS = 0.3  # nepers by which unvoiced sounds would come out louder than the target's
_BRIEF_FRAMES, _MORE_OF_A_WORD = (140, 240), 0.6  # the lengths of a word and of a sentence


def from_any_speaker(
    voice: "Voice", source: Streams, predicted: Streams, options: ConversionSettings
) -> Speech:
    shape, energy, f0 = predicted["mcep"], log_energy(source["mcep"], voice.grid), source["f0"]
    restores = (options.generation or voice.settings.generation) == "mlpg_gv"
    full = _full(voice) if restores else None
    if restores:
        shape = _with_detail(predicted.batch("mcep"), source, voice.settings.encoder.detail, full)
    of_spectrum, of_pitch = options.strength_of("spectrum"), options.strength_of("pitch")
    voiced, pitch = f0 > 0, None
    if "prosody" in predicted:  # the prediction is free of the input's reverberation
        loudness, pitch, voicing = voice.target.prosody(predicted, source["level"])
        voiceless = _voiceless(source)
        change = (loudness - energy).clamp_max(_MOST_RISE).where(audible(source), -_MOST_RISE)
        change *= 1 - voiceless * snr(source, *_BREATH_SNR_DB)
        energy += min(of_spectrum, 1) * keeping_onsets(voice, source, change, options, _OWN_ONSETS)
        voiced = torch.lerp(voiced.float(), voicing, min(of_pitch, 1) * (1 - voiceless)) > _VOICED
        if full:
            consonant = Batch((~voiced * (1 - voiceless))[:, None], source.lengths)
            excess = _CONSONANT_EXCESS * smooth(smooth(consonant)).values[:, 0]
            energy -= min(of_spectrum, 1) * excess
    if options.pitch != "melody":
        own, contour = _melody(Batch(f0 * voiced, source.lengths), voice.target.pitch)
        if pitch is not None:
            contour = contour.lerp(pitch, _PREDICTED_PITCH)
        f0 = own * (voice.target.pitch.hertz(contour) / own) ** of_pitch * voiced
    own_shape = Batch(source["mcep"][:, 1:], source.lengths)
    return Speech(morphed(own_shape, shape, of_spectrum), energy, f0)


def _full(voice: "Voice") -> AnySpeakerVariance | None:
    """That of `gv=full`, if it holds exemplars. Some models of format 4 have none."""
    if isinstance(part := voice.variance, AnySpeakerVariance) and hasattr(part.exemplars, "keys"):
        return part
    return None


def _with_detail(
    shape: Batch, source: Streams, share: float, full: AnySpeakerVariance | None
) -> Tensor:
    """(N, order) The encoder mistakes single words more than sentences, so they keep more."""
    (word, sentence), frames = _BRIEF_FRAMES, shape.sizes
    brevity = ((sentence - frames) / (sentence - word)).clamp(0, 1) * bool(full)
    detail = share * residual_detail(source, shape.values, brevity)
    if not full:
        return shape.values + detail
    brief = brevity[shape.owner]
    detail *= 1 + _MORE_OF_A_WORD * brief[:, None]
    return full.with_detail(shape, detail, active(source), 1 - _MORE_OF_A_WORD * brief)


def _voiceless(source: Streams) -> Tensor:
    """(N,) from 0 near voicing to 1 in whisper and breath, of which training had next to none."""
    voiced = Batch((source["f0"] > 0)[:, None], source.lengths)
    near = voiced.like(voiced.moving_average(_FRAMES_AFTER, _FRAMES_BEFORE) > 0)
    return 1 - near.moving_average(_FADE_FRAMES // 2, _FADE_FRAMES // 2)[:, 0]


def _melody(f0: Batch, target: Pitch) -> tuple[Tensor, Tensor]:
    """(N,) each: F0 in every frame, and its z-score within its own recording."""
    hertz, weight = bridged(f0, math.exp(target.mean)), (f0.values > 0) + 1e-6
    melody, count = f0.like(hertz.log()).centred(weight), f0.like(weight).mean() * f0.sizes
    variance = melody.variance(weight) * count + target.deviation**2 * _PRIOR_FRAMES
    contour = melody.values * (variance / (count + _PRIOR_FRAMES)).rsqrt()[f0.owner]
    return hertz, contour.clamp(-_WIDEST, _WIDEST)
