import base64
import io
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

from vtorch.files.audio import read_audio
from vtorch.files.ema import Articulation, EmaLayout, read_ema, write_ema_csv

NAME = "synthetic_low_002"


def tracks_of(page):
    return json.loads(re.search(r"const tracks = (.*);", page)[1])


def write_table(path, seconds=1.0, sensors=("tt",), shift=(0, 0)):
    times = np.arange(round(100 * seconds)) / 100
    positions = np.tile(np.c_[times, -times][:, None], (1, len(sensors), 1)) + shift
    positions[10] = np.nan
    write_ema_csv(Path(path), Articulation(sensors, positions, times))


def test_the_page_holds_the_audio_and_both_kinds_of_tracks(vtorch, trained, speakers):
    audio = speakers[0] / f"{NAME}.wav"
    assert not vtorch(
        "convert", f"model={trained}", f"input={audio}", "out=c", "save_ema=true"
    ).status
    result = vtorch("inspect", f"input={speakers[0]}", "predicted=c", "animation=a.html")
    assert result.status == 0 and NAME in result.out
    page = Path("a.html").read_text(encoding="utf-8")
    assert "Synthetic data" in page and not re.search(r'(src|href)="(?!data:)', page)
    files = audio.with_suffix(".ema"), Path(f"c/{NAME}.ema.csv")
    for track, file in zip(tracks_of(page), files, strict=True):
        ema = read_ema(file, EmaLayout())
        rows = np.abs(ema.times[:, None] - track["times"]).argmin(0)
        np.testing.assert_allclose(
            np.swapaxes(track["paths"], 0, 1), ema.positions[rows], atol=0.006
        )
    wav = base64.b64decode(re.search(r'audio/wav;base64,([^"]*)', page)[1])
    np.testing.assert_array_equal(soundfile.read(io.BytesIO(wav))[0], read_audio(audio).samples)
    assert "overwrite=true" in vtorch("inspect", f"input={audio}", "animation=a.html").err


def test_names_stay_text_and_ema_needs_no_audio(vtorch):
    write_table("<i>a.ema.csv", sensors=("</script><b>{{7*7}}",))
    assert vtorch("inspect", "input=<i>a.ema.csv", "animation=a.html").status == 0
    page = Path("a.html").read_text(encoding="utf-8")
    assert "<i>" not in page and "<b>" not in page and "&lt;b&gt;{{7*7}}" in page
    assert "No audio" in page and "Synthetic" not in page and "Measured" not in page
    assert tracks_of(page)[0]["paths"][0][9:12] == [[0.09, -0.09], None, [0.11, -0.11]]


def test_a_prediction_beside_its_audio_is_shown_once(vtorch):
    soundfile.write("a.wav", np.zeros(8000), 8000)
    write_table("a.ema.csv")
    assert vtorch("inspect", "input=a.wav", "predicted=.", "animation=a.html").status == 0
    assert [each["kind"] for each in tracks_of(Path("a.html").read_text("utf-8"))] == ["predicted"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("input=a.wav animation=a.html", "has no EMA files"),
        ("input=a.wav animation=a.png", "must name a .html file"),
        ("input=a.wav predicted=p", "needs animation="),
        ("input=a.wav predicted=p animation=a.html", "no prediction for a"),
        ("input=a.wav predicted=p/b.ema.csv animation=a.html", "lasts 120.99 s"),
        ("input=p animation=a.html", "longer than 120 s"),
    ],
)
def test_what_does_not_belong_together_is_refused(vtorch, speakers, words, message):
    shutil.copy(speakers[0] / f"{NAME}.wav", "a.wav")
    write_table("p/b.ema.csv", 121)
    result = vtorch("inspect", *words.split())
    assert result.status == 1 and message in result.err
    assert not list(Path().glob("*.html"))


def text_of(path):
    body = re.search(r"(?s)<main>.*</main>", Path(path).read_text("utf-8"))[0]
    return " ".join(re.sub("<[^>]*>", " ", body).split())


@pytest.mark.parametrize(
    ("shift", "sensor", "line"),
    [
        ((1, -1), "TT", None),
        ((60, 80), "tt", "The rings lie 100 mm from the dots, as when the model was trained on"),
        ((0, 0), "jaw", "no sensor in common"),
    ],
)
def test_the_page_says_why_rings_are_far_from_dots(vtorch, shift, sensor, line):
    write_table("a.ema.csv")
    write_table("p/a.ema.csv", sensors=(sensor,), shift=shift)
    assert vtorch("inspect", "input=a.ema.csv", "predicted=p", "animation=a.html").status == 0
    found = re.search(r"The rings lie.*|no sensor in common", text_of("a.html"))
    assert found[0].startswith(line) if line else not found


def test_the_page_says_when_and_why_a_dot_vanishes(vtorch):
    soundfile.write("a.wav", np.zeros(9600), 8000)
    times, positions = np.arange(100) / 100, np.random.default_rng(0).normal(size=(100, 3, 2))
    positions[30:50, 1] = positions[70:75, 1] = positions[:, 2] = np.nan
    write_ema_csv(Path("a.ema.csv"), Articulation(("ul", "tt", "v"), positions, times))
    words = "input=a.wav", "ema.sensors=[ul,tt,v]", "animation=a.html"
    assert vtorch("inspect", *words).status == 0
    assert (
        "A dot vanishes where its file has no position: tt from 0.30 to 0.50 s, from 0.70 to "
        "0.75 s; v from 0.00 to 1.00 s. The dots end at 0.99 s, before the audio does."
    ) in text_of("a.html")


def test_the_tongue_is_joined_from_back_to_front_under_the_palate(vtorch):
    sensors = "TT", "UL", "tongue_left", "TD", "Ch7", "TB"
    write_table("a.ema.csv", sensors=sensors, shift=np.c_[[-10, 9, -20, -50, -60, -30], [0] * 6])
    Path("palate.csv").write_text("x,y\n0,5\n-20,14\n-50,9\n")
    words = "inspect", "input=a.ema.csv", "animation=a.html", "overwrite=true"
    for more, joined in ("palate=palate.csv", [3, 5, 0]), ("tongue=[tt,ch7]", [4, 0]):
        assert vtorch(*words, more).status == 0
        page = Path("a.html").read_text("utf-8")
        assert tracks_of(page)[0]["tongue"] == joined
        assert ("[[-50.0, 9.0], [-20.0, 14.0], [0.0, 5.0]]" in page) == ("palate" in more)
    assert "from: TT, UL" in vtorch(*words, "tongue=[tip]").err
