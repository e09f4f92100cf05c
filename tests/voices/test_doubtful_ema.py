"""EMA that is unlike the model's training data is done without, or refused."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile

from vtorch import Converter, train
from vtorch.cli import run
from vtorch.errors import DataError
from vtorch.files.ema import EmaLayout, read_ema, read_raw, write_ema_csv, write_est

RELEASED = Path(__file__).with_name("released")
TONGUE_TIP = np.arange(7)[:, None] == 3
FAULTS = {
    "all sensors lie": lambda mm: mm + np.array([10, 0]),
    "tt and td seem to be swapped": lambda mm: mm[:, [0, 1, 2, 5, 4, 3, 6]],
    "tt lies": lambda mm: mm + TONGUE_TIP * [0, 60],
    "tt ": lambda mm: mm * ~TONGUE_TIP,
    "units": lambda mm: mm / 10,
    "flipped": lambda mm: mm * [-1, 1],
}


@pytest.fixture
def measured(held_out):
    return read_ema(held_out.pairs[0].source.ema, EmaLayout.named("mocha"))


def faulty(ema, fault):
    return replace(ema, positions=FAULTS[fault](ema.positions))


@pytest.mark.parametrize("feature", ["emamcep", "lip_distance"])
def test_faulty_ema_is_named_and_done_without(voice, sentence, measured, caplog, feature):
    converter = voice(feature=feature)
    without = converter.convert(sentence, without_ema=True).mcep
    for fault in FAULTS:
        caplog.clear()
        made = converter.convert(sentence, faulty(measured, fault))
        assert fault in caplog.text
        assert np.allclose(made.mcep, without, atol=1e-3), fault


def test_a_model_that_needs_ema_refuses_it(voice, sentence, measured):
    converter = voice("paper", feature="ema")
    for fault in FAULTS:
        with pytest.raises(DataError, match=f"{fault}.*from EMA alone"):
            converter.convert(sentence, faulty(measured, fault))


def test_a_model_of_format_1_checks_too(device):
    converter, audio = (
        Converter.load(RELEASED / "1-paper.safetensors", device),
        RELEASED / "synthetic.flac",
    )
    ema = read_ema(RELEASED / "synthetic.ema", EmaLayout.named("mocha"))
    without = converter.convert(audio, without_ema=True).mcep
    for fault in FAULTS:
        assert np.allclose(converter.convert(audio, faulty(ema, fault)).mcep, without, atol=1e-3)


@pytest.mark.parametrize("changes", [{}, {"method": "paper", "cleanup.lowpass_hz": 10}], ids=str)
def test_a_brief_fault_leaves_the_rest_untouched(voice, sentence, measured, caplog, changes):
    converter = voice(feature="emamcep", **changes)
    clean = converter.convert(sentence)
    assert "audio alone" not in caplog.text
    measured.positions[500:520, 3] += 60
    made = converter.convert(sentence, measured)
    assert "tt lies" in caplog.text
    rest = np.r_[:130, 280 : len(made.f0)]
    assert np.allclose(made.mcep[rest], clean.mcep[rest], atol=0.02)
    assert made.audio.samples.std() == pytest.approx(clean.audio.samples.std(), rel=0.05)


@pytest.mark.parametrize("lost", [slice(400, 520), slice(None)], ids=["for a while", "throughout"])
def test_a_long_dropout_is_done_without(voice, sentence, measured, caplog, lost):
    measured.positions[lost, 3] = np.nan
    made, without = (
        voice(feature="emamcep").convert(sentence, measured, without_ema=flag)
        for flag in (False, True)
    )
    assert "tt is missing for" in caplog.text
    assert np.allclose(made.mcep[178:190, 1:], without.mcep[178:190, 1:], atol=0.02)
    with pytest.raises(DataError, match=r"tt is missing.*from EMA alone"):
        voice("paper", feature="ema").convert(sentence, measured)


def test_ema_that_ends_long_before_its_audio_is_not_held(voice, sentence, measured, caplog):
    said = soundfile.read(sentence)[0]
    tracks = np.pad(measured.positions, [(0, 50), (0, 0), (0, 0)], "edge")
    given = {"rate": 16000, "ema": np.tile(tracks, (7, 1, 1)), "ema_rate": 500}
    made, without = (
        voice(feature="emamcep").convert(np.tile(said, 8), **given, without_ema=flag)
        for flag in (False, True)
    )
    assert "every sensor is missing" in caplog.text
    assert np.allclose(made.mcep[-200:], without.mcep[-200:], atol=1e-3)


def test_a_mistyped_cell_and_shuffled_rows_are_named(voice, sentence, measured, caplog, rng):
    measured.positions[300, 3, 1] *= 10
    voice(feature="emamcep").convert(sentence, measured)
    assert re.search(r"tt jumps .* 0.600 s \(row 302, .* mistyped", caplog.text)
    rng.shuffle(measured.positions)
    with pytest.raises(DataError, match="not a movement"):
        voice("paper", feature="ema").convert(sentence, measured)


def test_scoring_reads_the_tables_that_vtorch_writes(copy, opened, voice, held_out, workspace):
    for path in copy.glob("synthetic_low/*.ema"):
        write_ema_csv(path.with_suffix(".ema.csv"), read_ema(path, EmaLayout.named("mocha")))
        path.unlink()
    scores = (
        voice(feature="emamcep").score(test, workspace).mcd
        for test in (opened(copy).split()[1], held_out)
    )
    assert next(scores) == pytest.approx(next(scores), abs=0.01)


def rewrite(path, change):
    raw = read_raw(path)
    write_est(
        path, raw.columns, raw.times, change(raw.values, np.char.startswith(raw.columns, "tt"))
    )


def test_scoring_checks_ema_as_conversion_does(copy, opened, voice, workspace):
    test = opened(copy).split()[1]
    converter = voice(feature="emamcep")
    clean = converter.score(test, workspace).mcd
    for path in copy.glob("synthetic_low/*.ema"):
        rewrite(path, lambda values, _: values + 1000)
    assert converter.score(test, workspace).mcd == pytest.approx(clean, abs=0.5)


def test_a_sensor_that_is_off_for_half_the_session_is_named(copy, opened, small, workspace, capsys):
    off = sorted(copy.glob("synthetic_low/*.ema"))[7:]
    for path in off:
        rewrite(path, lambda values, tip: np.where(tip, values + 6000, values))
    left_out = train(opened(copy), small("paper", feature="emamcep"), workspace).left_out
    assert [name[-3:] for name in left_out] == [path.stem[-3:] for path in off]
    assert all(" tt " in reason for reason in left_out.values())
    assert run(["inspect", f"input={copy / 'synthetic_low'}", f"cache={copy / '.cache'}"]) == 0
    assert capsys.readouterr().out.count("Leaves out") == len(off)


def test_the_printed_offset_removes_a_lag_and_stays_with_the_model(
    copy, sentence, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    for path in copy.glob("synthetic_low/*.ema"):
        values = np.pad((raw := read_raw(path)).values, [(150, 0), (0, 0)], "edge")
        write_est(path, raw.columns, np.arange(len(values)) / 500, values)
    folder, cache = copy / "synthetic_low", f"cache={tmp_path / 'cache'}"
    run(["inspect", f"input={folder}", cache])
    assert "300 ms late" in "".join(capsys.readouterr())
    words = ["train", "task=ema_to_speech", "method=paper", "mapper=gmm", "gmm.M=2", "out=run"]
    words += ["corpus=folders", f"corpus.target={folder}", cache]
    assert run(words) == 1
    remedy = re.search(r"Set (ema\.offset=\S+)\.", capsys.readouterr().err)[1]
    assert run([*words, remedy]) == 0
    assert "left out" not in "".join(capsys.readouterr()).lower()
    converter, on_time = Converter.load("run", "cpu"), sentence.with_suffix(".ema")
    late = converter.convert(folder / on_time.name).mcep
    assert np.allclose(late, converter.convert(on_time, layout=EmaLayout(offset=0)).mcep, atol=1e-3)


@pytest.mark.parametrize(
    ("name", "scale", "words"),
    [
        ("x.ema.csv", 1, []),
        ("x.csv", 0.1, ["ema.units=cm", "ema.forwards=+x"]),
        ("x.csv", 1, ["ema=lab.yaml"]),
    ],
)
def test_convert_takes_a_layout(
    voice, sentence, measured, tmp_path, monkeypatch, name, scale, words
):
    monkeypatch.chdir(tmp_path)
    (converter := voice("paper", feature="ema")).save("model.safetensors")
    Path("lab.yaml").write_text("units: mm")
    shutil.copy(sentence, "x.wav")
    reordered = replace(
        measured, sensors=measured.sensors[::-1], positions=scale * measured.positions[:, ::-1]
    )
    write_ema_csv(Path(name), reordered)
    assert run(["convert", "model=.", "input=x.wav", "save_features=true", *words]) == 0
    assert np.abs(np.load("converted/x.mcep.npy") - converter.convert(sentence).mcep).mean() < 1e-3
