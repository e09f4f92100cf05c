import logging
import struct
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import soundfile

from vtorch.errors import DataError
from vtorch.files import audio
from vtorch.files.audio import Audio, has_embedded_audio, probe_audio, read_audio, write_audio

TONE = (0.5 * np.sin(np.arange(8000) * 0.1)).astype(np.float32)
PCM = np.rint(TONE * 32768).astype("<i2")


@pytest.fixture
def sound(tmp_path):
    def save(samples, subtype="FLOAT", format="WAV", rate=16000):
        soundfile.write(tmp_path / "sound.wav", samples, rate, subtype, format=format)
        return tmp_path / "sound.wav"

    return save


def riff(data, declared):
    format = struct.pack("<4sIHHIIHH", b"fmt ", 16, 1, 1, 16000, 32000, 2, 16)
    size = min(declared + 36, 2**32 - 1)
    return struct.pack("<4sI4s24s4sI", b"RIFF", size, b"WAVE", format, b"data", declared) + data


@pytest.mark.parametrize(
    ("format", "subtype", "tolerance"),
    [
        ("WAV", "PCM_U8", 1e-2),
        ("WAV", "PCM_16", 1e-4),
        ("WAV", "PCM_24", 1e-6),
        ("WAVEX", "PCM_32", 1e-6),
        ("WAV", "DOUBLE", 1e-6),
        ("WAV", "ULAW", 2e-2),
        ("FLAC", "PCM_16", 1e-4),
        ("OGG", "VORBIS", 5e-2),
        ("MP3", "MPEG_LAYER_III", 5e-2),
    ],
)
def test_any_encoding_is_read_by_content(sound, format, subtype, tolerance):
    result = read_audio(sound(TONE, subtype, format))
    assert (result.rate, result.samples.dtype, len(result.samples)) == (16000, np.float32, 8000)
    np.testing.assert_allclose(result.samples[500:-500], TONE[500:-500], atol=tolerance)


@pytest.mark.parametrize(("order", "dtype"), [("01", "<i2"), ("10", ">i2")])
def test_sphere_named_wav(saved, order, dtype):
    header = (
        "NIST_1A\n   1024\nchannel_count -i 1\nsample_count -i 8000\nsample_rate -i 16000\n"
        f"sample_n_bytes -i 2\nsample_byte_format -s2 {order}\nend_head\n"
    )
    path = saved(header.encode().ljust(1024) + PCM.astype(dtype).tobytes(), "a.wav")
    np.testing.assert_array_equal(read_audio(path).samples * 32768, PCM)


@pytest.mark.parametrize("declared", [16000, 900_000, 2**32 - 1])
def test_wav_shorter_than_its_header_claims(saved, declared):
    path = saved(riff(PCM.tobytes(), declared), "é, #1.WAV")
    assert probe_audio(path).seconds == 0.5
    np.testing.assert_array_equal(read_audio(path).samples * 32768, PCM)


@pytest.mark.parametrize(("format", "subtype"), [("FLAC", None), ("MP3", None), ("OGG", None)])
def test_blocks_join_without_a_seam(sound, monkeypatch, format, subtype):
    path = sound(np.tile(TONE, 4), subtype, format)
    monkeypatch.setattr(audio, "_BLOCK", 1000)
    np.testing.assert_allclose(read_audio(path).samples, soundfile.read(path)[0], atol=1e-6)


def test_memory_is_the_mono_result(sound, monkeypatch):
    path = sound(np.tile(TONE[:, None], (100, 2)))
    monkeypatch.setattr(audio, "_BLOCK", 20_000)
    tracemalloc.start()
    samples = read_audio(path).samples
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.2 * samples.nbytes


def test_stereo_is_mixed_down_and_logged(sound, caplog):
    caplog.set_level(logging.INFO)
    path = sound(np.column_stack([TONE, 0 * TONE]))
    np.testing.assert_array_equal(read_audio(path).samples, TONE / 2)
    np.testing.assert_array_equal(read_audio(path, 1).samples, TONE)
    assert not read_audio(path, 2).samples.any()
    assert [record.levelname for record in caplog.records] == ["INFO"]
    for channel in (0, 3):
        with pytest.raises(DataError, match=f"no channel {channel}"):
            read_audio(path, channel)


def test_cancelling_channels_are_refused(sound):
    path = sound(np.column_stack([TONE, -0.9 * TONE]))
    with pytest.raises(DataError, match=r"cancel.*channel setting"):
        read_audio(path)
    np.testing.assert_array_equal(read_audio(path, 1).samples, TONE)


def test_clipping_warns_but_a_normalised_peak_does_not(sound, caplog):
    read_audio(sound(np.append(TONE, 1), "PCM_16"))
    assert not caplog.records
    read_audio(sound((3 * TONE).clip(-1, 1), "PCM_16"))
    assert "clipped" in caplog.text


def test_floats_on_an_integer_scale_are_scaled_down(sound, caplog):
    np.testing.assert_allclose(read_audio(sound(TONE * 32768)).samples, 2 * TONE, atol=1e-4)
    assert "scaled down" in caplog.text


@pytest.mark.parametrize(
    ("samples", "rate", "cause"),
    [
        (TONE[:0], 16000, "too short"),
        (TONE[:799], 16000, "too short"),
        (np.append(TONE, np.nan), 16000, "NaN"),
        (np.append(TONE, -np.inf), 16000, "NaN or infinite"),
        (TONE, 250, "rate of 250 Hz"),
        (np.zeros((900, 65)), 16000, "65 channels"),
    ],
)
def test_unusable_audio(sound, samples, rate, cause):
    with pytest.raises(DataError, match=rf"sound\.wav: .*{cause}"):
        read_audio(sound(samples, rate=rate))


def test_files_that_are_not_audio(saved, tmp_path):
    for path, cause in [
        (saved(b"", "a.wav"), "is empty"),
        (saved("notes\n" * 50, "b.wav"), "isn't audio"),
        (saved(PCM.tobytes(), "c.raw"), "raw samples"),
        (tmp_path / "absent.wav", "No such file"),
        (tmp_path, "can't be read"),
    ]:
        with pytest.raises(DataError, match=cause):
            read_audio(path)


def flac_declaring(path, frames):
    data = bytearray(path.read_bytes())
    data[22:26] = frames.to_bytes(4)
    path.write_bytes(data)
    return path


def test_declared_length_is_checked_first(sound):
    with pytest.raises(DataError, match="longer than 3 hours"):
        probe_audio(flac_declaring(sound(TONE, None, "FLAC"), 2**32 - 1))


def test_flac_from_a_pipe_declares_no_length(sound):
    path = flac_declaring(sound(PCM, None, "FLAC"), 0)
    assert probe_audio(path).frames == 8000
    np.testing.assert_array_equal(read_audio(path).samples * 32768, PCM)


def test_mp3_with_padding_in_front(sound, saved):
    path = saved(bytes(300) + sound(TONE, None, "MP3").read_bytes(), "a.mp3")
    assert len(read_audio(path).samples) == 8000


def test_mview_audio(saved, matlab_bytes):
    tongue = ("TT", np.uint8(100), np.ones((50, 6)))
    path = saved(matlab_bytes(x=[tongue, ("audio", np.uint16(16000), TONE[:, None])]))
    assert has_embedded_audio(path)
    assert probe_audio(path) == audio.AudioInfo("MVIEW", 16000, 8000, 1)
    np.testing.assert_array_equal(read_audio(path).samples, TONE)
    path = saved(matlab_bytes(x=[tongue]))
    assert not has_embedded_audio(path)
    with pytest.raises(DataError, match="no AUDIO"):
        read_audio(path)


def test_written_wav_is_exact_and_saturates(tmp_path, monkeypatch):
    monkeypatch.setattr(audio, "_BLOCK", 3000)
    write_audio(tmp_path / "new" / "a.wav", Audio(np.append(TONE, [1.5, -1.5]), 16000))
    expected = np.append(PCM, [32767, -32768]).astype("<i2").tobytes()
    assert (tmp_path / "new" / "a.wav").read_bytes() == riff(expected, len(expected))


def test_nan_is_never_written(tmp_path):
    with pytest.raises(DataError, match="NaN"):
        write_audio(tmp_path / "a.wav", Audio(np.append(TONE, np.nan), 16000))
    assert not list(tmp_path.iterdir())


def test_full_disk_gives_one_error_and_keeps_the_old_file(saved, tmp_path):
    pytest.importorskip("resource")
    path = saved("old", "a.wav")
    script = """
import resource, sys, numpy
from vtorch.errors import DataError
from vtorch.files.audio import Audio, write_audio
resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))
try:
    write_audio(sys.argv[1], Audio(numpy.zeros(16000), 16000))
except DataError as error:
    print(error)
"""
    result = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True)
    assert "a.wav: can't be written" in result.stdout
    assert not result.stderr
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"
