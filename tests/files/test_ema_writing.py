from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import loadmat, savemat

from vtorch.errors import DataError
from vtorch.files.audio import Audio, read_audio
from vtorch.files.ema import (
    Articulation,
    EmaLayout,
    read_ema,
    resolve_layout,
    write_ema_csv,
    write_ema_wav,
    write_mview,
    writing,
)

SOUND = Audio((0.5 * np.sin(np.arange(4000) * 0.1)).astype(np.float32), 8000)


def moving(times, sensors=("upper lip", "lèvre")):
    positions = np.random.default_rng(0).normal(20, 5, (len(times), len(sensors), 2))
    return Articulation(sensors, positions, np.asarray(times, float))


def assert_same(one, other, tolerance=0):
    assert one.sensors == other.sensors
    assert_allclose(one.positions, other.positions, rtol=0, atol=tolerance)
    assert_allclose(one.times, other.times, rtol=0, atol=tolerance)


@given(
    start=st.floats(0, 0.4),
    rate=st.sampled_from([100, 145.645, 1250]),
    lost=st.sets(st.integers(1, 38), max_size=4),
    jitter=st.sampled_from([0, 0.1]),
)
def test_mview_reads_back_the_same(tmp_path_factory, start, rate, lost, jitter):
    frames = np.delete(np.arange(40), list(lost))
    written = moving(start + (frames + jitter * np.sin(frames)) / rate)
    written.positions[3, 1] = np.nan
    write_mview(path := tmp_path_factory.getbasetemp() / "a.mat", written, SOUND)
    assert_same(read_ema(path, EmaLayout()), written)
    assert_array_equal(read_audio(path).samples, SOUND.samples)


def test_mview_as_matlab_sees_it(tmp_path):
    written = moving(np.array([1, 2, 3, 5, 6]) / 100)
    write_mview(tmp_path / "01 a.mat", written, SOUND)
    sound, _, lip = loadmat(tmp_path / "01 a.mat", simplify_cells=True)["x01_a"]
    assert [(s["NAME"], s["SRATE"]) for s in (sound, lip)] == [("AUDIO", 8000), ("lèvre", 100)]
    assert_array_equal(sound["SIGNAL"], SOUND.samples)
    assert_array_equal(lip["SIGNAL"][[0, 1, 2, 3, 5, 6], ::2], written.positions[[0, *range(5)], 1])
    assert np.isnan(lip["SIGNAL"][4]).all()


def test_mview_starts_with_its_audio(tmp_path):
    written = moving(np.arange(-1, 9) / 200)
    write_mview(tmp_path / "a.mat", written)
    assert_array_equal(read_ema(tmp_path / "a.mat", EmaLayout()).positions, written.positions[1:])


def test_mview_that_was_cut_in_matlab(tmp_path):
    write_mview(tmp_path / "a.mat", written := moving(np.arange(20) / 100))
    records = loadmat(tmp_path / "a.mat")["a"]
    for record in records[0]:
        record["SIGNAL"] = record["SIGNAL"][5:]
    savemat(tmp_path / "a.mat", {"a": records})
    cut = Articulation(written.sensors, written.positions[5:], written.times[:15])
    assert_same(read_ema(tmp_path / "a.mat", EmaLayout()), cut)


@pytest.mark.parametrize("name", ["usc_timit", "haskins", "mocha", "stem_e2va"])
def test_mview_is_not_turned_or_scaled_again_by_its_originals_layout(tmp_path, name):
    layout = EmaLayout.named(name)
    write_mview(tmp_path / "a.mat", written := moving(np.arange(20) / 200, layout.sensors))
    assert_same(read_ema(tmp_path / "a.mat", layout), written)
    assert_same(read_ema(tmp_path / "a.mat", EmaLayout()), written)


def test_wav_holds_the_audio_and_millimetres(tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "BLOCK", 5000)
    written = moving(np.arange(2, 61) / 100)
    written.positions[10:30, 1] = np.nan
    write_ema_wav(tmp_path / "a.b.wav", written, SOUND)
    channels, rate = soundfile.read(tmp_path / "a.b.wav", dtype="float32")
    assert rate == 8000 and channels.shape == (4801, 5) and np.isfinite(channels).all()
    assert_array_equal(channels[:, 0], np.pad(SOUND.samples, (0, 801)))
    expected = written.positions.reshape(-1, 4)
    assert_allclose(np.where(np.isnan(expected), np.nan, channels[160::80, 1:]), expected, 1e-6)
    listed = (tmp_path / "a.b.channels.txt").read_text(encoding="utf-8")
    assert "5\tlèvre up (mm)" in listed and "lèvre is missing from 0.120 to 0.320 s" in listed


@pytest.mark.parametrize(
    ("write", "limit"), [(write_mview, "MAX_BYTES"), (write_ema_wav, "MAX_WAV_BYTES")]
)
def test_what_would_be_too_large_is_not_written(tmp_path, monkeypatch, write, limit):
    monkeypatch.setattr(writing, limit, 1000)
    with pytest.raises(DataError, match="would be over"):
        write(tmp_path / "a", moving(np.arange(9) / 100), SOUND)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("file", "layout"),
    [
        ("mocha_rebuilt/fsew0_001.ema", EmaLayout()),
        ("xrmb/jw11_tp005.txy", EmaLayout()),
        ("mview/F01_B01_S01_R01_N.mat", EmaLayout()),
        ("matrix/CXYFIA02.mat", EmaLayout.named("stem_e2va")),
        ("ag50x/0023.pos", EmaLayout(forwards="+x", up="+z")),
        ("ndi/Example3.tsv", EmaLayout(forwards="+x", up="+y")),
    ],
)
def test_real_files_read_back_the_same(real_data, tmp_path, file, layout):
    original = read_ema(real_data / "samples" / file, layout)
    write_mview(tmp_path / "a.mat", original)
    write_ema_csv(tmp_path / "a.csv", original)
    assert_same(read_ema(tmp_path / "a.mat", EmaLayout()), original)
    assert_same(read_ema(tmp_path / "a.csv", EmaLayout()), original, 1e-6)


@pytest.mark.parametrize("name", ["mocha", "mngu0", "stem_e2va"])
def test_an_own_table_reads_the_same_under_any_named_layout(tmp_path, name):
    layout = EmaLayout.named(name)
    written = moving(np.arange(50) / 100, layout.sensors)
    write_ema_csv(path := tmp_path / "a.ema.csv", written)
    for each in layout, resolve_layout(path, layout):
        assert_same(read_ema(path, each), written, 1e-6)
    in_cm = resolve_layout(path, EmaLayout(units="cm"))  # a value that is given still counts
    assert_allclose(read_ema(path, in_cm).positions, 10 * written.positions, atol=1e-5)


@pytest.mark.parametrize("name", ["synthetic.ema.csv", "synthetic.mat"])
def test_exports_of_release_0_2_still_read(name):
    path, times = Path(__file__).parent / "released" / name, np.r_[1:11, 14:21] / 100
    positions = np.stack([np.c_[100 * times, -50 * times], np.c_[20 + 10 * times, 5 + times]], 1)
    positions[3, 1] = np.nan
    assert_same(
        read_ema(path, EmaLayout()), Articulation(("tt", "upper lip"), positions, times), 1e-9
    )
    if path.suffix == ".mat":
        assert_allclose(read_audio(path).samples, np.linspace(-0.5, 0.5, 800), atol=1e-7)
