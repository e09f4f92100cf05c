"""Speech from EMA alone. With no audio to follow, pitch, voicing and loudness are as predicted."""

import torch

from vtorch.analysis.streams import Streams
from vtorch.analysis.waves import Waves
from vtorch.voice.voice import Voice

_LEVEL = 0.05**2  # mean square of the speech: -26 dB of full scale
_VOICED = 0.4
_SUNG_HZ = 40.0, 2000.0


def steady_streams(waves: Waves) -> Streams:
    """What stands for the analysis of audio that there isn't."""
    level = torch.full_like(waves.frames.values, _LEVEL, dtype=torch.float32)
    return Streams({"power": level, "level": level}, waves.frames.lengths)


def as_predicted(voice: Voice, predicted: Streams, pitch_shift: float) -> Streams:
    """For a vocoder: `mcep` (N, order + 1) and `f0` (N,) Hz. `pitch_shift` is in semitones."""
    shape = predicted["mcep"]
    c0, pitch, voicing = voice.target.prosody(predicted, shape.new_full((len(shape),), _LEVEL))
    f0 = (voice.target.pitch.hertz(pitch) * 2 ** (pitch_shift / 12)).clamp(*_SUNG_HZ)
    mcep = torch.cat([c0[:, None], shape], 1)
    return Streams({"mcep": mcep, "f0": f0 * (voicing > _VOICED)}, predicted.lengths)
