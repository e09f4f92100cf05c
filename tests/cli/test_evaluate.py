import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy import stats

from vtorch.corpus import write_demo_corpus
from vtorch.files.labels import read_labels
from vtorch.files.textgrid_writing import write_tiers


def rows(name):
    with Path("scores", name).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_failures_count_against_their_system(vtorch, speakers, rng):
    shutil.copytree(speakers[0], "whole")
    files = sorted(Path(shutil.copytree("whole", "failing")).glob("*.wav"))
    soundfile.write(files[0], rng.normal(0, 0.1, 30000), 16000)
    soundfile.write(files[1], np.zeros(16000), 16000)
    soundfile.write(files[2], soundfile.read(files[2])[0][::-1], 16000)
    files[3].write_bytes(b"crashed")
    files[4].unlink()
    result = vtorch("evaluate", "converted=[whole,failing]", f"target={speakers[1]}", "out=scores")
    assert result.status == 0, result.err
    assert "of which 2 missing and scored as silence" in result.out
    assert "with 2 and 0 files missing" in result.out
    assert all(file.name in result.err for file in files[:4])

    every = rows("files.csv")
    worse = [float(b["mcd"]) - float(a["mcd"]) for a, b in zip(every[:8], every[8:], strict=True)]
    assert min(worse[:5]) > 0.5 and worse[5:] == pytest.approx([0] * 3, abs=0.01)
    assert [bool(row["failed"]) for row in every] == [False] * 8 + [True] * 3 + [False] * 5
    assert [bool(row["missing"]) for row in every[8:]] == [False] * 3 + [True] * 2 + [False] * 3
    assert float(rows("differences.csv")[0]["difference"]) > 0.5
    for name in "systems.csv", "differences.csv", "mcd_by_phone.csv":
        assert {row["missing"] for row in rows(name) if row["system"] == "failing"} == {"2"}


def test_only_a_fault_of_a_reference_leaves_a_pair_out(vtorch, speakers, rng):
    files = sorted(Path(shutil.copytree(speakers[1], "bob")).glob("*.wav"))
    soundfile.write(files[0], rng.normal(0, 0.1, 30000), 16000)
    files[1].write_bytes(b"lost")
    for system, lacking in ("a", [7]), ("b", [0, 7]):
        outputs = sorted(Path(shutil.copytree(speakers[0], system)).glob("*.wav"))
        for index in lacking:
            outputs[index].unlink()
    result = vtorch("evaluate", "converted=[a,b]", "target=bob", "out=scores")
    assert result.out.count("5 sentences against bob (synthetic speech); 1 more missing from") == 2
    assert result.err.count("Left out for every system") == 2
    left_out = [row["file"] for row in rows("files.csv") if row["left_out"]]
    assert sorted(left_out) == sorted(files[index].stem for index in (0, 1, 7) * 2)
    assert [(r["missing"], r["missing_scored"]) for r in rows("systems.csv")] == [("1", "0")] * 2
    assert float(rows("differences.csv")[0]["difference"]) == pytest.approx(0, abs=0.01)


def test_the_tier_is_named_or_asked_for(vtorch, speakers):
    shutil.copytree(speakers[1], "bob")
    for file in Path("bob").rglob("*.lab"):
        labels = read_labels(file)
        tiers = {"A - phones": labels, "B - phones": [(0.013, 0.217, "other")]}
        write_tiers(file.with_suffix(".TextGrid"), tiers, {}, labels[-1].end)
    words = "evaluate", f"converted={speakers[0]}", "target=bob", "out=scores", "overwrite=true"
    assert "Set labels.tier= to one of" in vtorch(*words).err
    assert not Path("scores/mcd_by_phone.csv").exists()
    assert 'on the tier "A - phones"' in vtorch(*words, "labels.tier=A - phones").err
    phones = {row["phone"] for row in rows("mcd_by_phone.csv")}
    assert "@" in phones and "other" not in phones


def test_a_difference_has_a_paired_interval(vtorch):
    write_demo_corpus("demo", sentences=12)
    Path("copy cat").symlink_to("demo/synthetic_high")
    words = "evaluate", "converted=[demo/synthetic_low, copy cat]", "target=demo/synthetic_high"
    result = vtorch(*words, "out=scores")
    assert result.status == 0, result.err
    assert "copy cat minus demo/synthetic_low" in result.out
    assert [row["files"] for row in rows("systems.csv")] == ["12", "12"]

    mcds, steps = ([float(row[key]) for row in rows("files.csv")[:12]] for key in ("mcd", "steps"))
    [row] = rows("differences.csv")
    assert (row["system"], row["files"]) == ("copy cat", "12")
    assert float(row["difference"]) == pytest.approx(-stats.pmean(mcds, 1, weights=steps), abs=0.01)
    half = float(row["difference_high"]) - float(row["difference"])
    assert half == pytest.approx(stats.t.ppf(0.975, 11) * stats.sem(mcds), rel=0.25)
    phones = {r["phone"]: r for r in rows("mcd_by_phone.csv") if r["baseline"]}
    assert float(phones["@"]["difference"]) < -1

    assert "overwrite=true" in vtorch(*words, "out=scores").err
    again = vtorch(*words, "out=scores", "overwrite=true", r"group=\d$")
    assert "no interval under 12" in again.out
    assert rows("differences.csv")[0]["groups"] == "10"


def test_a_folder_whose_name_looks_like_a_list_is_one_system(vtorch, speakers):
    Path("[a,b]").symlink_to(speakers[0])
    assert vtorch("evaluate", "converted=[a,b]", f"target={speakers[1]}").status == 0
    written = {path.name for path in Path("runs").glob("*/*")}
    assert written == {"systems.csv", "files.csv", "mcd_by_phone.csv", "evaluation.json"}


@pytest.mark.parametrize(
    ("word", "advice"),
    [
        ("converted=[]", "each system's folder once"),
        ("converted=[a,a/]", "each system's folder once"),
        ("converted=[a,absent]", "absent"),
        ("group=(", "not a regular expression"),
        ("group=x$", "Error: group=x$ matches nothing"),
    ],
)
def test_a_mistake_writes_nothing(vtorch, speakers, word, advice):
    Path("a").symlink_to(speakers[0])
    result = vtorch("evaluate", "converted=a", f"target={speakers[1]}", word)
    assert result.status == 1
    assert advice in result.err
    assert not Path("runs").exists()


def test_folders_of_ema_are_scored_for_each_coordinate(vtorch, speakers):
    assert vtorch("export", f"input={speakers[1]}", "out=exact").status == 0
    words = "evaluate", f"target={speakers[1]}", "out=scores"
    Path("audio").symlink_to(speakers[0])
    assert "one kind at a time" in vtorch(*words, "converted=[exact,audio]").err
    result = vtorch(*words, "converted=exact")
    assert result.status == 0, result.err
    assert "RMSE of the mean" in result.out
    [row] = rows("systems.csv")
    assert (row["files"], row["r"], row["rmse"]) == ("8", "1.0", "0.0")
    assert float(row["rmse_of_mean"]) > 0.5
    assert len(rows("files.csv")) == 8
    assert "tt_y" in [row["coordinate"] for row in rows("coordinates.csv")]

    shutil.copy(next(speakers[1].glob("*.wav")), "exact")
    assert "RMSE" in vtorch(*words, "converted=exact/*.ema.csv", "overwrite=true").out
    one = next(Path("exact").glob("*.ema.csv"))
    assert vtorch(*words, f"converted={one}", "overwrite=true").status == 0
    assert [(row["files"], row["missing"]) for row in rows("systems.csv")] == [("1", "7")]


def test_measurements_of_other_utterances_are_left_out_as_in_training(vtorch, speakers):
    assert vtorch("export", f"input={speakers[1]}", "out=exact").status == 0
    files = sorted(Path(shutil.copytree(speakers[1], "bob")).glob("*.ema"))
    shutil.copy(files[6], files[2])
    result = vtorch("evaluate", "converted=exact", "target=bob", "out=scores")
    assert f"Left out for every system: {files[2]}" in result.err
    [row] = rows("systems.csv")
    assert (row["files"], row["missing"], row["r"]) == ("7", "0", "1.0")
