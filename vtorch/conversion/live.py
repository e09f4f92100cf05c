"""A voice's streams, and `live=true`: a whole recording through one, less its delay."""

import numpy as np

from vtorch.conversion.result import Conversion
from vtorch.errors import DataError, SettingsError
from vtorch.files.audio import Audio
from vtorch.files.ema import Articulation
from vtorch.live import require_live
from vtorch.live.stream import SpeechStream, Stream, TrackStream
from vtorch.live.synthesis import Synthesiser
from vtorch.rendering.settings import ConversionSettings
from vtorch.synthesize.learned import Learned
from vtorch.voice.voice import Voice


def open_stream(voice: Voice, rate: int, pitch_shift: float) -> Stream:
    require_live(voice.settings)
    voice.task.check_options(ConversionSettings(pitch_shift=pitch_shift))
    assert voice.live
    if not voice.task.makes_speech:
        return TrackStream(voice.live, rate, voice.target.track_names)
    assert isinstance(voice.vocoder, Learned)
    synthesiser = Synthesiser(voice.vocoder, voice.grid, voice.settings.seed)
    return SpeechStream(voice.live, rate, synthesiser, pitch_shift)


def streamed(voice: Voice, name: str, audio: Audio, pitch_shift: float) -> Conversion:
    """At the recording's own rate, as a stream of it would be."""
    try:
        stream = open_stream(voice, audio.rate, pitch_shift)
    except SettingsError as error:
        raise DataError(f"{name}: can't be converted live. {error}") from error
    frames: list[np.ndarray] = []
    stream.observer = frames.append
    output = np.concatenate([stream(audio.samples), stream(np.zeros(stream.delay))])
    synthetic = voice.record.synthetic
    if stream.columns:
        times, tracks = output[:, 0], output[:, 1:]
        layout, nothing = voice.target.profile.layout, np.zeros((len(times), 0), np.float32)
        ema = None
        if layout:
            ema = Articulation(layout.sensors, tracks.reshape(len(times), -1, 2), times)
        named = dict(zip(stream.columns[1:], tracks.T, strict=True))
        return Conversion(audio, nothing, 0 * times, times, times, ema, named, synthetic=synthetic)
    times = stream.frame_times(0, sum(map(len, frames)))
    kept, times = np.concatenate(frames)[times >= 0], times[times >= 0]
    sound = Audio(output[stream.delay :], audio.rate)
    return Conversion(sound, kept[:, 1:], kept[:, 0], times, times, None, synthetic=synthetic)
