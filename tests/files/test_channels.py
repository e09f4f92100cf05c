import logging

import av
import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import correlate, fftconvolve, lfilter, resample_poly

from vtorch.corpus import find_recordings
from vtorch.corpus.demo import acoustics, gestures
from vtorch.corpus.demo.voices import VOICES
from vtorch.errors import DataError
from vtorch.files import decoding
from vtorch.files.audio import audio_from_array, read_audio

RATE = 16000


def sentence(seed):
    rng, voice = np.random.default_rng(seed), VOICES["synthetic_low"]
    said = gestures.articulate(gestures.make_sentence(rng), voice, rng)
    return np.resize(acoustics.speak(said, voice, rng), 2 * RATE).astype(np.float32)


SPEECH = sentence(0)
T = np.arange(len(SPEECH)) / RATE
NOISE = np.random.default_rng(0).normal(size=len(SPEECH))
ENVELOPE = lfilter([0.005], [1, -0.995], np.abs(SPEECH))
NOT_SPEECH = {
    "laryngograph": (np.cumsum(110 + 20 * np.sin(3 * T)) / RATE % 1 - 0.5) * 8 * ENVELOPE,
    "EMA": 40 + 8 * np.sin(25 * T),
    "EMA with a dropout": np.where(abs(T - 1) < 0.02, np.nan, 8 * np.sin(25 * T)),
    "sync pulses": 0.9 * (T % 0.5 < 0.002),
    "a sync level": 0.9 * (T > 0.3),
    "beeps": 0.9 * np.sin(6000 * T) * (T % 1 < 0.1),
    "silence": 0 * T,
    "hiss": 0.2 * NOISE,
    "crosstalk": 0.003 * SPEECH + 1e-5 * NOISE,
}
ROOM = np.r_[1, 0.04 * NOISE[:4000] * np.exp(-np.arange(4000) / 700)]
SAME_SOUND = {
    "inverted": -0.9 * SPEECH,
    "delayed": 0.7 * np.roll(SPEECH, 25),
    "in a room": 0.5 * fftconvolve(SPEECH, ROOM)[: len(SPEECH)],
    "noisy": SPEECH + 0.1 * SPEECH.std() * NOISE,
}


@pytest.mark.parametrize("gain", [1, 0.01])
@pytest.mark.parametrize("place", [0, 1])
@pytest.mark.parametrize("kind", NOT_SPEECH)
def test_the_speech_is_used_and_named(caplog, kind, place, gain):
    caplog.set_level(logging.INFO)
    speech = np.float32(1 if kind == "crosstalk" else gain) * SPEECH
    channels = [NOT_SPEECH[kind]]
    channels.insert(place, speech)
    assert_array_equal(audio_from_array(np.array(channels), RATE).samples, speech)
    assert caplog.messages == [f"the array: using channel {place + 1} of 2 as the speech"]


def test_copies_are_mixed(caplog):
    caplog.set_level(logging.INFO)
    assert_allclose(audio_from_array([SPEECH, SPEECH / 2], RATE).samples, 0.75 * SPEECH, atol=1e-7)
    assert not audio_from_array(np.zeros((900, 2)), RATE).samples.any()
    assert caplog.messages == ["the array: mixed 2 channels down to one"] * 2


@pytest.mark.parametrize("kind", SAME_SOUND)
def test_of_two_microphones_one_is_taken(kind):
    channels = np.array([SPEECH, SAME_SOUND[kind], NOT_SPEECH["laryngograph"]], np.float32)
    result = audio_from_array(channels, RATE).samples
    assert any(np.array_equal(result, channel) for channel in channels[:2])


def test_two_speakers_are_refused_with_a_remedy_that_works():
    channels = np.array([SPEECH, 0 * T, 0.3 * sentence(1)], np.float32)
    with pytest.raises(DataError, match=r"channels 1 and 3.* channel=1 \(corpus\.channel=1"):
        audio_from_array(channels, RATE)
    assert_array_equal(audio_from_array(channels, RATE, channel=3).samples, channels[2])
    for channel in (0, 4):
        with pytest.raises(DataError, match=f"no channel {channel}"):
            audio_from_array(channels, RATE, channel)


def test_a_held_vowel_beside_its_laryngograph_is_unclear():
    source = (110 * T % 1 - 0.5) * np.hanning(len(T))
    vowel = lfilter([0.05], [1, -1.9, 0.975], source)
    with pytest.raises(DataError, match="different sounds"):
        audio_from_array([source, vowel], RATE)
    assert_allclose(audio_from_array([0 * T, vowel], RATE).samples, vowel, atol=1e-6)


def test_speech_is_found_late_in_a_long_file(tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "BLOCK", 2 * RATE)
    speech = np.pad(SPEECH, (20 * RATE, 5 * RATE))
    pulses = np.resize(NOT_SPEECH["sync pulses"], len(speech))
    soundfile.write(tmp_path / "a.wav", np.c_[pulses, speech], RATE, "FLOAT")
    assert_array_equal(read_audio(tmp_path / "a.wav").samples, speech)


def video(path, picture, codec, tracks, default=None):
    """Two seconds of a still picture, and mono tracks at 48 kHz."""
    with av.open(path, "w", format={".MTS": "mpegts"}.get(path.suffix)) as file:
        film = file.add_stream(picture, rate=25, width=32, height=32, pix_fmt="yuv420p")
        streams = [file.add_stream(codec, rate=48000, layout="mono") for _ in tracks]
        for at, stream in enumerate(streams):
            stream.disposition = av.stream.Disposition(int(at == default))
        waves = [resample_poly(track, 3, 1).astype(np.float32).reshape(50, -1) for track in tracks]
        for at in range(50):
            frame = av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8))
            frame.pts = at
            file.mux(film.encode(frame))
            for stream, wave in zip(streams, waves, strict=True):
                frame = av.AudioFrame.from_ndarray(wave[at][None], "flt", "mono")
                frame.sample_rate, frame.pts = 48000, at * wave.shape[1]
                file.mux(stream.encode(frame))
        for stream in film, *streams:
            file.mux(stream.encode())
    return path


def likeness(path, expected):
    """The correlation at the best lag, since codecs add a delay."""
    found = resample_poly(read_audio(path).samples, 1, 3)
    assert len(found) == pytest.approx(len(expected), abs=1000)
    return correlate(found, expected).max() / np.linalg.norm(found) / np.linalg.norm(expected)


@pytest.mark.parametrize("before", [[], ["silence"], ["hiss", "beeps"]], ids=len)
@pytest.mark.parametrize(
    ("name", "picture", "codec"),
    [
        ("a.mpg", "mpeg2video", "mp2"),
        ("a.MTS", "mpeg2video", "ac3"),
        ("a.mxf", "mpeg2video", "pcm_s24le"),
        ("a.mp4", "mpeg4", "aac"),
    ],
)
def test_a_videos_track_with_the_speech_is_read(tmp_path, caplog, name, picture, codec, before):
    video(tmp_path / name, picture, codec, [*(0.5 * NOT_SPEECH[k] for k in before), SPEECH])
    [recording] = find_recordings(tmp_path)
    assert likeness(recording.audio, SPEECH) > 0.95
    assert not caplog.records


def test_flash_video(tmp_path, caplog):
    assert likeness(video(tmp_path / "a.flv", "flv", "aac", [SPEECH]), SPEECH) > 0.95
    assert not caplog.records


@pytest.mark.parametrize("default", [0, 1])
def test_of_two_spoken_tracks_the_default_is_read_and_named(tmp_path, caplog, default):
    caplog.set_level(logging.INFO)
    tracks = [SPEECH, sentence(1)]
    path = video(tmp_path / "a.mkv", "mpeg4", "flac", tracks, default)
    assert likeness(path, tracks[default]) > 0.95
    assert f"using audio track {default + 1} of 2" in caplog.text


def test_real_laryngographs(real_data):
    recordings = [soundfile.read(path, dtype="f4")[0] for path in real_data.glob("data/egg/*")]
    # A few have a second microphone instead, which is as quiet as the first.
    with_laryngograph = [channels for channels in recordings if channels[:, 1].std() > 0.1]
    assert len(with_laryngograph) == 16
    for channels in with_laryngograph:
        for order in (channels, channels[:, ::-1]):
            assert_array_equal(audio_from_array(order, RATE).samples, channels[:, 0])
