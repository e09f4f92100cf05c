"""Speech from EMA alone. With no audio to follow, pitch, voicing and loudness are as predicted."""

import torch

from vtorch.analysis.streams import Streams
from vtorch.analysis.waves import Waves
from vtorch.conversion.prosody import SUNG_HZ
from vtorch.conversion.settings import ConversionSettings
from vtorch.synthesize.mlsa import log_energy, with_energy
from vtorch.voice.voice import Voice

_LEVEL = 0.05**2  # mean square of the speech: -26 dB of full scale
_VOICED = 0.55  # about as many frames are then voiced as in speech


def steady_streams(waves: Waves) -> Streams:
    """What stands for the analysis of audio that there isn't."""
    level = torch.full_like(waves.frames.values, _LEVEL, dtype=torch.float32)
    return Streams({"power": level, "level": level}, waves.frames.lengths)


def as_predicted(
    voice: Voice, measured: Streams, predicted: Streams, options: ConversionSettings
) -> Streams:
    """For a vocoder: `mcep` (N, order + 1) and `f0` (N,) Hz."""
    c0, pitch, voicing = voice.target.prosody(predicted, measured["level"])
    # c0 goes with the spectrum as it was before its variance was restored.
    restored = (options.generation or voice.settings.generation) == "mlpg_gv"
    plain = voice(measured, "mlpg") if restored else predicted
    energy = log_energy(torch.cat([c0[:, None], plain["mcep"]], 1), voice.grid)
    f0 = (voice.target.pitch.hertz(pitch) * 2 ** (options.pitch_shift / 12)).clamp(*SUNG_HZ)
    mcep = with_energy(predicted["mcep"], energy, voice.grid)
    return Streams({"mcep": mcep, "f0": f0 * (voicing > _VOICED)}, predicted.lengths)
