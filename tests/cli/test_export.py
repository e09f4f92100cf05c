import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy.io import whosmat

from vtorch import Converter
from vtorch.corpus import find_recordings
from vtorch.errors import DataError
from vtorch.files.audio import read_audio
from vtorch.files.ema import EmaLayout, read_ema, resolve_layout


@pytest.fixture(autouse=True)
def lab(vtorch, speakers):
    """Two recordings in `wav/`, with their EMA in `pos/`."""
    for folder, ending in ("wav", ".wav"), ("pos", "_BPC.ema"):
        Path(folder).mkdir()
        for n in 1, 2:
            shutil.copy(speakers[0] / f"synthetic_low_00{n}{ending[-4:]}", f"{folder}/{n}{ending}")


def positions(path):
    return read_ema(Path(path), EmaLayout()).positions


@pytest.mark.parametrize(
    ("given", "name"), [("wav", "2"), ("wav/2*", "2"), ("pos", "2_BPC"), ("pos/2_BPC.ema", "2_BPC")]
)
def test_mview_gets_its_audio_from_either_side(vtorch, given, name):
    assert vtorch("export", f"input={given}", "format=mview").status == 0
    path = Path(f"exported/x{name}.mat")
    np.testing.assert_array_equal(positions(path), positions("pos/2_BPC.ema"))
    np.testing.assert_array_equal(read_audio(path).samples, read_audio(Path("wav/2.wav")).samples)


def test_an_mview_file_is_named_as_its_variable(vtorch):
    shutil.copy("pos/1_BPC.ema", "pos/take-1.ema")
    assert "1_BPC is x1_BPC.mat" in vtorch("export", "input=pos", "format=mview").out
    variables = {path.stem: whosmat(path)[0][0] for path in Path("exported").glob("*.mat")}
    assert variables == {name: name for name in ("x1_BPC", "x2_BPC", "take_1")}
    shutil.copy("pos/2_BPC.ema", "pos/take+1.ema")
    assert "would both become" in vtorch("export", "input=pos", "format=mview", "out=b").err
    assert not Path("b").exists()


@pytest.mark.parametrize(("kind", "file"), [("csv", "1.ema.csv"), ("mview", "x1.mat")])
def test_an_offset_is_applied_once(vtorch, kind, file):
    assert vtorch("export", "input=wav/1*", f"format={kind}", "ema.offset=0.1").status == 0
    path, times = Path("exported", file), read_ema(Path("pos/1_BPC.ema"), EmaLayout()).times
    original = replace(EmaLayout.named("mocha"), offset=0.1)
    for layout in EmaLayout(), original, resolve_layout(path, original):
        np.testing.assert_allclose(read_ema(path, layout).times, times + 0.1, atol=1e-6)
    own = resolve_layout(path, EmaLayout(offset=-0.1))  # an exported file may be late itself
    np.testing.assert_allclose(read_ema(path, own).times, times, atol=1e-6)


@pytest.mark.parametrize("layout", ["auto", "mocha"])
def test_the_advice_for_a_table_without_times_works(vtorch, layout):
    vtorch("export", "input=wav/1*")
    lines = Path("exported/1.ema.csv").read_text().splitlines()
    Path("a.ema.csv").write_text("\n".join(line.partition(",")[2] for line in lines))
    advice = vtorch("export", "input=a.ema.csv", f"ema={layout}").err.partition("or set ")[2]
    words = advice.strip(".\n").replace("HZ", "500").split()
    assert vtorch("export", "input=a.ema.csv", *words).status == 0
    assert Path("exported/a.ema.csv").read_text().splitlines()[:9] == lines[:9]


@pytest.mark.parametrize("kind", ["csv", "mview", "wav"])
def test_exports_are_kept_and_never_taken_for_originals(vtorch, kind):
    before = find_recordings(".")
    assert vtorch("export", "input=.", f"format={kind}").status == 0
    assert vtorch("export", "input=wav", "out=flat", f"format={kind}").status == 0
    assert "overwrite=true" in vtorch("export", "input=.", f"format={kind}").err
    assert vtorch("export", "input=.", f"format={kind}", "overwrite=true").status == 0
    assert find_recordings("wav/*")[0].ema == before[0].ema
    shutil.rmtree("flat")
    assert find_recordings(".") == before


def test_inputs_are_never_replaced(vtorch, contents):
    before = contents(Path())
    for given in "wav", "wav/1.wav", "pos/*":
        Path("pos/1_BPC.ema").rename("pos/1.ema")
        assert vtorch("export", f"input={given}", "out=wav", "format=wav", "overwrite=true").status
        Path("pos/1.ema").rename("pos/1_BPC.ema")
    assert contents(Path()) == before


def test_predicted_ema_is_exported_with_its_audio(vtorch, trained):
    assert vtorch("convert", f"model={trained}", "input=wav/1*", "save_ema=true").status == 0
    assert vtorch("export", "input=converted", "format=wav").status == 0
    channels, _ = soundfile.read("exported/1.wav")
    predicted, sound = positions("converted/1.ema.csv"), soundfile.read("converted/1.wav")[0]
    np.testing.assert_array_equal(channels[: len(sound), 0], sound)
    np.testing.assert_allclose(channels[::80, 1:], predicted.reshape(len(predicted), -1), atol=1e-4)


def test_what_is_lacking_or_bad_is_named(vtorch):
    Path("wav/1.wav").rename("wav/3.wav")
    assert "having no EMA: 3" in vtorch("export", "input=wav", "out=a").err
    Path("pos/4.ema").touch()
    result = vtorch("export", "input=pos", "out=b", "format=mview")
    assert result.status == 1 and "Exported 2 of 3" in result.out
    assert "none was found: 1_BPC" in result.err and "4.ema: is empty" in result.err
    assert vtorch("export", "input=pos/[12]*", "ema=haskins").err.count("\n") == 1
    assert "has no EMA files" in vtorch("export", "input=wav/3.wav").err


def test_every_command_asks_which_ema_is_meant(vtorch, trained):
    shutil.copytree("pos", "rawpos")
    for command in ["export"], ["convert", f"model={trained}"], ["inspect"]:
        result = vtorch(*command, "input=wav")
        assert "ema.files='pos/*_BPC.ema' or ema.files='rawpos/" in result.out + result.err
        result = vtorch(*command, "input=wav", "ema.files=pos/*_BPC.ema")
        assert result.status == 0 and "ema.files" not in result.out + result.err
    assert "pos/1_BPC.ema for wav/1.wav" in result.out


def test_the_library_asks_too_and_saves_stimuli(trained):
    shutil.copytree("pos", "rawpos")
    voice, chosen = Converter.load(trained, "cpu"), EmaLayout(files="pos")
    with pytest.raises(DataError, match=r"ema\.files="):
        voice.convert("wav/1.wav")
    assert "ema.files=" in str(next(voice.convert_all("wav/1*"))[1])
    assert next(voice.convert_all("wav/1*", layout=chosen))[1].ema
    voice.convert("wav/1.wav", layout=chosen).save("a.flac", loudness=-26, out_rate=8000)
    assert (soundfile.info("a.flac").format, soundfile.info("a.flac").samplerate) == ("FLAC", 8000)


def test_synthetic_data_stays_marked(vtorch, speakers):
    assert vtorch("export", f"input={speakers[0]}/*1.wav", "out=tables").status == 0
    assert "(synthetic)" in vtorch("inspect", "input=tables").out
    assert vtorch("export", f"input={speakers[0].parent}/*/*1.wav", "out=both").status == 0
    assert "(synthetic)" in vtorch("inspect", f"input=both/{speakers[0].name}").out
