"""Predicted tracks, such as EMA, and their standard deviations."""

from typing import TYPE_CHECKING

import torch
from torch import Tensor

from vtorch.analysis.streams import Streams
from vtorch.rendering.settings import ConversionSettings
from vtorch.settings import Generation

if TYPE_CHECKING:
    from vtorch.voice.voice import Voice


def render_tracks(voice: "Voice", measured: Streams, options: ConversionSettings) -> Streams:
    """`tracks` (N, K) and, if the model was calibrated, their standard deviations `tracks_sd`.

    Where the input is not speech, the tracks rest at the training mean. There, and where it is
    unlike the training data, the deviations rise to those of the training data itself.
    """
    tracks, std = tracks_and_std(voice, measured, options.generation)
    mean, spread = training_moments(voice)
    absent = measured["non_speech"][:, None]
    scale, offset = _normaliser(voice, options.speaker, tracks)
    streams = {"tracks": offset + scale * tracks.lerp(mean, absent)}
    if hasattr(voice, "calibration"):
        unknown = voice.domain.novelty(voice.source, measured)[:, None].maximum(absent)
        std = std * voice.calibration.flatten()
        streams["tracks_sd"] = scale * std.lerp(std.maximum(spread), unknown)
    return Streams(streams, measured.lengths)


def tracks_and_std(
    voice: "Voice", measured: Streams, generation: Generation | None = None
) -> tuple[Tensor, Tensor]:
    """(N, K) each. The second is the mapper's own deviation, which needs calibrating."""
    predicted = voice(measured, generation)
    tracks, std = voice.target.tracks(predicted), predicted["feature_variance"].sqrt()
    return tracks, std if std.shape == tracks.shape else std.mean(1, True).expand_as(tracks)


def training_moments(voice: "Voice", speaker: str | None = None) -> tuple[Tensor, Tensor]:
    """(K,) each: the tracks' mean and standard deviation in training."""
    mean, spread = voice.target.mean, voice.target.deviation
    if statistics := voice.target.profile.ema_statistics:
        mean = mean.new_tensor(statistics.mean)
        spread = mean.new_tensor(statistics.frame_covariance).diagonal().sqrt()
    scale, offset = _normaliser(voice, speaker, mean)
    return offset + scale * mean, scale * spread


def _normaliser(voice: "Voice", speaker: str | None, like: Tensor) -> Tensor:
    """(2, K) the scale and offset from the mean speaker's coordinates to that speaker's own."""
    own = voice.record.speakers.get(speaker or "")
    values = [own.scale, own.offset] if own else [[1.0], [0.0]]
    return torch.tensor(values, device=like.device)
