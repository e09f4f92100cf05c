"""Speech from EMA alone. Its prosody is predicted, or taken from what `prosody_from=` names."""

from dataclasses import replace
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from vtorch.analysis.mcep import log_energy
from vtorch.analysis.streams import Streams
from vtorch.generate.mlpg import smooth
from vtorch.rendering.settings import ConversionSettings
from vtorch.rendering.speech import Speech
from vtorch.settings.config import require

if TYPE_CHECKING:
    from vtorch.voice.voice import Voice

_LEVEL = 0.05**2  # mean square of speech that has no recording to follow: -26 dB of full scale
_VOICED = 0.55  # about as many frames are then voiced as in STEM-E2VA's recordings


def steady_level(frames: Streams) -> dict[str, Tensor]:
    """`power` and `level`, in place of a recording's."""
    level = torch.full((sum(frames.lengths),), _LEVEL, device=frames.device)
    return {"power": level, "level": level}


def shifted(voice: "Voice", measured: Streams, options: ConversionSettings) -> Streams:
    """With `options.shift` added to the EMA. The unedited track then gives the prosody."""
    if not options.shift:
        return measured
    names, ema = voice.source.track_names, measured["ema"]
    for name in options.shift:
        require(
            name in names,
            f"shift.{name}: there is no such coordinate. Choose among: {', '.join(names)}.",
        )
    offsets = ema.new_tensor([options.shift.get(name, 0) for name in names]).view(-1, 2)
    unedited = {} if options.prosody_from else {"reference_ema": ema}
    return measured.adding(ema=ema + offsets, **unedited)


def from_ema(
    voice: "Voice", measured: Streams, predicted: Streams, options: ConversionSettings
) -> Speech:
    if "reference_ema" in measured:
        unedited = measured.adding(ema=measured["reference_ema"])
        held = _as_predicted(voice, unedited, voice(unedited, options.generation))
        return replace(held, spectrum=predicted["mcep"])
    if options.prosody_from:  # the audio that was measured is then the reference's
        return Speech(predicted["mcep"], log_energy(measured["mcep"], voice.grid), measured["f0"])
    return _as_predicted(voice, measured, predicted)


def _as_predicted(voice: "Voice", measured: Streams, predicted: Streams) -> Speech:
    c0, pitch, voicing = voice.target.prosody(predicted, measured["level"])
    # c0 goes with the spectrum as it was before its variance was restored.
    plain = smooth(predicted.batch("mlpg")).values if "mlpg" in predicted else predicted["mcep"]
    energy = log_energy(torch.cat([c0[:, None], plain], 1), voice.grid)
    return Speech(predicted["mcep"], energy, voice.target.pitch.hertz(pitch) * (voicing > _VOICED))
