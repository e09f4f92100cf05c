import re
import shutil
from pathlib import Path

import numpy as np
import soundfile
from matplotlib.image import imread


def test_inspect_describes_a_corpus_and_draws_it(vtorch, speakers):
    for speaker in speakers:
        shutil.copytree(speaker, Path("corpus", speaker.name))
    Path("corpus/synthetic_high/synthetic_high_003.wav").unlink()
    result = vtorch("inspect", "input=corpus", "plot=corpus.png")
    assert result.status == 0
    for text in "(synthetic)", "16000 Hz", "500 Hz", "mocha", "F0 range", "7, such as":
        assert text in result.out
    assert re.search(r"Unpaired +synthetic_low_003.wav", result.out)
    assert imread("corpus.png").shape[:2] == (1200, 1400)
    assert "overwrite=true" in vtorch("inspect", "input=corpus", "plot=corpus.png").err


def test_inspect_shows_a_lone_table_before_and_after_it_has_a_layout(vtorch):
    rows = [f"{t / 100},{'' if 10 <= t < 30 else np.sin(t)},{np.cos(t)}" for t in range(50)]
    Path("a.csv").write_text("\n".join(["time,tt_x,tt_z", *rows]))
    bare = vtorch("inspect", "input=a.csv").out
    assert "50 frames" in bare
    assert "100 Hz" in bare
    read = vtorch("inspect", "input=a.csv", "ema.forwards=+x", "ema.up=+z", "ema.units=mm").out
    assert "1 of tt; the longest 200 ms" in read
    assert "Left out" in read


def test_inspect_lists_bad_files_and_fails(vtorch, speakers):
    shutil.copytree(speakers[0], "low")
    Path("low/broken.wav").write_text("not audio")
    result = vtorch("inspect", "input=low")
    assert result.status == 1
    assert "8 x" in result.out
    assert "broken.wav" in result.err


def test_a_remark_on_every_file_does_not_flood_the_terminal(vtorch):
    Path("stereo").mkdir()
    for number in range(9):
        soundfile.write(f"stereo/{number}.wav", np.full((1600, 2), 0.1), 16000)
    result = vtorch("inspect", "input=stereo")
    assert "9 x" in result.out
    assert result.err.count("mixed 2 channels") == 3
    assert "more files like these" in result.err


def test_evaluate_finds_no_distance_between_a_speaker_and_itself(vtorch, speakers):
    Path("system").mkdir()
    for number in 1, 2:
        shutil.copy(speakers[1] / f"synthetic_high_00{number}.wav", "system")
    result = vtorch("evaluate", "converted=system", f"target={speakers[1]}")
    assert result.status == 0
    assert re.search(r"MCD +0\.0\d", result.out)
    assert "Recipe" in result.out


def test_inspect_answers_for_one_file_as_conversion_does(vtorch, speakers):
    soundfile.write("tone.wav", 0.3 * np.sin(0.2 * np.arange(32000)), 16000)
    assert "Refuses: tone.wav holds no speech" in vtorch("inspect", "input=tone.wav").out
    sentence = vtorch("inspect", f"input={speakers[0] / 'synthetic_low_001.wav'}").out
    assert sentence.endswith("No problems found.\n")


def test_inspect_answers_for_a_folder_as_training_does(vtorch, speakers):
    def inspected(*recordings):
        shutil.rmtree("ann", ignore_errors=True)
        Path("ann").mkdir()
        for path in recordings:
            shutil.copy(path, "ann")
        return vtorch("inspect", "input=ann").out

    low, high = (sorted(speaker.glob("*.wav")) for speaker in speakers)
    assert inspected(*low).endswith("No problems found.\n")
    assert re.search(r"Refuses: ann: has [3-5]\.\d s of recordings", inspected(*low[:2]))
    assert "Refuses: ann: the recordings seem to be of two" in inspected(*low[:4], *high[4:])


def test_inspect_names_a_lag_of_the_ema(vtorch, speakers):
    out = vtorch("inspect", f"input={speakers[0]}", "ema=mocha", "ema.offset=0.2").out
    assert re.search(r"Refuses, if EMA is modelled: .*the EMA is (19|20|21)0 ms", out)
