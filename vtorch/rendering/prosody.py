"""Prosody for a source speaker whom the model knows.

The paper keeps the source's energy and voicing. The default predicts them and the pitch, but only
their detail: what training lacked, such as song, whisper or an aside, follows the source.
"""

from typing import TYPE_CHECKING

import torch
from torch import Tensor

from vtorch.analysis.level import in_room
from vtorch.analysis.mcep import log_energy
from vtorch.analysis.streams import Streams
from vtorch.batch import Batch
from vtorch.generate.modulation import slow_part
from vtorch.rendering.morphing import morphed
from vtorch.rendering.settings import ConversionSettings
from vtorch.rendering.speech import Speech

if TYPE_CHECKING:
    from vtorch.voice.voice import Voice

# Tuned on held-out training sentences of ARCTIC and VCC 2016.
_PREDICTED_PITCH = 0.9  # its share; the rest is the source's own contour, which keeps its detail
_PITCH_RANGE = {"converted": 1.0, "full": 1.25}  # predictions are over-smoothed
_FOLLOWED_SEMITONES = 8.0  # a register this far off is followed, however wide the speaker's range
# Voicing above this is sounded. RAPT and Harvest call more of a vowel's faint edges voiced.
_VOICED = {"converted": 0.25, "full": 0.38}
_VOICED_BY_OTHERS = 0.6
_VOICING_REACH = 10  # frames by which predicted voicing may go beyond the source's
_SURELY_VOICED = 0.9  # periodicity
# Under the first, energy stays the source's: in all but loud frames, or in digital silence alone.
_PREDICTED_DB = {"converted": (-15.0, 0.0), "full": (-90.0, -75.0)}
_TREND_FRAMES = 60  # to either side
_PAUSE = 3e-3  # of the speech level; what is fainter has no trend, and gets the target's own quiet
_MOST_TREND = 0.03  # nepers: a quarter of a dB
# Reverberation and its removal distort the input's loudness, and draw out its voicing.
_MORE_TREND_IN_ROOM, _MORE_VOICED_IN_ROOM = 0.5, 0.12


def guided_by_source(
    voice: "Voice", source: Streams, predicted: Streams, options: ConversionSettings
) -> Speech:
    strength = options.strength_of("spectrum")
    shape = morphed(Batch(source["mcep"][:, 1:], source.lengths), predicted["mcep"], strength)
    energy = log_energy(source["mcep"], voice.grid)
    if "prosody" in predicted:
        change = keeping_onsets(voice, source, _change(voice, source, predicted, energy), options)
        energy += min(strength, 1) * _without_trend(change, source)
    f0 = source["f0"] if options.pitch == "melody" else _f0(voice, source, predicted, options)
    return Speech(shape, energy, f0)


def keeping_onsets(
    voice: "Voice", source: Streams, change: Tensor, options: ConversionSettings, share: float = 1.0
) -> Tensor:
    """(N,) a `change` of energy. With `gv=full`, bursts and onsets keep the input's sharpness."""
    if (options.generation or voice.settings.generation, voice.settings.gv) != ("mlpg_gv", "full"):
        return change
    slow = slow_part(Batch(change[:, None], source.lengths))[:, 0]
    return change.lerp(slow, share * (1 - in_room(source)))


def _change(voice: "Voice", source: Streams, predicted: Streams, energy: Tensor) -> Tensor:
    c0, _, _ = voice.target.prosody(predicted, source["level"])
    change = log_energy(torch.cat([c0[:, None], predicted["mcep"]], 1), voice.grid) - energy
    decibels = 10 * (source["power"] / source["level"]).log10()
    quiet, loud = _PREDICTED_DB[voice.settings.prosody]
    return change * ((decibels - quiet) / (loud - quiet)).clamp(0, 1)


def _without_trend(change: Tensor, source: Streams) -> Tensor:
    """The mapper would bring every stretch to the usual loudness."""
    power = source.batch("power")
    weight = power.values / source["level"]
    before = power.like(weight + _PAUSE).sum_within(_TREND_FRAMES)
    allowed = _MOST_TREND + _MORE_TREND_IN_ROOM * in_room(source)
    for _ in range(2):  # once leaves some of a trend that one loud syllable makes
        after = power.like(weight * (2 * change).exp() + _PAUSE).sum_within(_TREND_FRAMES)
        trend = 0.5 * (after / before).log().float()
        change -= trend - trend.clamp(-allowed, allowed)
    return change


def _f0(voice: "Voice", source: Streams, predicted: Streams, options: ConversionSettings) -> Tensor:
    old, new, f0 = voice.source.pitch, voice.target.pitch, source.batch("f0")
    contour = new_contour = old.contour(f0)
    unusual = old.unusual(old.register(f0), _FOLLOWED_SEMITONES)
    voiced = f0.values > 0
    if "prosody" in predicted:
        _, pitch, voicing = voice.target.prosody(predicted, source["level"])
        pitch = _PITCH_RANGE[voice.settings.prosody] * pitch
        new_contour = torch.lerp(contour, pitch, _PREDICTED_PITCH)
        sure = voiced & (source["periodicity"] > _SURELY_VOICED)
        near = f0.like(voiced).sum_within(_VOICING_REACH) > _VOICING_REACH / 2
        share = min(options.strength_of("pitch"), 1) * (1 - unusual) * (near | voiced) * ~sure
        own_tracker = voice.settings.f0.tracker == "torch"
        least = _VOICED[voice.settings.prosody] if own_tracker else _VOICED_BY_OTHERS
        threshold = least + _MORE_VOICED_IN_ROOM * in_room(source)
        voiced = torch.lerp(voiced.float(), voicing, share) > threshold
    new_contour = torch.lerp(new_contour, contour * old.deviation / new.deviation, unusual)
    before = old.hertz(contour)
    return before * (new.hertz(new_contour) / before) ** options.strength_of("pitch") * voiced
