import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

from vtorch.cli.outputs import mark_origin


@pytest.fixture
def convert(vtorch, trained, speakers):
    """Converts `in/`, which holds a.wav and day 2/a.wav with their EMA."""
    Path("in/day 2").mkdir(parents=True)
    for number, name in (1, "a"), (2, "day 2/a"):
        for suffix in ".wav", ".ema":
            shutil.copy(speakers[0] / f"synthetic_low_00{number}{suffix}", f"in/{name}{suffix}")
    return lambda *words: vtorch("convert", f"model={trained}", "input=in", *words)


def files(folder):
    return sorted(str(p.relative_to(folder)) for p in Path(folder).rglob("*") if p.is_file())


def test_a_folder_is_mirrored_with_features_and_ema(convert):
    result = convert("out=out", "save_features=true", "save_ema=true")
    assert result.status == 0
    assert "synthetic" in result.out
    ends = ".ema.csv", ".mcep.npy", ".wav"
    marks = ["SYNTHETIC.txt", "day 2/SYNTHETIC.txt"]
    assert files("out") == sorted(marks + [n + end for n in ("a", "day 2/a") for end in ends])
    assert soundfile.info("out/day 2/a.wav").frames == soundfile.info("in/day 2/a.wav").frames
    assert np.load("out/a.mcep.npy").shape[1] == 25
    assert "tt_x" in Path("out/a.ema.csv").read_text().splitlines()[0]


def test_a_mark_of_synthetic_output_never_speaks_for_other_files(tmp_path, caplog):
    ours, other, note = (tmp_path / name for name in ("a.ema.csv", "b.ema.csv", "SYNTHETIC.txt"))
    ours.touch()
    for synthetic in True, False:  # as a demo's output is replaced by a real model's
        mark_origin(tmp_path, [ours], synthetic)
        assert note.exists() == synthetic
    other.touch()
    mark_origin(tmp_path, [ours], True)
    assert not note.exists() and "not be shown as synthetic" in caplog.text


def test_inputs_are_never_replaced(convert, contents):
    before = contents(Path("in"))
    Path("link").symlink_to("in")
    for out in "in", "link", "in/day 2":
        result = convert(f"out={out}", "overwrite=true")
        assert result.status == 1
    assert contents(Path("in")) == before


def test_outputs_within_the_input_are_kept_and_not_read_back(convert):
    assert convert("out=in/converted").status == 0
    first = Path("in/converted/a.wav").read_bytes()
    assert "overwrite=true" in convert("out=in/converted", "pitch_shift=3").err
    assert convert("out=in/converted", "pitch_shift=3", "overwrite=true").status == 0
    assert files("in/converted") == [".converted", "a.wav", "day 2/a.wav"]
    assert Path("in/converted/a.wav").read_bytes() != first
    assert convert("out=in/again").status == 0
    assert files("in/again") == files("in/converted")


def test_bad_files_are_all_listed_and_the_good_ones_finished(convert):
    Path("in/0 empty.wav").touch()
    Path("in/text.wav").write_text("not audio")
    result = convert("out=out")
    assert result.status == 1
    assert "0 empty.wav" in result.err
    assert "text.wav" in result.err
    assert files("out") == ["a.wav", "day 2/a.wav"]


def test_two_inputs_never_share_an_output(convert):
    soundfile.write("in/a.flac", *soundfile.read("in/a.wav"))
    assert convert("out=out").status == 0
    assert len(files("out")) == 3


def test_a_foreign_model_is_named(convert):
    Path("other.safetensors").write_text("not a model")
    result = convert("model=other.safetensors")
    assert result.status == 1
    assert "other.safetensors" in result.err
    assert not Path("converted").exists()


def test_a_continuum_is_its_strengths_one_by_one(convert):
    shaped = "loudness=-26", "out_rate=22050", "out_format=flac24"
    Path("in/text.wav").write_text("not audio")
    result = convert("out=in/all", "strength=0,0.25", *shaped)
    assert result.status == 1 and result.err.count("text.wav") == 1
    names = [f"strength-{s}/{name}.flac" for s in ("0.25", "0") for name in ("a", "day 2/a")]
    assert files("in/all") == [".converted", "stimuli.csv", *names]
    convert("out=one", "strength=0.25", *shaped)
    low, high, alone = (
        Path(f, "a.flac") for f in ("in/all/strength-0", "in/all/strength-0.25", "one")
    )
    assert low.read_bytes() != high.read_bytes() == alone.read_bytes()
    assert (soundfile.info(alone).samplerate, soundfile.info(alone).subtype) == (22050, "PCM_24")


def test_a_level_that_would_clip_writes_nothing(convert):
    result = convert("out=out", "loudness=-5", "save_ema=true")
    assert result.status == 1 and result.err.count("or lower") == 2
    assert not files("out")
