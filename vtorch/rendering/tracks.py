"""Predicted tracks, such as EMA, and their standard deviations."""

from typing import TYPE_CHECKING

import torch
from torch import Tensor

from vtorch.analysis.streams import Streams
from vtorch.batch import Batch
from vtorch.generate.mlpg import smooth
from vtorch.model.mappers.independent import posture
from vtorch.rendering.settings import ConversionSettings
from vtorch.settings import Generation

if TYPE_CHECKING:
    from vtorch.voice.voice import Voice


def render_tracks(voice: "Voice", measured: Streams, options: ConversionSettings) -> Streams:
    """`tracks` (N, K) and, if the model was calibrated, their standard deviations `tracks_sd`.

    Where the input is not speech, the tracks keep still: at their mean over the recording's long
    pauses, or for other sounds at the training mean. There, and where the input is unlike the
    training data, the deviations rise to those of the training data itself. A new speaker is
    predicted by the speaker-independent mapper, with its deviations.
    """
    tracks, std = tracks_and_std(voice, measured, options.generation)
    mean, spread = training_moments(voice)
    absent, muted = measured["non_speech"][:, None], measured["muted"][:, None]
    new = torch.zeros_like(absent)
    if voice.independent:
        new = voice.domain.new_speaker(voice.source, measured)[:, None]
        tracks = tracks.lerp(independent_tracks(voice, measured), new) if new.any() else tracks
    frames = Batch(tracks, measured.lengths)
    rest = frames.mean(quiet := absent - muted)[frames.owner]
    scale, offset = _normaliser(voice, options.speaker, tracks)
    streams = {"tracks": offset + scale * ((1 - absent) * tracks + quiet * rest + muted * mean)}
    if hasattr(voice, "calibration"):
        std = std * voice.calibration.flatten()
        std = std.lerp(std.maximum(spread), voice.domain.novelty(voice.source, measured)[:, None])
        # A model of one speaker could leave nobody out.
        std = std.lerp(getattr(voice, "new_speaker_std", spread), new)
        streams["tracks_sd"] = scale * std.lerp(std.maximum(spread), absent)
    return Streams(streams, measured.lengths)


def tracks_and_std(
    voice: "Voice", measured: Streams, generation: Generation | None = None
) -> tuple[Tensor, Tensor]:
    """(N, K) each, for a training speaker. The mapper's own deviation needs calibrating."""
    predicted = voice(measured, generation)
    tracks, std = voice.target.tracks(predicted), predicted["feature_variance"].sqrt()
    if voice.independent and (share := voice.independent.share):
        own = posture(Batch(tracks - training_moments(voice)[0], measured.lengths))
        tracks = tracks.lerp(own + independent_tracks(voice, measured), share)
    return tracks, std if std.shape == tracks.shape else std.mean(1, True).expand_as(tracks)


def independent_tracks(voice: "Voice", measured: Streams) -> Tensor:
    """(N, K) from the speaker-independent mapper alone."""
    assert voice.independent
    means = voice.independent(voice.source(measured).with_deltas()).means
    return voice.target.tracks(voice.target.columns.unpack(smooth(means)))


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
