"""From simulated listeners' files to the report."""

import csv
import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vtorch.errors import VtorchError
from vtorch.evaluate import crossed
from vtorch.listening import ListeningSettings, report_listening_test, write_listening_test
from vtorch.listening.answers import read_sittings

AWKWARD = "=1+1 <img src=x> \\input{a}$_%"


def rows(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def put(folder, files):
    folder.mkdir(exist_ok=True)
    for name, content in files.items():
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        (folder / name).write_bytes(data)
    return folder


@pytest.fixture
def screen(written, key_of, tmp_path):
    """Why each file is left out."""

    def reasons(files, shared_links=False):
        paths = [put(tmp_path, files) / name for name in files]
        sittings = read_sittings(paths, tmp_path, key_of(written), shared_links)
        return {each.file: each.left_out for each in sittings}

    return reasons


@pytest.fixture(scope="module")
def reported(folders, simulate, tmp_path_factory):
    root, settings = tmp_path_factory.mktemp("reported"), ListeningSettings(trials=9, group=".$")
    systems = {AWKWARD: folders.zebra, "quokka": folders.quokka}
    write_listening_test(systems, folders.bob, root, settings=settings)
    files = {f"{number}.json": simulate(root, number) for number in range(1, 12)}
    files |= {"1 (1).json": files["1.json"], f"{AWKWARD}\x1b[2J": b"?"}
    files["@SUM(A1).txt"] = simulate(root, 987_654, numbered=False)
    return root / "report", report_listening_test(
        root, put(root / "answers", files), root / "report"
    )


def test_the_figures_are_those_of_the_tidy_table(reported):
    out, report = reported
    ratings, results = rows(out / "ratings.csv"), rows(out / "results.csv")
    assert len(ratings) == 12 * (9 + 9 + 8)
    assert len({each["text"] for each in ratings}) == 10  # 13 names end in 10 different digits
    assert len(results) == len(report.results) == 3 + 3 + 3 + 3 + 3 + 1

    def answers(question, system, other=""):
        own = [
            r
            for r in ratings
            if [r["question"], r["system"], r["other"]] == [question, system, other]
        ]
        return np.array([int(each["answer"]) for each in own])

    for row in results:
        question, system, baseline = row["question"], row["system"], row["baseline"]
        if row["measure"] == "preferred":
            wins = (
                answers(question, system, baseline) == 1,
                answers(question, baseline, system) == 2,
            )
            expected = 100 * np.concatenate(wins).mean()
        elif row["measure"] == "same":
            expected = 100 * (answers(question, system) > 2).mean()
        else:
            expected = answers(question, system).mean()
            expected -= answers(question, baseline).mean() if baseline else 0
        assert float(row["value"]) == pytest.approx(expected, abs=1e-4)
        assert float(row["low"]) <= float(row["value"]) <= float(row["high"])
        if baseline:
            assert expected > (50 if question == "preference" else 0)
            assert float(row["p"]) <= float(row["p_holm"])

    own = [r for r in ratings if r["question"] == "naturalness" and "+" not in r["system"]]
    columns = ([r[name] for r in own] for name in ("answer", "system", "listener", "text"))
    answer, system, listener, text = map(np.array, columns)
    expected = crossed.difference(answer, system != "quokka", listener, text)
    assert report.results[5][5:9] == pytest.approx(expected)


def test_simulated_answers_are_called_so_everywhere(reported):
    out, report = reported
    shown = [out / "report.html", *out.glob("tables/*.tex"), *out.glob("figures/*.svg")]
    assert len(shown) == 1 + 7 + 4
    assert all("SIMULATED answers" in text for text in [str(report), *map(Path.read_text, shown)])
    assert "12 listeners" not in str(report)
    assert {
        r["simulated"] for name in ("ratings", "results") for r in rows(out / f"{name}.csv")
    } == {"True"}
    assert [path.read_bytes()[:4] for path in out.glob("figures/*.pdf")] == [b"%PDF"] * 4


def test_text_stays_text(reported):
    out, report = reported
    page = (out / "report.html").read_text(encoding="utf-8")
    assert "<img src=x>" not in page
    assert "&lt;img src=x&gt; \\input{a}$_%?[2J: not a file of answers" in page
    assert "1 (1).json: repeated: the same sitting as 1.json" in page
    assert "1 had a link without a number" in page
    assert "\x1b" not in str(report)
    assert "\\input" not in (out / "tables/all.tex").read_text()
    cells = [cell for path in out.glob("*.csv") for row in rows(path) for cell in row.values()]
    assert not [cell for cell in cells if re.match(r"[=@+]|-\D", cell)]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex, with booktabs")
def test_the_tables_compile(reported, tmp_path):
    command = ["pdflatex", "-interaction=nonstopmode", reported[0] / "tables/all.tex"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 0


def test_files_that_do_not_count_are_named(screen, written, simulate):
    first = simulate(written, 1)
    files = {
        "unfinished": first | {"answers": first["answers"][:5]},
        "": first,
        "repeated: the same sitting": first,
        "repeated: listener 1": first | {"sitting": "again"},
        "inattentive: missed 2 of 6": simulate(written, 2, missed=2),
        "another test": first | {"test": "0" * 12},
        "not a file of answers: over 500 kB": b" " * 500_001,
        "not a file of answers": b"[" * 100_000,
    }
    reasons = screen({str(at): each for at, each in enumerate(files.values())})
    for found, expected in zip(reasons.values(), files, strict=True):
        assert found.startswith(expected) if expected else not found
    shared = screen({"a": first, "b": first | {"sitting": "again"}, "c": first}, shared_links=True)
    assert [bool(each) for each in shared.values()] == [False, False, True]


def test_files_that_count(screen, written, simulate):
    files = {
        "one slip": simulate(written, 1, missed=1),
        "no number": simulate(written, 1, numbered=False, sitting="x"),
        "no number either": simulate(written, 1, numbered=False, sitting="y"),
        "zero": simulate(written, 0),
    }
    for number, encoding in enumerate(["utf-8-sig", "utf-16"], 2):  # pasted into an editor
        text = json.dumps(simulate(written, number), indent=1).replace("\n", "\r\n")
        files[f"{encoding}.txt"] = text.encode(encoding)
    assert screen(files) == dict.fromkeys(files, "")


def test_simulated_answers_are_never_mixed_with_others(screen, written, simulate):
    reasons = screen({"a": simulate(written, 1), "b": simulate(written, 1, simulated=False)})
    assert reasons == {"a": "simulated: a program gave these answers", "b": ""}


@pytest.mark.parametrize("answer", [1, 2])
def test_always_giving_one_answer_is_inattentive(screen, written, simulate, answer):
    saved = simulate(written, 1)
    saved["answers"] = [each | {"answer": answer} for each in saved["answers"]]
    assert screen({"a": saved})["a"].startswith("inattentive")


@given(
    st.sampled_from(["question", "sounds", "answer", "milliseconds"]),
    st.recursive(st.none() | st.booleans() | st.floats() | st.text() | st.just(-1), st.lists),
)
def test_an_altered_answer_is_refused(screen, written, simulate, name, value):
    saved = simulate(written, 1)
    saved["answers"][3][name] = value
    assert screen({"a": saved}) == {"a": "not a file of answers, or damaged"}


def test_a_trial_counts_once_and_only_in_its_own_list(screen, written, simulate):
    saved = simulate(written, 1)
    files = {"a": saved | {"answers": saved["answers"] * 2}, "b": saved | {"number": 2}}
    assert all("damaged" in reason for reason in screen(files).values())


def test_no_report_without_answers_or_over_other_results(written, simulate, reported, tmp_path):
    answers = put(tmp_path / "answers", {"a.json": simulate(written, 1, missed=6)})
    with pytest.raises(VtorchError, match=r"no answers that count.\n  a.json: inattentive"):
        report_listening_test(written, answers, tmp_path / "out")
    assert not (tmp_path / "out").exists()
    with pytest.raises(VtorchError, match="results of something else"):
        report_listening_test(written, answers, reported[0])


def test_a_released_test_can_be_reported_on_and_updated(tmp_path):
    """Its report lies among the answers, and is not taken for more of them."""
    test = shutil.copytree(Path(__file__).with_name("released"), tmp_path / "test")
    for _ in range(2):
        report = report_listening_test(test, test, test)
        assert [each.left_out for each in report.sittings] == [""]
        assert [each.value for each in report.results if each.measure == "mean"] == [1, 3, 4] * 2
        assert "Intervals need 4 listeners" in str(report)


def test_the_manual_in_python(record, simulate, tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs/listeners.md").read_text(encoding="utf-8")
    writing, reporting = re.search(r"```python\n(.*)# Once(?:.*?)\n(.*?)```", manual, re.S).groups()
    monkeypatch.chdir(tmp_path)
    for folder in "converted/a", "converted/b", "recordings/bob":
        record(Path(folder), [1, 2], ("", 16000, 0.1, 0.1, 200))
    exec(writing, names := {})
    put(Path("answers"), {"a.json": simulate(Path("test"), 1)})
    exec(reporting, names)
    assert [each.system for each in names["report"].results[:2]] == ["GMM", "Network"]
