"""Grids of stimuli, and a single file."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

from vtorch.files.labels import read_tiers


@pytest.fixture
def convert(vtorch, trained, speakers, tmp_path):
    (tmp_path / "in").mkdir()
    shutil.copy(speakers[0] / "synthetic_low_001.wav", "in/=a.wav")
    return lambda *words: vtorch(
        "convert", f"model={trained}", "input=in", "without_ema=true", *words
    )


def table(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def test_lists_make_a_grid_with_its_table(convert):
    Path("in/=a.lab").write_text("0.3 0.6 a\n")
    result = convert(
        "pitch_strength=0,1", "speed=[0.5,1]", "pitch_shift=-2", "loudness=-30", "out=grid"
    )
    assert result.status == 0, result.err
    rows = table("grid/stimuli.csv")
    assert [row["file"] for row in rows] == [
        f"pitch_strength-{pitch}_speed-{speed}/=a.wav" for pitch in (0, 1) for speed in (0.5, 1)
    ]
    for row in rows:
        path = Path("grid", row["file"])
        assert float(row["duration_s"]) == pytest.approx(soundfile.info(path).duration, abs=1e-4)
        assert (float(row["loudness_lufs"]), float(row["pitch_shift"])) == (-30, -2)
        assert (row["source"], float(row["spectrum_strength"])) == ("in/=a.wav", 1)
        [(_, [label])] = read_tiers(path.with_suffix(".TextGrid"))
        assert label.end == pytest.approx(0.6 / float(row["speed"]), abs=0.06)
    assert "already there" in convert("speed=2,3", "out=grid").err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["speed=1,1.0"], "must list different values"),
        (["speed=1,a"], "must list different values"),
        (["strength=0,1", "pitch_strength=1", "spectrum_strength=1"], "changes nothing"),
        (["speed=1,2", "synthesis=differential"], "keeps the timing"),
        (["speed=1,9"], "speed=9 must be from"),
        (
            [
                f"{key}={[n / 10 for n in range(3, 14)]}"
                for key in ("speed", "strength", "pitch_shift")
            ],
            "1,331 conditions",
        ),
        (["speed=1,2", "out=a.wav"], "only for one input and no lists"),
        (["out=a.wav", "out_format=flac"], "must end in .flac"),
        (["out=in/=a.wav", "overwrite=true"], "an input is never replaced"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_is_written(
    convert, contents, tmp_path, words, message
):
    before = contents(tmp_path)
    result = convert(*words)
    assert result.status == 1 and message in result.err
    assert contents(tmp_path) == before


def test_a_transcript_makes_no_textgrid(convert):
    Path("in/=a.lab").write_text("the birch canoe slid\n")
    result = convert("speed=2")
    assert result.status == 0 and "no labels with times" in result.err
    assert [path.name for path in Path("converted").iterdir()] == ["=a.wav"]


def test_a_reference_is_never_replaced(convert, contents):
    shutil.copytree("in", "others")
    before = contents(Path("others"))
    result = convert("timing=reference", "reference=others", "out=others", "overwrite=true")
    assert "never replaced" in result.err and contents(Path("others")) == before


@pytest.mark.parametrize(("name", "kind"), [("new/b.wav", "WAV"), ("in/b.flac", "FLAC")])
def test_out_may_name_a_file(convert, name, kind):
    assert convert(f"out={name}", "save_features=true").status == 0
    assert soundfile.info(name).format == kind and Path(name).with_suffix(".mcep.npy").exists()


def test_shifts_of_ema_join_the_grid_and_keep_the_prosody(vtorch, request):
    released = request.path.parents[1] / "voices/released"
    words = (
        f"model={released / '3-ema_to_speech.safetensors'}",
        f"input={released / 'synthetic.ema'}",
    )
    result = vtorch("convert", *words, "shift.tt_y=-3,0,3", "shift.ll_y=1", "save_features=true")
    assert result.status == 0, result.err
    rows = table("converted/stimuli.csv")
    assert [(row["shift_tt_y_mm"], row["shift_ll_y_mm"]) for row in rows] == [
        (mm, "1.0") for mm in ("-3.0", "0.0", "3.0")
    ]
    low, middle, high = (
        np.load(f"converted/shift.tt_y-{mm}/synthetic.mcep.npy") for mm in (-3, 0, 3)
    )
    assert np.abs(high - low).mean() > np.abs(middle - low).mean() > 1e-3
    assert np.ptp([float(row["loudness_lufs"]) for row in rows]) < 0.5
    assert "Choose among: " in vtorch("convert", *words, "shift.nose_y=1", "out=other").err
