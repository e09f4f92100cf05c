import pickle
import struct
import subprocess
import sys

import av
import numpy as np
import pytest
import soundfile

from vtorch.errors import DataError
from vtorch.files import decoding
from vtorch.files.audio import (
    Audio,
    TooLong,
    audio_from_array,
    has_embedded_audio,
    read_audio,
    wav_bytes,
    write_audio,
)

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
        *((format, "PCM_16", 1e-4) for format in ("FLAC", "CAF", "AU", "W64", "RF64", "AIFF")),
        ("AIFF", "FLOAT", 1e-6),  # AIFC
        ("AIFF", "PCM_S8", 1e-2),
        ("CAF", "ALAC_16", 1e-4),
        ("NIST", "ULAW", 2e-2),
        ("OGG", "VORBIS", 5e-2),
        ("MP3", "MPEG_LAYER_III", 5e-2),
    ],
)
def test_any_encoding_is_read_by_content(sound, format, subtype, tolerance):
    result = read_audio(sound(TONE, subtype, format))
    assert (result.rate, result.samples.dtype) == (16000, np.float32)
    # FFmpeg ends an Ogg file of a single page within a block of the right place.
    assert len(result.samples) == pytest.approx(8000, abs=512 if format == "OGG" else 0)
    np.testing.assert_allclose(result.samples[500:7500], TONE[500:7500], atol=tolerance)


@pytest.mark.parametrize(("order", "dtype"), [("01", "<i2"), ("10", ">i2")])
def test_sphere_named_wav(saved, order, dtype):
    header = (
        "NIST_1A\n   1024\nchannel_count -i 1\nsample_count -i 8000\nsample_rate -i 16000\n"
        f"sample_n_bytes -i 2\nsample_byte_format -s2 {order}\nend_head\n"
    )
    path = saved(header.encode().ljust(1024) + PCM.astype(dtype).tobytes(), "a.wav")
    np.testing.assert_array_equal(read_audio(path).samples * 32768, PCM)


def test_shorten_sphere(saved):
    def code(value, bits):
        return "0" * (value >> bits) + f"{(1 << bits) | value % (1 << bits):b}"

    # Little-endian 16-bit samples, one channel, blocks of 250; no prediction, mean or skip.
    bits = "".join(code(8, 2) + code(value, 8) for value in (5, 1, 250, 0, 0, 0))
    for block in PCM.reshape(-1, 250).tolist():
        bits += code(0, 2) + code(13, 3)
        bits += "".join(code(2 * x if x >= 0 else -2 * x - 1, 14) for x in block)
    bits += code(4, 2)
    bits += "0" * (-len(bits) % 32)
    header = (
        "NIST_1A\n   1024\nchannel_count -i 1\nsample_count -i 8000\nsample_rate -i 16000\n"
        "sample_n_bytes -i 2\nsample_byte_format -s2 01\n"
        "sample_coding -s26 pcm,embedded-shorten-v2.00\nend_head\n"
    )
    path = saved(header.encode().ljust(1024) + b"ajkg\2" + int(bits, 2).to_bytes(len(bits) // 8))
    np.testing.assert_array_equal(read_audio(path).samples * 32768, PCM)


def encoded(path, codec, samples):
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, rate=16000, layout="mono", bit_rate=48000)
        frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
        frame.sample_rate, frame.pts = 16000, 0
        container.mux(stream.encode(frame) + stream.encode())
    return path


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.m4a", "aac"), ("a.aac", "aac"), ("a.webm", "libopus"), ("a.wma", "wmav2")],
)
def test_what_phones_and_browsers_record(tmp_path, caplog, name, codec):
    result = read_audio(encoded(tmp_path / name, codec, np.tile(TONE, 4)))
    assert result.seconds == pytest.approx(2, abs=0.15)
    assert result.samples.std() == pytest.approx(TONE.std(), rel=0.1)
    assert not caplog.records


def test_many_channels_of_a_planar_codec(sound):
    path = sound(np.outer(TONE, np.ones(10)), "VORBIS", "OGG")
    np.testing.assert_allclose(read_audio(path, 10).samples[500:7500], TONE[500:7500], atol=0.05)


@pytest.mark.parametrize("declared", [0, 2, 7001, 15000, 16000, 900_000, 2**31 - 1, 2**32 - 1])
def test_wav_is_read_whole_whatever_its_header_says(saved, caplog, declared):
    path = saved(riff(PCM.tobytes(), declared), "José, #1.WAV")
    np.testing.assert_array_equal(read_audio(path).samples * 32768, PCM)
    assert ("cut off" in caplog.text) == (declared == 900_000)


@pytest.mark.parametrize("stated", [0, 5000])
@pytest.mark.parametrize(
    ("format", "chunk", "size"),
    [("AIFF", b"SSND", ">I"), ("CAF", b"data", ">Q"), ("W64", b"data", "<12xQ")],
)
def test_other_understated_sizes(sound, saved, format, chunk, size, stated):
    data = bytearray(sound(PCM, "PCM_16", format).read_bytes())
    at, field = data.index(chunk) + 4 + struct.calcsize(size), size[0] + size[-1]
    struct.pack_into(field, data, at - struct.calcsize(field), stated)
    np.testing.assert_array_equal(read_audio(saved(data)).samples * 32768, PCM)


@pytest.mark.parametrize("tail", [b"LIST\4\0\0\0INFO", b"TAG".ljust(128, b"x")])
def test_what_follows_the_samples_is_no_sound(saved, tail):
    path = saved(riff(PCM.tobytes(), 16000) + tail)
    np.testing.assert_array_equal(read_audio(path).samples * 32768, PCM)


NOISE = np.random.default_rng(0).uniform(-0.5, 0.5, 64000).astype(np.float32)


@pytest.mark.parametrize(
    "format", ["WAV", "RF64", "W64", "AIFF", "CAF", "NIST", "FLAC", "MP3", "OGG"]
)
def test_a_cut_off_file_is_used_and_named(sound, saved, caplog, format):
    path = sound(np.c_[NOISE, NOISE], None, format)
    whole = read_audio(path).samples
    assert not caplog.records
    part = read_audio(saved(path.read_bytes()[: path.stat().st_size * 3 // 4])).samples
    assert 2 < len(part) / 16000 < 3.1
    np.testing.assert_allclose(part[:-1000], whole[: len(part) - 1000], atol=1e-6)
    assert len(caplog.records) == 1 and "recording: is cut off" in caplog.text


@pytest.mark.parametrize("format", ["FLAC", "OGG"])
def test_damage_within_a_file_never_shifts_the_rest(sound, saved, format):
    data = sound(np.tile(NOISE, 5), None, format).read_bytes()
    with pytest.raises(DataError, match="damaged"):
        read_audio(saved(data[:50_000] + bytes(9000) + data[59_000:]))


@pytest.mark.parametrize("loud_first", [True, False])
def test_mp3_with_no_length_and_a_varying_bit_rate(sound, saved, caplog, loud_first):
    halves = [NOISE, 0 * NOISE] if loud_first else [0 * NOISE, NOISE]
    data = sound(np.concatenate(halves), None, "MP3").read_bytes().replace(b"Xing", bytes(4))
    assert read_audio(saved(data)).seconds == pytest.approx(8, abs=0.15)
    assert not caplog.records


def test_joined_mp3_files(tmp_path, saved):
    data = encoded(tmp_path / "a.mp3", "mp3", NOISE).read_bytes()
    assert read_audio(saved(data * 2)).seconds == pytest.approx(8, abs=0.3)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.wav", "ffconcat version 1.0\nfile sound.wav\n"),
        ("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nsound.wav\n#EXT-X-ENDLIST\n"),
    ],
)
def test_a_file_cannot_lead_to_others(sound, saved, monkeypatch, name, text):
    monkeypatch.chdir(sound(TONE).parent)
    with pytest.raises(DataError, match="isn't audio"):
        read_audio(saved(text, name))


@pytest.mark.parametrize(("format", "subtype"), [("FLAC", None), ("MP3", None), ("OGG", None)])
def test_blocks_join_without_a_seam(sound, monkeypatch, format, subtype):
    path = sound(NOISE, subtype, format)
    monkeypatch.setattr(decoding, "BLOCK", 1000)
    np.testing.assert_allclose(read_audio(path).samples, soundfile.read(path)[0], atol=1e-5)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_memory_is_the_mono_result(sound):
    # tracemalloc would count an array twice while it is resized in place.
    script = """
import re, sys, pathlib
from vtorch.files import audio, decoding
def peak():
    return 1024 * int(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1])
decoding.BLOCK = 20_000
audio.read_audio(pathlib.Path(sys.argv[1]))
before = peak()
size = audio.read_audio(pathlib.Path(sys.argv[2])).samples.nbytes
print((peak() - before) / size)
"""
    short = sound(np.tile(TONE[:, None], (4, 2)))
    short = short.rename(short.with_stem("short"))
    command = [sys.executable, "-c", script, short, sound(np.tile(TONE[:, None], (1000, 2)))]
    assert 0.8 < float(subprocess.check_output(command)) < 1.2


def test_clipping_warns_but_a_normalised_peak_does_not(sound, caplog):
    read_audio(sound(np.r_[TONE, 1], "PCM_16"))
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
        (np.r_[TONE, np.nan], 16000, "NaN"),
        (np.r_[TONE, -np.inf], 16000, "NaN or infinite"),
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


@pytest.mark.parametrize("declared", [0, 100, 2**32 - 1])
def test_flac_is_read_whole_whatever_its_header_says(sound, declared):
    path = flac_declaring(sound(PCM, None, "FLAC"), declared)
    np.testing.assert_array_equal(read_audio(path).samples * 32768, PCM)


def test_too_long_is_refused_undecoded(sound, monkeypatch):
    path = sound(NOISE, None, "FLAC")
    assert read_audio(path, longest_seconds=4).seconds == 4
    monkeypatch.delattr(decoding.Decoder, "_frames")
    with pytest.raises(TooLong, match=r"sound\.wav: is longer than 3 s\. Split it"):
        read_audio(path, longest_seconds=3)
    with pytest.raises(TooLong) as caught:
        read_audio(path, longest_seconds=3, if_longer="Cut it into sentences.")
    assert str(pickle.loads(pickle.dumps(caught.value))).endswith("3 s. Cut it into sentences.")


def test_too_long_is_refused_without_a_header_too(sound):
    with pytest.raises(TooLong):
        read_audio(flac_declaring(sound(NOISE, None, "FLAC"), 0), longest_seconds=3)


def test_mp3_with_padding_in_front(sound, saved):
    path = saved(bytes(300) + sound(TONE, None, "MP3").read_bytes(), "a.mp3")
    assert read_audio(path).seconds == pytest.approx(0.5, abs=0.12)


def test_mview_audio(saved, matlab_bytes):
    tongue = ("TT", np.uint8(100), np.ones((50, 6)))
    path = saved(matlab_bytes(x=[tongue, ("audio", np.uint16(16000), TONE[:, None])]))
    assert has_embedded_audio(path)
    read = read_audio(path)
    assert (read.format, read.rate, read.channels) == ("MVIEW", 16000, 1)
    np.testing.assert_array_equal(read.samples, TONE)
    path = saved(matlab_bytes(x=[tongue]))
    assert not has_embedded_audio(path)
    with pytest.raises(DataError, match="no AUDIO"):
        read_audio(path)


def test_written_wav_is_exact_and_saturates(tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "BLOCK", 3000)
    write_audio(tmp_path / "new" / "a.wav", Audio(np.r_[TONE, [1.5, -1.5]], 16000))
    expected = np.append(PCM, [32767, -32768]).astype("<i2").tobytes()
    assert (tmp_path / "new" / "a.wav").read_bytes() == riff(expected, len(expected))
    assert wav_bytes(Audio(TONE, 16000)) == riff(PCM.tobytes(), 16000)


def test_nan_is_never_written(tmp_path):
    with pytest.raises(DataError, match="NaN"):
        write_audio(tmp_path / "a.wav", Audio(np.r_[TONE, np.nan], 16000))
    assert not list(tmp_path.iterdir())
    with pytest.raises(DataError, match="NaN"):
        wav_bytes(Audio(np.r_[TONE, np.inf], 16000))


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


@pytest.mark.parametrize(
    "samples",
    [
        TONE,
        TONE.astype(float)[None],
        np.c_[TONE, TONE],
        PCM,
        np.array([PCM, PCM]),
        PCM.tolist(),
        PCM.astype("i4") << 16,
        (PCM // 256 + 128).astype("u1"),
    ],
)
def test_arrays(samples):
    result = audio_from_array(samples, 16000.0)
    assert (result.rate, result.samples.dtype) == (16000, np.float32)
    assert not np.shares_memory(result.samples, samples)
    np.testing.assert_allclose(result.samples, TONE, atol=1e-2)


@pytest.mark.parametrize(
    ("samples", "rate", "cause"),
    [
        (TONE[:0], 16000, "too short"),
        (np.r_[TONE, np.nan], 16000, "NaN"),
        (TONE, 0, "rate of 0 Hz"),
        (TONE * 1j, 16000, "complex64"),
        (TONE[None, None], 16000, "shape"),
        (np.zeros((65, 900)), 16000, "65 channels"),
    ],
)
def test_unusable_arrays(samples, rate, cause):
    with pytest.raises(DataError, match=f"take 1: .*{cause}"):
        audio_from_array(samples, rate, name="take 1")
