import io
import struct
import zlib

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from vtorch.errors import DataError
from vtorch.files.matlab import mview_signals, read_variables

HEADER = b"MATLAB 5.0 MAT-file".ljust(124) + b"\0\1IM"
DTYPES = st.sampled_from(["f8", "f4", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"])


def element(kind, body, order="<"):
    return struct.pack(order + "II", kind, len(body)) + body + bytes(-len(body) % 8)


def array(kind, shape, content, order="<"):
    flags = element(6, struct.pack(order + "II", kind, 0), order)
    dimensions = element(5, struct.pack(order + "ii", *shape), order)
    return element(14, flags + dimensions + element(1, b"x", order) + content, order)


@given(values=arrays(DTYPES, array_shapes(min_dims=2, min_side=0)), compress=st.booleans())
def test_reads_what_scipy_saves(matlab_bytes, values, compress):
    cell = np.array([1, "a"], object)
    data = matlab_bytes(compress, a=values, cell=cell, b={"text": "TT", "inner": values})
    variables = read_variables(data)
    np.testing.assert_array_equal(variables["a"], values, strict=True)
    np.testing.assert_array_equal(variables["b"][0]["inner"], values, strict=True)
    assert variables["b"][0]["text"] == "TT"


def test_big_endian():
    content = element(9, struct.pack(">4d", 1, 2, 3, 4), ">")
    data = HEADER[:124] + b"\1\0MI" + array(6, (2, 2), content, ">")
    assert read_variables(data)["x"].tolist() == [[1, 3], [2, 4]]


def test_a_bomb_is_refused_by_its_declared_size():
    packed = zlib.compress(struct.pack("<II", 14, 4_000_000_000) + bytes(1000))
    with pytest.raises(DataError, match="unpacks to over 500 MB"):
        read_variables(HEADER + element(15, packed))


def test_declared_shapes_allocate_nothing():
    fields = element(5, struct.pack("<i", 8)) + element(1, b"NAME\0\0\0\0")
    for kind, content in [(6, element(9, bytes(8))), (2, fields)]:
        with pytest.raises(DataError, match="damaged"):
            read_variables(HEADER + array(kind, (2**31 - 1, 2**31 - 1), content))


def test_cut_off_or_altered_compressed_data(matlab_bytes):
    data = matlab_bytes(True, a=np.random.default_rng(0).random((50, 4)))
    for damaged in (data[:-20], data[:900] + b"\0\0\0" + data[903:]):
        with pytest.raises(DataError, match="damaged or cut-off"):
            read_variables(damaged)


def version_7_3(fill):
    content = io.BytesIO()
    with h5py.File(content, "w", userblock_size=512) as file:
        fill(file)
    return b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM" + content.getvalue()[128:]


def stored(group, name, value):
    """As MATLAB does: by column, and text as 16-bit codes."""
    text = isinstance(value, str)
    values = np.array([list(map(ord, value))], "u2") if text else np.atleast_2d(value)
    dataset = group.create_dataset(name, data=values.T, compression="gzip")
    dataset.attrs["MATLAB_class"] = np.bytes_("char" if text else "double")
    return dataset


def mview_7_3(file):
    stored(file, "matrix", np.arange(6.0).reshape(3, 2))
    refs, array, single = map(file.create_group, ("#refs#", "array", "single"))
    array.attrs["MATLAB_class"] = single.attrs["MATLAB_class"] = np.bytes_("struct")
    fields = {"NAME": ["TT", "UL", "é"], "SRATE": [100.0] * 3, "SIGNAL": [np.eye(4, 3)] * 3}
    for field, (*values, last) in fields.items():
        listed = [[stored(refs, f"{field}{at}", value).ref] for at, value in enumerate(values)]
        array.create_dataset(field, data=listed, dtype=h5py.ref_dtype)
        stored(single, field, last)


def test_version_7_3():
    variables = read_variables(version_7_3(mview_7_3))
    assert variables["matrix"].tolist() == [[0, 1], [2, 3], [4, 5]]
    signals = mview_signals(variables)
    assert list(signals) == ["TT", "UL", "é"]
    for rate, signal in signals.values():
        assert (rate, signal.tolist()) == (100, np.eye(4, 3).tolist())


def test_version_7_3_keeps_the_limits_and_to_itself(tmp_path):
    (tmp_path / "other").write_bytes(bytes(32))
    outside = [(tmp_path / "other", 0, 32)]
    with pytest.raises(DataError, match="unpacks to over 500 MB"):
        read_variables(
            version_7_3(lambda f: f.create_dataset("x", (10**6,) * 2, "f8", chunks=True))
        )
    for data in (
        version_7_3(lambda file: file.create_dataset("x", (2, 2), "f8", external=outside)),
        version_7_3(mview_7_3)[:-500],
    ):
        with pytest.raises(DataError, match="damaged or cut-off"):
            read_variables(data)
