"""The settings that messages advise exist, and do what is promised."""

import re
from pathlib import Path

import numpy as np
import pytest
import soundfile

import vtorch
from vtorch import open_corpus
from vtorch.errors import DataError
from vtorch.files.audio import read_audio
from vtorch.files.ema import EmaLayout, LongDropout, fill_dropouts, read_ema
from vtorch.settings import config

ONLY_IN = {key: {"mocha", "arctic"} for key in ("root", "download", "url")}
ONLY_IN["root"].add("stem_e2va")


@pytest.mark.parametrize("group", ["ema", "corpus"])
def test_advised_settings_are_in_every_entry(group):
    root = Path(vtorch.__file__).parent
    files = [*root.glob("files/**/*.py"), *root.glob("corpus/**/*.py")]
    source = "".join(file.read_text(encoding="utf-8") for file in files)
    messages = " ".join(re.findall(r'"[^"\n]*"', source))
    keys = set(re.findall(rf"(?<![\w.]){group}\.([a-z]+)", messages))
    assert len(keys) > 5
    for entry in config.entries(group):
        wanted = {key for key in keys if entry in ONLY_IN.get(key, {entry})}
        assert wanted <= config.read_entry(group, entry).keys(), entry


def test_columns_that_name_no_sensors(saved):
    rows = "0,5,2\n0.01,3,4\n"
    with pytest.raises(DataError, match=r"remove the names and set ema\.columns"):
        read_ema(saved("time,front,high\n" + rows), EmaLayout())
    with pytest.raises(DataError, match=r"Set ema\.columns"):
        read_ema(saved(rows), EmaLayout())
    layout = EmaLayout(columns=("time", "tt"), axes=("x", "y"), forwards="x", up="y", units="mm")
    assert read_ema(saved(rows), layout).positions.tolist() == [[[5, 2]], [[3, 4]]]


def test_leaving_out_a_lost_sensor(saved):
    path = saved("time,a_x,a_y,b_x,b_y\n0,1,2,3,4\n0.1,2,3,,\n0.2,3,4,,\n")
    with pytest.raises(LongDropout, match=r"ema\.sensors"):
        fill_dropouts(read_ema(path, EmaLayout()), path)
    assert fill_dropouts(read_ema(path, EmaLayout(sensors=("a",))), path).sensors == ("a",)


def test_choosing_a_corpus_channel(tmp_path):
    tones = 0.5 * np.sin(np.arange(1600)[:, None] * [0.1, 1])
    for speaker in ("a", "b"):
        (tmp_path / speaker).mkdir()
        soundfile.write(tmp_path / speaker / "1.wav", tones, 16000, "DOUBLE")
    with pytest.raises(DataError, match=r"corpus\.channel="):
        read_audio(tmp_path / "a/1.wav")
    chosen = open_corpus(source=tmp_path / "a", target=tmp_path / "b", channel=2).pairs[0].source
    np.testing.assert_allclose(read_audio(chosen.audio, chosen.channel).samples, tones[:, 1], 1e-6)
