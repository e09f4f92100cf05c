"""The commands, for speech to EMA and for EMA to speech."""

import csv
import shlex
import shutil
from pathlib import Path

import pytest
import soundfile
import yaml

from vtorch import Settings
from vtorch.corpus.folders import is_synthetic
from vtorch.study.values import take_settings

TINY = "conv.steps=20", "conv.units=8", "conv.members=1", "gmm.M=2", "gmm.iterations=2"


@pytest.fixture(scope="module")
def alone(data):
    return [word for word in (*data, *TINY) if not word.startswith("corpus.source")]


def rows(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def test_from_speech_to_ema_and_back(vtorch, alone, speakers, metrics):
    result = vtorch("train", "task=speech_to_ema", *alone, "out=inverse")
    assert result.status == 0, result.err
    found = metrics(Path("inverse"))
    assert f"{found['coordinates']['tt_y']['r']:.3f}" in result.out
    assert found["rmse"] < 2 * found["rmse_of_mean"]
    assert (found["mcd"], found["notes"]) == (None, [])
    assert Path("inverse", found["sample"]["plot"]).read_bytes().startswith(b"\x89PNG")
    chosen = take_settings(yaml.safe_load(Path("inverse/config.yaml").read_text()))
    tiny = {key: int(value) for key, value in (word.split("=") for word in TINY)}
    assert chosen == Settings.create(task="speech_to_ema", **tiny)

    words = "convert", "model=inverse", f"input={speakers[0]}", "out=predicted"
    assert "makes no sound" in vtorch(*words, "loudness=-23").err
    assert "synthetic_high's sensors" in vtorch(*words, "save_sd=true").out
    assert sorted(path.suffix for path in Path("predicted").iterdir()) == [".csv"] * 8 + [".txt"]
    assert is_synthetic(Path("predicted"))

    result = vtorch("train", "task=ema_to_speech", *alone, "learned.steps=2", "out=forward")
    assert "mean spectrum" in result.out, result.err
    assert vtorch(*shlex.split(result.out.splitlines()[-1])[1:]).status == 0
    words = "convert", "model=forward", "input=predicted", "out=heard"
    assert "knows its errors" in vtorch(*words, "save_sd=true").err
    assert (result := vtorch(*words)).status == 0, result.err
    for path in speakers[0].glob("*.wav"):
        made = soundfile.info(Path("heard", path.name))
        assert made.duration == pytest.approx(soundfile.info(path).duration, abs=0.01)
    assert "needs a model that predicts the target's EMA" in vtorch(*words, "save_ema=true").err

    # Edited copies: one beside its original, and one that a spreadsheet has renamed.
    audio = min(speakers[1].glob("*.wav"))
    Path("edits").mkdir()
    for original in audio, audio.with_suffix(".ema"):
        shutil.copy(original, "edits")
    for name in f"{audio.stem}_lower.ema.csv", "copy.csv":
        shutil.copy(min(Path("predicted").glob("*.csv")), Path("edits", name))
    told = vtorch("convert", "model=forward", "input=edits", "out=edited").err
    assert f"other EMA: {Path('edits', audio.stem)}_lower.ema.csv" in told
    assert "end its name in .ema.csv" in told


def test_a_sweep_over_both_tasks_has_a_table_for_each(vtorch, data, metrics):
    swept = "task=speech_to_ema,ema_to_speech", "mapper=gmm,conv", "synthesis=mixed"
    result = vtorch("train", "-m", *swept, *data, *TINY, "out=sweep")
    assert result.status == 0, result.err
    assert "Held-out RMSE in mm" in result.out
    assert "Held-out MCD in dB" in result.out
    assert "not compared" not in result.out
    [folder] = Path("sweep").glob("speech_to_ema-*-conv-*")
    [row] = [r for r in rows("sweep/results.csv") if r["rmse"] and r["mapper"] == "conv"]
    assert (row["label"], float(row["r"])) == ("mapper=conv", round(metrics(folder)["r"], 4))
    assert vtorch("report", "sweep").status == 0
    page = Path("sweep/report.html").read_text()
    assert all(text in page for text in ("tt_y", "data:image/png", "Predicting the mean"))


def test_a_study_pools_its_folds(vtorch, alone):
    study = {
        "folds": 2,
        "tables": {"mappers": {"grid": {"mapper": ["gmm", "tree"]}}},
    }
    Path("mine.yaml").write_text(yaml.safe_dump(study))
    result = vtorch("study", "study=mine.yaml", "task=speech_to_ema", *alone, "out=study")
    assert result.status == 0, result.err
    assert [(row["mapper"], row["sentences"]) for row in rows("study/results.csv")] == [
        ("gmm", "8"),
        ("tree", "8"),
    ]
    assert "lowest RMSE" in result.out


def test_a_study_of_one_table_does_not_name_it_and_records_what_ran(vtorch, data):
    table = {"grid": {"feature": ["emamcep"]}, "settings": {"mapper": "gmm", "gmm.M": 1}}
    study = {"directions": "forward", "tables": {"features": table}}
    Path("mine.yaml").write_text(yaml.safe_dump(study))
    words = "align.realignments=0", "synthesis=learned", "room.steps=5"
    result = vtorch("study", "study=mine.yaml", *data, *words, "out=study")
    assert result.status == 0, result.err
    assert "emamcep" in result.out and "(features)" not in result.out
    ran = {(row["synthesis"], row["room.steps"]) for row in rows("study/results.csv")}
    assert ran == {("mixed", "5")}


def test_a_voice_from_the_target_alone_is_scored_on_perturbed_copies(vtorch, alone, tiny_encoder):
    words = ["method=encoder", f"encoder.name={tiny_encoder()}", "encoder.copies=0"]
    words += ["neighbours.steps=2", "synthesis=mixed"]
    result = vtorch("train", *alone, *words)
    assert "Trained synthetic_high's voice (synthetic speech) on 7 recordings (" in result.out
    assert "MCD on 1 held-out" in result.out and "speaker perturbation" in result.out
    # Of so few recordings, none is held out unasked.
    result = vtorch("train", *(word for word in alone if "corpus.test" not in word), *words)
    assert "on 8 recordings" in result.out and "There is no MCD: no sentences" in result.out


def test_a_resumed_sweep_notices_changed_weights(vtorch, alone, tiny_encoder, tmp_path):
    folder = shutil.copytree(tiny_encoder(), tmp_path / "encoder")
    words = ["train", "-m", *alone, "method=encoder", f"encoder.name={folder}", "encoder.copies=0"]
    words += ["neighbours.steps=2", "synthesis=mixed", "out=sweep"]
    assert "0 already finished" in vtorch(*words).err
    [before] = rows("sweep/results.csv")
    assert "1 already finished" in vtorch(*words).err
    shutil.copytree(tiny_encoder(init_std=0.2), folder, dirs_exist_ok=True)
    assert "0 already finished" in vtorch(*words).err
    assert rows("sweep/results.csv")[0]["mcd_mean"] != before["mcd_mean"]
