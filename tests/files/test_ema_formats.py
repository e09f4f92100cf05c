import io
import struct

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from vtorch.errors import DataError
from vtorch.files import reading
from vtorch.files.ema import read_raw

NAN = np.nan


def est(body, *keys, frames=2):
    lines = ["EST_File Track", *keys, f"NumFrames {frames}", "", "NumChannels 2"]
    return (
        "\n".join([*lines, "Channel_1 v_y ", "Channel_0 v_x", "EST_Header_End\n"]).encode() + body
    )


def ag501(body, sensors=2):
    header = f"AG50xDATA_V003\n00000100\nNumberOfChannels={sensors}\nSamplingFrequencyHz=1250\n"
    return header.encode().ljust(100, b"\0") + body


def npy(values):
    file = io.BytesIO()
    np.save(file, values)
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "second"),
    [
        (est(struct.pack("<6f", 0, 1, 2, 0.002, 3, 4) + b"\n", "DataType binary"), [3, 4]),
        (est(struct.pack(">6f", 0, 1, 2, 0.002, 3, 4), "DataType binary", "ByteOrder 10"), [3, 4]),
        (est(b"0\t1 \t1 2 \n0.002\t1 \t3 4 \n", "DataType ascii", "BreaksPresent true"), [3, 4]),
        (est(b"0 1 1 2\n0.002 0 3 4\n", "DataType ascii", "BreaksPresent false"), [NAN, NAN]),
    ],
)
def test_est(saved, content, second):
    raw = read_raw(saved(content))
    assert (raw.format, raw.sensors, raw.axes) == ("EST Track", ("v",), ("x", "y"))
    assert raw.rate == pytest.approx(500)
    assert_array_equal(raw.values, [[1, 2], second])


def test_ag500(saved):
    raw = read_raw(saved(struct.pack("<168f", *range(1, 162), *[0] * 7)))
    assert (raw.format, raw.rate, raw.frames, len(raw.sensors)) == ("Carstens AG500", 200, 2, 12)
    assert_array_equal(raw.track("Ch2", "z"), [10, 94])
    assert_array_equal(raw.track("Ch12", "x"), [78, NAN])


def test_ag501_honours_offset_channels_and_rate(saved):
    raw = read_raw(saved(ag501(struct.pack("<28f", *range(28)))))
    assert (raw.rate, raw.sensors, raw.units) == (1250, ("Ch1", "Ch2"), "mm")
    assert_array_equal(raw.track("Ch2", "y"), [8, 22])


@pytest.mark.parametrize("rest", [1, 28, 335])
def test_a_partial_last_frame_is_dropped(saved, rest):
    frames = (np.arange(1, 85) + 0.1 * np.arange(4)[:, None]).astype("<f4")
    body = frames.tobytes()[: 3 * 336 + rest]
    for content in (body, ag501(body, sensors=12)):
        assert_array_equal(read_raw(saved(content)).values, frames[:3])


def test_excel_on_windows(saved):
    text = 'time;lèvre_x;lèvre_y;note\r\n0;1;2;"two\nlines"\r\n0,01;3;4;\r\n'
    raw = read_raw(saved(text.encode("cp1252")))
    assert (raw.sensors, raw.track("lèvre", "y").tolist()) == (("lèvre",), [2, 4])


def test_ndi_with_states(saved):
    names = "Frame,State,Q0,Qx,Qy,Qz,Tx,Ty,Tz"
    text = (
        f"Wav Time,A,{names}, ,B,{names}\r\n"
        "0.005,A,4,OK,0,0,0,0,1,2,3, ,B,4,Processing Error,0,0,0,0,4,5,6\r\n"
        "0.010,A,8,OK,0,0,0,0,-3.697314E28,2,3, ,B,8,OK,0,0,0,0,7,8,9\r\n"
    )
    for variant in (text.replace(",", "\t"), text, text.replace(",", ";").replace(".", ",")):
        raw = read_raw(saved(variant))
        assert (raw.format, raw.sensors) == ("NDI Wave", ("A", "B"))
        assert_array_equal(raw.times, [0.005, 0.01])
        assert_array_equal(raw.values, [[1, 2, 3, NAN, NAN, NAN], [NAN, 2, 3, 7, 8, 9]])


def test_ndi_with_empty_fields(saved):
    text = (
        "AudioTime[s],MeasId,WavId,Sensor 3 Id,Sensor 3 Status,X[mm],Y[mm],Z[mm],Q0,Qx,Qy,Qz\n"
        "0.02,7,425,2,55,,,,,,,\n0.03,8,645,2,55,1,2,3,0,0,0,0\n"
    )
    raw = read_raw(saved(text.replace(",", "\t")))
    assert raw.sensors == ("Sensor 3",)
    assert_array_equal(raw.values, [[NAN] * 3, [1, 2, 3]])


def test_xrmb_marks_missing_pellets_but_not_times(saved):
    rows = [[993_134, *range(16)], [1_000_000, 1_000_000, *range(15)]]
    raw = read_raw(saved("".join("\t".join(map(str, row)) + "\r\n" for row in rows)))
    assert raw.rate == pytest.approx(1e6 / 6866)
    assert_array_equal(raw.times, [0.993134, 1])
    assert_array_equal(raw.track("UL", "x"), [0, NAN])
    assert_array_equal(raw.track("MM", "y"), [15, 14])


def test_mview(saved, matlab_bytes):
    tongue = np.arange(18.0).reshape(3, 6)
    signals = [
        ("AUDIO", np.uint16(44100), np.zeros((99, 1))),
        ("TT", np.uint8(100), tongue),
        ("UL", np.uint8(100), tongue[:2, :3]),
    ]
    raw = read_raw(saved(matlab_bytes(True, other=np.eye(3), renamed=signals)))
    assert (raw.format, raw.sensors, raw.rate * 3) == ("MVIEW", ("TT", "UL"), 300)
    assert_array_equal(raw.track("TT", raw.up), [2, 8, 14])
    assert_array_equal(raw.track("UL", raw.forwards), [0, 6, NAN])


def test_plain_matrices(saved, matlab_bytes):
    values = np.arange(12).reshape(3, 4)
    for content in (
        matlab_bytes(rate=250, x=values),
        npy(values.astype(">f4")),
        npy(np.asfortranarray(values.reshape(3, 2, 2))),
        "0,1,2,3\n0,1,2,3\n4,5,6,7\n8,9,10,11\n",  # under pandas' numbered header
    ):
        raw = read_raw(saved(content))
        assert (raw.columns, raw.rate) == ((), None)
        assert_array_equal(raw.values, values)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        "time,tt_x,tt_y\n0,nan,nan\n0.01,1.5,-2\n0.02,3,4\n",
        "Time;TT X;TT Y\r\n0;;\r\n;;\r\n0,01;1,5;-2\r\n\r\n0,02;3;4\r\n",
        "Session 3,,\n\ntime,TTx,TTy\ns,mm,mm\n0,NA,NA\n0.01,1.5,\N{MINUS SIGN}2\n0.02,3,4",
        '"time","tt.x","tt.y",\n"0","","",\n"0,01","1,5","-2",\n"0,02","3","4",\n',
        "phone\ttt_y\ttime (ms)\ttt_x\nsil\t\t0\t\na\t-2\t10\t1,5\nb\t4\t20\t3\n",
        "# time tt_x tt_y\n0  inf nan\n1e-2\t1.5 -2\n 0.02 3 4 \n",
        "time tt_x tt_y\r0 NaN NaN\r0,01 1,5 -2\r0,02 3,0 4\r",
    ],
)
def test_tables_as_people_save_them(saved, text, encoding):
    raw = read_raw(saved(text.encode(encoding)))
    assert_allclose(raw.times, [0, 0.01, 0.02])
    assert_array_equal(raw.track("tt", "x"), [NAN, 1.5, 3])
    assert_array_equal(raw.track("tt", "y"), [NAN, -2, 4])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        (bytes(range(256)) * 21, "no EMA format"),
        (struct.pack("<100f", *range(100)), "cut off"),
        ("time,a_x,a_y\n", "no rows of numbers"),
        ("time,a_x,a_y\n0,1,2\n", "fewer than two frames"),
        ("time,a_x,a_y\n0,1,2\n1,1\n", "line 3 has 2 cells"),
        ("time,a_x,a_y\n0,1,2\n0,1,2\n", "don't increase"),
        ("time,a_x,a_y\n0,1,2\n,1,2\n", "no usable time at frame 2"),
        ("time,a_x,a_y\n#REF!,1,2\n1,1,2\n", "line 2, column 1: '#REF!'"),
        ("time\ta_x\ta_y\n0.1\t1,234\t2\n0.2\t1,235\t2\n", "line 2, column 2: '1,234'"),
        ("time,a_x,a_y\n0,0,1,2\n0,1,1,2\n", "3 names over 4 columns"),
        ("a_x,a_y\n1,2\n,\n3,4\n", "line 3 is empty"),
        ("a_x,a_y\n,\n1,2\n3,4\n", "line 2 is empty"),
        (est(bytes(24), "DataType binary", frames=1204), "promises 1,204 frames"),
        (est(bytes(24), "DataType binary", frames=10**15), "limits"),
        (est(bytes(24), "DataType binary", frames=-1), "no valid NumFrames"),
        (b"EST_File Track\nNumFrames 2\n", "never ends"),
        (np.sin(np.arange(1000, dtype="<f4")).tobytes(), "no EMA format"),
        (ag501(bytes(112), sensors=999_999_999), "limits"),
        (npy(np.array([[{}, {}]])), "object values"),
        (npy(np.ones(5)), "shape"),
        (npy(np.ones((3, 2)))[:-1], "too short"),
        (npy(np.ones((3, 2))).replace(b"(3, 2), }" + b" " * 10, b"(30000000000, 2), }"), "limits"),
    ],
    ids=lambda value: value if isinstance(value, str) else "bytes",
)
def test_a_bad_file_is_named_with_its_cause(saved, content, cause):
    with pytest.raises(DataError, match=f"recording: .*{cause}"):
        read_raw(saved(content))


def test_a_row_of_units_is_no_frame(saved):
    assert read_raw(saved("a_x,a_y\n-,-\n1,2\n3,4\n")).values.tolist() == [[1, 2], [3, 4]]


def test_two_matrices_are_ambiguous(saved, matlab_bytes):
    with pytest.raises(DataError, match="2 matrices"):
        read_raw(saved(matlab_bytes(a=np.eye(2), b=np.eye(2))))


def test_a_huge_file_is_refused_unread(saved):
    path = saved("")
    with path.open("wb") as file:
        file.truncate(reading.MAX_BYTES + 1)
    with pytest.raises(DataError, match="limit is 500 MB"):
        read_raw(path)
