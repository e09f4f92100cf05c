import csv
import shutil
from pathlib import Path

import pytest
import soundfile
from scipy import stats

from vtorch.corpus import write_demo_corpus


def rows(name):
    with Path("scores", name).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_systems_are_compared_on_the_files_that_both_have(vtorch):
    write_demo_corpus("demo", sentences=13)
    shutil.copytree("demo/synthetic_high", "copy cat")
    soundfile.write("copy cat/synthetic_high_004.wav", [0.0] * 16000, 16000)
    words = "evaluate", "converted=[demo/synthetic_low, copy cat]", "target=demo/synthetic_high"
    result = vtorch(*words, "out=scores")
    assert result.status == 0, result.err
    assert "copy cat minus demo/synthetic_low" in result.out
    assert [row["files"] for row in rows("systems.csv")] == ["13", "12"]

    files = rows("files.csv")
    [silent] = [row for row in files if row["left_out"]]
    assert (len(files), silent["file"]) == (26, "synthetic_high_004")
    low = [row for row in files[:13] if row["file"] != silent["file"]]
    mcds, steps = ([float(row[key]) for row in low] for key in ("mcd", "steps"))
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
    assert rows("differences.csv")[0]["groups"] == "9"


def test_a_folder_whose_name_looks_like_a_list_is_one_system(vtorch, speakers):
    Path("[a,b]").symlink_to(speakers[0])
    assert vtorch("evaluate", "converted=[a,b]", f"target={speakers[1]}").status == 0
    written = {path.name for path in Path("runs").glob("*/*")}
    assert written == {"systems.csv", "files.csv", "mcd_by_phone.csv"}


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
    assert len(rows("files.csv")) == 1
