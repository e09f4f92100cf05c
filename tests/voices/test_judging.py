"""The corpus is judged once, as a whole, before training."""

import json
import shutil

import numpy as np
import pytest
import soundfile
from scipy import signal

from vtorch import Workspace, open_corpus, train
from vtorch.cli import run
from vtorch.errors import DataError
from vtorch.evaluate.audio import evaluate_audio


def test_a_wrong_pair_among_few_held_out_is_not_scored(copy, opened, small, workspace, caplog):
    training, test = opened(copy, ema="none").split()
    shutil.copy(training.pairs[0].target.audio, test.pairs[1].target.audio)
    converter = train(training, small("paper"), workspace)
    assert f"Left out {test.pairs[1].name}" in caplog.text
    assert not converter.left_out
    score = converter.score(test, workspace)
    assert (list(score.left_out), len(score.sentences)) == ([test.pairs[1].name], 2)


def test_evaluating_audio_screens_too(copy, opened, workspace):
    pairs = opened(copy).pairs
    shutil.copy(pairs[5].target.audio, pairs[1].target.audio)
    soundfile.write(pairs[2].source.audio, np.zeros(30000), 16000)
    score = evaluate_audio(pairs, workspace)
    assert sorted(score.left_out) == [pairs[1].name, pairs[2].name]
    assert score.mcd == pytest.approx(
        evaluate_audio([pairs[0], *pairs[3:]], workspace).mcd, abs=0.01
    )


def test_a_bad_held_out_file_is_refused_before_training(copy, opened, small, workspace):
    training, test = opened(copy).split()
    test.pairs[0].target.audio.write_bytes(b"gone")
    with pytest.raises(DataError, match=test.pairs[0].target.audio.name):
        train(training, small(), workspace)
    assert "fitting" not in workspace.seconds


def test_a_model_is_kept_though_nothing_can_be_scored(copy, opened, tmp_path):
    corpus = opened(copy, test=1)
    soundfile.write(corpus.split()[1].pairs[0].source.audio, np.zeros(30000), 16000)
    folders = f"corpus.source={copy / 'synthetic_low'}", f"corpus.target={copy / 'synthetic_high'}"
    words = (
        "corpus.test=1",
        "method=paper",
        "gmm.M=2",
        f"cache={tmp_path}",
        f"out={tmp_path / 'run'}",
    )
    run(["train", "corpus=folders", *folders, *words])
    assert (tmp_path / "run/model.safetensors").exists()
    assert json.loads((tmp_path / "run/metrics.json").read_bytes())["mcd"] is None


def test_the_same_recordings_twice_are_remarked_on(demo, small, workspace, tmp_path):
    for path in demo.glob("synthetic_low/*.wav"):
        soundfile.write(
            tmp_path / f"{path.stem}.flac", soundfile.read(path)[0] / 2, 16000, "PCM_24"
        )
    corpus = open_corpus(source=demo / "synthetic_low", target=tmp_path)
    assert "same recordings" in train(corpus, small("paper"), workspace).notes[0]


def test_a_cut_off_file_is_named_from_the_cache_too(copy, opened, small, tmp_path):
    path = opened(copy).pairs[0].target.audio
    soundfile.write(path, soundfile.read(path)[0], 16000)
    path.write_bytes(path.read_bytes()[:-3000])
    for _ in range(2):
        [note] = train(opened(copy), small("paper"), Workspace(cache=tmp_path / "cache")).notes
        assert path.name in note


@pytest.mark.parametrize("role", ["source", "target"])
def test_telephone_files_among_fuller_ones_are_left_out(copy, opened, small, workspace, role):
    narrow = opened(copy).pairs[::2]
    for path in (getattr(pair, role).audio for pair in narrow):
        soundfile.write(
            path, signal.resample_poly(soundfile.read(path)[0], 1, 2, window=("kaiser", 9)), 8000
        )
    left_out = train(opened(copy), small("paper"), workspace).left_out
    assert list(left_out) == [pair.name for pair in narrow]


def test_a_run_says_when_it_could_not_check_the_pairs(demo, opened, small, workspace):
    corpus = opened(demo)
    assert not train(corpus, small("paper"), workspace).notes
    [note] = train(corpus.with_pairs(corpus.pairs[:2]), small("paper"), workspace).notes
    assert "2 of the 2 pairs could not be checked" in note


def test_scoring_matches_the_band_as_conversion_does(copy, demo, opened, voice, small, workspace):
    for path in copy.glob("synthetic_low/*.wav"):
        soundfile.write(
            path, signal.resample_poly(soundfile.read(path)[0], 1, 2, window=("kaiser", 9)), 8000
        )
    training, narrow = opened(copy).split()
    converter = train(training, small(mapper="gmm"), workspace)
    on_narrow, on_wide = (
        converter.score(test, workspace).mcd for test in (narrow, opened(demo).split()[1])
    )
    assert on_wide == pytest.approx(on_narrow, abs=0.2)  # gv=detail passes the band edge on
    with pytest.raises(DataError, match="holds nothing above"):
        voice().score(narrow, workspace)


def test_inspect_reports_what_training_would_leave_out(copy, opened, tmp_path, capsys):
    pairs = opened(copy).pairs
    words = ["inspect", f"input={copy}", "ema=none", f"cache={tmp_path / 'cache'}"]
    assert run(words) == 0
    assert "Has no objection" in capsys.readouterr().out
    shutil.copy(pairs[5].target.audio, pairs[1].target.audio)
    soundfile.write(pairs[2].source.audio, np.zeros(30000), 16000)
    run(words)
    printed = capsys.readouterr().out
    assert f"Leaves out {pairs[1].name}: the two recordings" in printed
    assert f"{pairs[2].source.audio} has no voiced speech" in printed
