import re
from contextlib import suppress

import av
import numpy as np
import pytest
import soundfile
from scipy.signal import lfilter

from vtorch.conversion.output import OutputSettings
from vtorch.errors import DataError, SettingsError
from vtorch.files import decoding
from vtorch.files.audio import Audio


def ffmpeg_loudness(samples, rate):
    graph = av.filter.Graph()
    source = graph.add_abuffer(format="dbl", sample_rate=rate, layout="mono")
    graph.link_nodes(source, graph.add("ebur128", "metadata=1"), graph.add("abuffersink"))
    graph.configure()
    frame = av.AudioFrame.from_ndarray(samples[None], "dbl", "mono")
    frame.sample_rate = rate
    graph.push(frame)
    graph.push(None)
    found = {}
    with suppress(av.EOFError):
        while True:
            found |= graph.pull().metadata
    return float(found["lavfi.r128.I"])


def tone(seconds=1.0, level=0.1, rate=16000, hertz=997):
    wave = level * np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)
    return Audio(wave.astype(np.float32), rate)


@pytest.fixture
def written(tmp_path):
    def write(audio, **settings):
        output = OutputSettings(**settings)
        output.write(path := tmp_path / f"a{output.suffix}", audio)
        return soundfile.read(path)

    return write


@pytest.mark.parametrize("rate", [8000, 16000, 44100, 96000])
def test_the_standards_own_tone(written, rate):
    """At full scale, 997 Hz is -3.01 LUFS."""
    samples, _ = written(tone(rate=rate), loudness=-23.01, out_format="wav24")
    assert np.sqrt(2 * np.mean(samples**2)) == pytest.approx(0.1, rel=1e-3)


@pytest.mark.parametrize(("level", "loudness"), [(0.2, -45), (0.2, -16), (0.001, -23)])
def test_levelled_as_ffmpeg_measures_it(written, rng, level, loudness):
    """Loud and soft stretches and long pauses, so that both gates matter."""
    envelope = np.repeat([1, 0.22, 0.22, 0.01, 0.01, 0.01, 0.01, 0, 1], 16000)
    noise = lfilter([0.5], [1, -0.8], rng.uniform(-1, 1, len(envelope)))
    audio = Audio((level * envelope * noise).astype(np.float32), 16000)
    before = audio.samples.copy()
    samples, rate = written(audio, loudness=loudness, out_rate=48000, out_format="flac24")
    assert ffmpeg_loudness(samples, rate) == pytest.approx(loudness, abs=0.03)
    np.testing.assert_array_equal(audio.samples, before)


def test_a_syllable_is_as_loud_as_if_it_went_on(written, caplog):
    samples, _ = written(tone(0.15), loudness=-23.01)
    assert samples.max() == pytest.approx(0.1, rel=0.01)
    assert "one block" in caplog.text


def test_what_would_clip_is_refused_with_the_level_that_fits(written, tmp_path):
    audio = tone(level=0.02)
    audio.samples[8000] = 0.5
    with pytest.raises(DataError, match=r"a\.wav: not written, as it would clip") as caught:
        written(audio, loudness=-23)
    assert not list(tmp_path.iterdir())
    most = int(re.search(r"loudness=(-\d+)", str(caught.value))[1])
    assert 0.87 < written(audio, loudness=most)[0].max() <= 0.98


@pytest.mark.parametrize("level", [0, 1e-4])
def test_silence_is_not_levelled(written, level):
    with pytest.raises(DataError, match="silent"):
        written(tone(level=level), loudness=-23)


@pytest.mark.parametrize("kind", ["wav", "wav24", "flac", "flac24"])
def test_formats_are_exact(written, tmp_path, monkeypatch, kind):
    monkeypatch.setattr(decoding, "BLOCK", 7000)
    audio, bits = tone(), 24 if "24" in kind else 16
    audio.samples[:2] = 1.5, -1.5
    samples, _ = written(audio, out_format=kind)
    info, scale = soundfile.info(next(tmp_path.iterdir())), 2 ** (bits - 1)
    assert (info.format.lower(), info.subtype) == (kind.removesuffix("24"), f"PCM_{bits}")
    expected = np.rint(audio.samples * scale).clip(-scale, scale - 1)
    np.testing.assert_array_equal(samples * scale, expected)


@pytest.mark.parametrize("rate", [8000, 44100])
def test_another_rate_keeps_the_sound(written, rate):
    samples, found = written(tone(), out_rate=rate)
    assert found == len(samples) == rate
    np.testing.assert_allclose(samples[500:-500], tone(rate=rate).samples[500:-500], atol=1e-4)


def test_peaks_between_samples_do_not_clip(written):
    square = Audio(np.tile(np.float32([0.97, 0.97, -0.97, -0.97]), 4000), 16000)
    assert np.abs(written(square, out_rate=48000)[0]).max() < 0.99


def test_a_format_needs_its_suffix(tmp_path):
    with pytest.raises(SettingsError, match=r"must end in \.flac"):
        OutputSettings(out_format="flac24").write(tmp_path / "a.wav", tone())
