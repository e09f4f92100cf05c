import shutil

import numpy as np
import pytest
from scipy.io import savemat

from vtorch.corpus import find_recordings
from vtorch.errors import DataError


def names(path):
    return [recording.name for recording in find_recordings(path)]


def test_finds_only_audio_in_natural_order(touch):
    audio = ["s10.wav", "S2.WAV", "s1.flac", "z/é 1.mp3", "s3.v2.wav"]
    clutter = ["._s1.wav", ".trash/s4.wav", "notes.txt", "s1.lab", "s1.TextGrid", "junk.mat"]
    assert names(touch("a", audio + clutter)) == ["s1", "S2", "s3.v2", "s10", "z/é 1"]


def test_ema_lies_beside_the_audio(touch):
    files = ["1.wav", "1.EMA", "2.wav", "sub/2.ema", "É3.wav", "e\u03013.pos", "4.wav", "4.mat"]
    folder = touch("a", files)
    found = [r.ema and r.ema.name for r in find_recordings(folder)]
    assert found == ["1.EMA", None, "4.mat", "e\u03013.pos"]
    (alone,) = find_recordings(folder / "1.wav", channel=2)
    assert (alone.name, alone.ema, alone.channel) == ("1", folder / "1.EMA", 2)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("text", "is_ema"),
    [
        ("", False),
        ("0,46797,She had your dark suit\n", False),
        ("start,end,phone\n" + "0.10,0.25,sil\n" * 30, False),
        ("1;0,10;0,25;ä\r\n" * 30, False),
        ("time,tt_x,tt_y\n" + "0.005,-1.5,2e-1\n" * 30, True),
        ("Title\r\n\r\ntime;tt_x;tt_y\r\n" + "0,005;-1,5;NaN\r\n" * 30, True),
        ("0.1\t4\t0\t1\tOK\t1\t2\t3\t1\t0\t0\t0\n" * 30, True),
    ],
)
def test_a_transcript_is_not_ema(touch, text, is_ema, encoding):
    folder = touch("a", ["1.wav", "1.txt"])
    (folder / "1.csv").write_bytes(text.encode(encoding))
    assert find_recordings(folder)[0].ema == (folder / "1.csv" if is_ema else None)


def test_the_original_goes_before_a_text_export(touch):
    folder = touch("a", ["1.wav", "1.pos"])
    (folder / "1.csv").write_text("1,2,3\n" * 9)
    assert find_recordings(folder)[0].ema == folder / "1.pos"


def test_mview_files_are_recordings(tmp_path):
    fields = [("NAME", object), ("SRATE", object), ("SIGNAL", object)]
    signals = [("AUDIO", 16000, np.zeros((1600, 1))), ("TT", 100, np.ones((10, 6)))]
    savemat(tmp_path / "F01_S01.mat", {"take": np.array([signals], dtype=fields)})
    shutil.copy(tmp_path / "F01_S01.mat", tmp_path / "F01_S02.mat")
    savemat(tmp_path / "palate.mat", {"trace": np.ones((10, 3))})
    assert names(tmp_path) == ["F01_S01", "F01_S02"]
    assert all(r.audio == r.ema for r in find_recordings(tmp_path))


def test_two_inputs_never_share_a_name(touch):
    folder = touch("a", ["a.wav", "a.flac", "a.wav.mp3", "b.wav", "x/b.wav"])
    assert set(names(folder)) == {"a.wav", "a.flac", "a.wav.mp3", "b", "x/b"}


def test_links_are_followed_but_not_in_circles(touch):
    folder = touch("a", ["1.wav"])
    (folder / "more").symlink_to(touch("b", ["2.wav"]))
    (folder / "again").symlink_to(folder)
    assert names(folder) == ["1", "more/2"]


def test_nothing_to_find(touch, tmp_path):
    with pytest.raises(DataError, match="no such file"):
        find_recordings(tmp_path / "absent")
    with pytest.raises(DataError, match="holds no recordings"):
        find_recordings(touch("a", ["notes.txt"]))


def test_ema_that_conversion_wrote(touch):
    folder = touch("a", ["x.wav", "x.v2.wav"])
    for name in ("x.ema.csv", "x.v2.EMA.csv"):
        (folder / name).write_text("time,tt_x,tt_y\n" + "0.005,1,2\n" * 9)
    assert [r.ema.name for r in find_recordings(folder)] == ["x.ema.csv", "x.v2.EMA.csv"]
    assert find_recordings(folder / "x.wav")[0].ema == folder / "x.ema.csv"


def test_audio_is_never_skipped_unnamed(touch, caplog):
    caplog.set_level("INFO")
    folder = touch("José", ["1.m4a", "2.caf", "3.aifc", "4.wav", "4.m4a", "5.raw", "notes.txt"])
    (folder / "6.bak").write_bytes(b"RIFF\0\0\0\0WAVEfmt ")
    (folder / "4.lar").write_bytes(b"NIST_1A\n")
    (folder / "log.txt").write_text("text", encoding="utf-16")
    assert [r.audio.name for r in find_recordings(folder)] == ["1.m4a", "2.caf", "3.aifc", "4.wav"]
    beside, alone = caplog.messages
    assert beside.endswith("4.lar, 4.m4a") and ": 5.raw, 6.bak. " in alone
