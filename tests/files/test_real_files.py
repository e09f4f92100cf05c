import json
from dataclasses import replace

import numpy as np
import pytest
import scipy.io

from vtorch.files.audio import read_audio
from vtorch.files.ema import EmaLayout, find_dropouts, read_ema, read_raw, resolve_layout

LAYOUTS = {"matrix": "stem_e2va", "mocha": "mocha"}


def samples(real_data, audio):
    files = json.loads((real_data / "samples/expected.json").read_text())["files"]
    chosen = [(real_data / "samples" / name, facts) for name, facts in files.items()]
    chosen = [(path, facts) for path, facts in chosen if (path.suffix == ".wav") == audio]
    assert chosen
    return chosen


def test_ema_samples(real_data):
    for path, facts in samples(real_data, audio=False):
        raw = read_raw(path, EmaLayout.named(LAYOUTS.get(path.parent.name, "auto")))
        assert (raw.frames, list(raw.sensors)) == (facts["n_frames"], facts["sensors"]), path
        assert list(raw.axes[:3]) == facts["axes"][:3], path
        if path.parent.name != "matrix":
            assert raw.rate == pytest.approx(facts["sample_rate"], rel=1e-3), path
        if "first_time_s" in facts:
            assert raw.times[0] == pytest.approx(facts["first_time_s"]), path
        for known in facts["values"]:
            value = raw.track(known["sensor"], known["axis"])[known["frame"]]
            assert (None if np.isnan(value) else value) == known["value"], (path, known)
        absent = [sensor for sensor in raw.sensors if np.isnan(raw.track(sensor, "x")).all()]
        assert absent == facts.get("all_missing_sensors", facts.get("all_zero_sensors", [])), path


def test_audio_samples(real_data):
    for path, facts in samples(real_data, audio=True):
        info = read_audio(path, 1)
        assert (info.rate, len(info.samples)) == (facts["sample_rate"], facts["n_frames"]), path
        found = [read_audio(path, at + 1).samples[10000] * 32768 for at in range(info.channels)]
        assert found == np.ravel(facts["sample_10000"]).tolist(), path


def test_mview_audio(real_data):
    path = real_data / "samples/mview/F01_B01_S01_R01_N.mat"
    expected = scipy.io.loadmat(path)[path.stem][0, 0]["SIGNAL"][:, 0]
    assert read_audio(path).rate == 44100
    np.testing.assert_array_equal(read_audio(path).samples, expected)


@pytest.mark.parametrize(
    ("name", "layout", "tongue"),
    [
        ("mocha_rebuilt/fsew0_001.ema", "mocha", "td"),
        ("mview/F01_B01_S01_R01_N.mat", "haskins", "TR"),
        ("xrmb/jw11_tp005.txy", "xrmb", "T4"),
    ],
)
def test_recognised_layouts_fit_anatomy(real_data, name, layout, tongue):
    path = real_data / "samples" / name
    resolved = resolve_layout(path, EmaLayout())
    assert resolved == replace(EmaLayout.named(layout), optional=())
    result = read_ema(path, resolved)
    mean = dict(zip(result.sensors, np.nanmean(result.positions, axis=0), strict=True))
    upper, lower = (mean[lip] for lip in resolved.lips)
    assert 10 < upper[1] - lower[1] < 50
    assert 40 < upper[0] - mean[tongue][0] < 90


def test_stem_e2va_lasts_as_long_as_its_audio(real_data):
    paths = sorted((real_data / "data/stem").glob("*/*.mat"))
    assert paths
    layout = EmaLayout.named("stem_e2va")
    for path in paths:
        result = read_ema(path, layout)
        seconds = read_audio(path.with_suffix(".flac")).seconds
        assert result.times[-1] == pytest.approx(seconds, rel=0.01), path
        assert not find_dropouts(result), path


@pytest.mark.parametrize(
    "name", ["no_length_header.mp3", "size_zero.wav", "phone.m4a", "speech_and_ema_channels.wav"]
)
def test_awkward_copies_of_one_sentence(real_data, caplog, name):
    clean, copy = (read_audio(real_data / "faults" / file) for file in ("clean.wav", name))
    assert copy.seconds == pytest.approx(clean.seconds, abs=0.03)
    assert copy.samples.std() == pytest.approx(clean.samples.std(), rel=0.1)
    assert not caplog.records


def test_a_recorder_that_stopped_early(real_data, caplog):
    assert len(read_audio(real_data / "samples/ndi/knight_occlusal_001.wav").samples) == 45045
    assert "knight_occlusal_001.wav: is cut off" in caplog.text
