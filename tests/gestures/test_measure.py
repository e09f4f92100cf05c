import csv
import re
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vtorch.cli import measure as command
from vtorch.cli.arguments import parse_arguments
from vtorch.corpus.demo import write_demo_corpus
from vtorch.errors import DataError, SettingsError
from vtorch.files.ema import Articulation, write_ema_csv
from vtorch.files.labels import read_labels
from vtorch.files.textgrid_writing import write_tiers
from vtorch.gestures.landmarks import LANDMARKS, Gesture
from vtorch.gestures.measuring import measure
from vtorch.gestures.tokens import nearest_gestures

TIMES = np.arange(750) / 250
PHONES = [(0.4, 0.5, "p"), (0.5, 0.7, "a"), (0.9, 1.0, "b"), (1.34, 1.42, "m"), (1.42, 1.55, "p")]
PHONES += [(2.95, 3.1, "m")]


@pytest.fixture
def ema(cosine):
    """The lips close from 0.3 and from 1.3 s, and the tongue tip from 2 s."""
    positions = np.zeros((len(TIMES), 3, 2)) + np.array([[10, 0], [10, -25], [-15, -12]])
    positions[:, 1, 1] += cosine(TIMES).track + cosine(TIMES, 1.3).track
    positions[:, 2] += np.outer(cosine(TIMES, 2).track, [0.6, 0.8])
    return Articulation(("ul", "ll", "tt"), positions, TIMES)


@pytest.fixture
def lab(ema, tmp_path, monkeypatch):
    """Makes `lab/NAME.ema.csv` and its TextGrid, in the working folder."""
    monkeypatch.chdir(tmp_path)

    def make(name="ann/1", phones=PHONES):
        write_ema_csv(tmp_path / f"lab/{name}.ema.csv", ema)
        if phones:
            tiers = {"words": [(1.9, 2.4, "ta")], "phones": phones}
            write_tiers(tmp_path / f"lab/{name}.TextGrid", tiers, {}, 3.1)

    return make


@pytest.fixture
def run(tmp_path, capsys):
    def call(*words):
        command.main(parse_arguments("measure", ["input=lab", "out=out", *words]))
        with (tmp_path / "out/gestures.csv").open(encoding="utf-8", newline="") as file:
            return SimpleNamespace(rows=list(csv.DictReader(file)), out=capsys.readouterr().out)

    return call


def test_every_gesture_of_every_speaker(lab, run, cosine, tmp_path):
    lab("ann/ema/1"), lab("bob/1")
    done = run()
    assert [(row["file"], row["speaker"], row["signal"]) for row in done.rows] == [
        (file, file[:3], signal)
        for file in ("ann/ema/1", "bob/1")
        for signal in ("lip_aperture", "lip_aperture", "tt")
    ]
    for row, start in zip(done.rows, [0.3, 1.3, 2] * 2, strict=True):
        truth = cosine(TIMES, start).times
        assert {name: float(row[name]) for name in truth} == pytest.approx(truth, abs=0.004)
        assert row["label"] == row["reason"] == ""
    assert float(done.rows[0]["constriction_mm"]) == pytest.approx(15, abs=0.05)
    assert all(re.fullmatch("[a-z_]+", name) for name in done.rows[0])  # as R keeps them
    assert re.search(r"lip_aperture +4 gestures", done.out)

    textgrid = tmp_path / "out/bob/1.gestures.TextGrid"
    times = [float(done.rows[-1][name]) for name in Gesture._fields[:7]]
    assert [tuple(label) for label in read_labels(textgrid, "tt")] == [
        (times[0], times[2], "closing"),
        (times[2], times[4], "plateau"),
        (times[4], times[6], "opening"),
    ]
    points = re.findall(r'number = (\S+)\s+mark = "(\w+)"', textgrid.read_text())[-7:]
    assert [(float(time), mark) for time, mark in points] == [*zip(times, LANDMARKS, strict=True)]


@pytest.mark.parametrize(
    ("input", "speaker"),
    [("", "lab"), ("/ann_1.ema.csv", "lab"), ("/*_1.ema.csv", "lab"), ("/ann*", "ann")],
)
def test_the_speaker_is_named_after_the_input(lab, input, speaker):
    lab("ema/ann_1")
    assert measure(f"lab/ema{input}").rows[0]["speaker"] == speaker


def test_every_token_keeps_its_row(lab, run):
    lab()
    done = run("signals=[lip_aperture]", "tokens=[p,b,m]", "labels.tier=phones")
    assert [(row["label"], row["reason"], bool(row["onset_s"])) for row in done.rows] == [
        ("p", "", True),
        ("b", "no gesture", False),
        ("m", "shared with a neighbouring token", False),
        ("p", "", True),
        ("m", "edge of the recording", False),
    ]
    context = [done.rows[3][key] for key in ("previous_label", "next_label", "label_start_s")]
    assert context == ["m", "", "1.42"]
    assert "1 (no gesture)" in done.out
    assert 'the tier "phones"' in done.out


def test_a_tier_alone_measures_all_its_intervals(lab, run):
    lab()
    (row,) = run("signals=tt_y", "labels.tier=words").rows
    assert (row["label"], float(row["closing_peak_s"])) == ("ta", 2.06)


def test_ipa_and_sampa_work_as_typed(lab, run):
    symbols = [
        "t͡ʃ",
        "pʰ",
        "ã",
        "{",
        "}",
        "@",
        "@U",
        "?",
        "r\\",
        '"a',
        "t'",
        "t_h",
        "a:",
        "6",
        "1e3",
    ]
    symbols += ["E~", "%", "N", "n", "null", "on", "${x}", "#", "n=", "(", "[", "p*", "s`"]
    lab(phones=[(at / 10, at / 10 + 0.1, text) for at, text in enumerate([*symbols, "T"])])
    typed = ", ".join(symbols).replace("ã", "a\N{COMBINING TILDE}").replace("pʰ", "'pʰ'")
    assert [row["label"] for row in run("signals=tt", f"tokens=[{typed},t]").rows] == symbols


def test_a_dropout_costs_only_its_own_sensors_tokens(ema, lab, run, caplog):
    ema.positions[80:95, 1] = np.nan  # while the lips close, before the label starts
    lab()
    rows = run("tokens=p").rows
    assert [row["reason"] for row in rows] == ["dropout", "", "no gesture", "no gesture"]
    assert "dropouts in ann/1 (lip_aperture)." in caplog.text


def test_labels_that_are_absent_or_do_not_fit(lab, run, caplog):
    lab("1", phones=None)
    with pytest.raises(DataError, match=r"labels\.files=DIR"):
        run("tokens=p")
    lab("2")
    with pytest.raises(SettingsError, match=r"labelled P\. The tier's labels are: p, m, a, b"):
        run("tokens=P")
    assert {row["file"] for row in run("tokens=[p,q]").rows} == {"2"}
    assert "having no labels: 1." in caplog.text
    assert "labelled q." in caplog.text


def test_labels_in_another_folder_or_file(lab, ema, tmp_path):
    lab("1", phones=None)
    (tmp_path / "aligned").mkdir()
    (file := tmp_path / "aligned/1.lab").write_text("0.4 0.5 p\n")
    for input, files in ("lab", "aligned"), (ema, file):
        (row,) = measure(input, signals=["ll_y"], labels={"files": files}).rows
        assert (row["label"], row["closing_peak_s"]) == ("p", 0.36)
    file.write_text("400 500 p\n")
    with pytest.raises(DataError, match="runs to 500 s"):
        measure("lab", labels={"files": file})


def test_each_speaker_has_a_palate(lab, run, tmp_path):
    for speaker, height in ("ann", -3), ("bob", -1):
        lab(f"{speaker}/1")
        rows = "".join(f"{x},{height},0\n" for x in range(-40, 1, 5))
        (tmp_path / f"lab/{speaker}/palate.csv").write_text(f"x,y,z\n{rows}")
    with pytest.raises(SettingsError, match="One palate can't serve ann, bob"):
        measure("lab", signals=["tt_palate"], palate="lab/ann/palate.csv")
    rows = measure("lab", signals=["tt_palate"], palate="lab/{speaker}/palate.csv").rows
    assert [row["constriction_mm"] for row in rows] == pytest.approx([1, 3], abs=0.05)


def test_a_bad_file_is_named_and_the_rest_are_measured(lab, run, tmp_path):
    lab("1")
    (tmp_path / "lab/2.ema").write_bytes(b"\0" * 50)
    with pytest.raises(DataError, match=r"2\.ema"):
        run()
    assert len((tmp_path / "out/gestures.csv").read_text().splitlines()) == 4


def test_nothing_is_replaced_unasked_and_outputs_are_no_inputs(lab, run):
    lab()
    first = run().rows
    with pytest.raises(DataError, match="overwrite=true"):
        run("min_mm=20")
    with pytest.raises(DataError, match="never replaced"):
        run("out=lab/ann", "overwrite=true")
    run("out=lab/measured")
    assert run("overwrite=true").rows == first


def test_a_sensor_that_came_off_is_named(ema, lab, caplog):
    for number in range(6):
        ema.positions[:, 2, 0] += 40 * (number == 5)
        lab(f"{number}", phones=None)
    measure("lab")
    assert "check 5: tt" in caplog.text


def test_plots_of_a_long_recording_show_its_landmarks(ema, lab, run, tmp_path, monkeypatch):
    lab("$1^")
    monkeypatch.setattr(command, "PLOT_SECONDS", 2)
    run("plots=true", "signals=tt", "tokens=p")
    names = {path.name for path in tmp_path.glob("out/*.png")}
    assert names == {"$1^.gestures.png", "$1^.gestures.0002s.png"}
    (file,) = measure(ema, signals=["tt"]).files
    (line,) = (figure := file.plot()).axes[1].lines
    assert figure._repr_png_().startswith(b"\x89PNG")  # so that a notebook shows it
    assert line.get_xdata()[line.get_markevery()] == pytest.approx(file.gestures("tt")[0][:7])


def test_the_demos_labial_stops_are_found_with_no_torch(tmp_path):
    write_demo_corpus(tmp_path / "demo", sentences=2)
    script = (
        "import sys; from vtorch.cli import arguments, measure;"
        "measure.main(arguments.parse_arguments('measure', sys.argv[1:]));"
        "assert not {'torch', 'matplotlib'} & set(sys.modules)"
    )
    words = [
        f"input={tmp_path}/demo",
        f"out={tmp_path}/out",
        "signals=lip_aperture",
        "tokens=p,b,m",
    ]
    done = subprocess.run([sys.executable, "-c", script, *words], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert re.search(r"\(synthetic data\):\n +lip_aperture +\d+ gestures\n", done.stdout)


@given(st.lists(st.tuples(st.floats(0, 3), st.floats(0.01, 0.5)), max_size=12))
def test_a_gesture_goes_to_one_token_which_its_plateau_meets(tokens):
    gestures = [Gesture(0, 0, at, 0, at + 0.05, *[0] * 15) for at in np.arange(0.2, 3, 0.4)]
    spans = [(start, start + seconds) for start, seconds in tokens]
    found = nearest_gestures(spans, gestures, 0.03)
    given = [each for each in found if isinstance(each, Gesture)]
    assert len(given) == len(set(given))
    for (start, end), own in zip(spans, found, strict=True):
        meeting = [g for g in gestures if g.target_s - 0.03 <= end and start <= g.release_s + 0.03]
        assert (
            own in [*meeting, "shared with a neighbouring token"]
            if meeting
            else own == "no gesture"
        )
