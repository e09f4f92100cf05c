"""Damaged files either read as something sound or raise vtorch's own errors."""

import io
import struct
from contextlib import suppress

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from vtorch.errors import DataError
from vtorch.files.audio import read_audio
from vtorch.files.ema import EmaLayout, fill_dropouts, read_ema
from vtorch.files.tables import read_rows

pytestmark = pytest.mark.filterwarnings("error")

LAYOUT = EmaLayout(forwards="x", up="y", units="mm", rate=200, columns=("a_x", "a_y"))
TOKENS = [*(bytes([byte]) for byte in b'\0\1\xff\n\r\t ,;"-#.9'), b"", b"nan", b"1e999", b"9" * 30]
TOKENS += [b"\xff\xff\xff\x7f", b"\xff\xff\xff\xff", b"\0\0\0\0", b"\1\0\x80\x7f"]
# (where, as a share of the length; what to write; whether it overwrites or inserts)
EDIT = st.tuples(
    st.integers(0, 9999), st.sampled_from(TOKENS) | st.binary(max_size=4), st.booleans()
)


def intact_files(matlab_bytes):
    """An example of each format, with the check to run on it."""
    values = np.arange(1.0, 7).reshape(3, 2)
    npy = io.BytesIO()
    np.save(npy, values)
    est = b"EST_File Track\nDataType %s\nNumFrames 2\nNumChannels 2\nEST_Header_End\n"
    ag501 = b"AG50xDATA_V002\n00000068\nNumberOfChannels=1\nSamplingFrequencyHz=250\n\0"
    ndi = "Wav Time A Frame State Q0 Qx Qy Qz Tx Ty Tz\n".replace(" ", "\t").replace("v\t", "v ")
    ndi += "".join(f"0.0{at}\tA\t4\tOK\t0\t0\t0\t0\t1\t2\t3\n" for at in range(3))
    mview = [("AUDIO", 4000, np.ones((200, 1), "i1")), ("TT", 100, values)]
    ema = [
        est % b"binary" + struct.pack("<6f", 0, 1, 2, 0.01, 3, 4),
        est % b"ascii" + b"0 1 2\n0.01 3 4\n",
        struct.pack("<168f", *range(168)),
        ag501 + struct.pack("<14f", *range(14)),
        ndi.encode(),
        b"".join(b"%d" % (6866 * at) + b"\t-150" * 16 + b"\r\n" for at in range(3)),
        b"Title\ntime;a_x;a_y\n0;1,5;2\n0,01;;4\n0,02;5;6\n",
        b"1.5,2\n3,4\n5,6\n",
        npy.getvalue(),
        matlab_bytes(x=values),
        matlab_bytes(True, x=values),
        matlab_bytes(x=mview),
    ]
    sounds = [matlab_bytes(x=mview)]
    for format, subtype in [
        ("WAV", "FLOAT"),
        ("NIST", "PCM_16"),
        ("FLAC", "PCM_16"),
        ("AIFF", None),
        ("CAF", None),
        ("W64", None),
        ("OGG", None),
    ]:
        file = io.BytesIO()
        soundfile.write(file, np.full((1200, 2), 0.1), 8000, subtype, format=format)
        sounds.append(file.getvalue())
    rows = [(b'a,b\n"c, d",e\n', check_rows)]
    return [(data, check_ema) for data in ema] + [(data, check_audio) for data in sounds] + rows


def check_ema(path):
    result = fill_dropouts(read_ema(path, LAYOUT), path)
    assert result.positions.shape == (len(result.times), len(result.sensors), 2)
    assert np.isfinite(result.positions).all()
    assert (np.diff(result.times) > 0).all()


def check_audio(path):
    result = read_audio(path)
    assert result.seconds >= 0.05
    assert np.isfinite(result.samples).all()


def check_rows(path):
    assert all(any(row) for row in read_rows(path))


def damaged(data, edits):
    for where, patch, overwrite in edits:
        at = where * len(data) // 10000
        rest = data[at + overwrite * len(patch) :] if patch else b""  # nothing to write: cut off
        data = data[:at] + patch + rest
    return data


@pytest.fixture(scope="module")
def intact(matlab_bytes):
    return intact_files(matlab_bytes)


def test_the_examples_read_when_intact(intact, saved):
    for data, check in intact:
        check(saved(data))


@settings(max_examples=60)
@given(edits=st.lists(EDIT, min_size=1, max_size=4))
def test_damaged_files_raise_only_our_errors(intact, tmp_path_factory, edits):
    path = tmp_path_factory.getbasetemp() / "damaged"
    for data, check in intact:
        path.write_bytes(damaged(data, edits))
        with suppress(DataError):
            check(path)
