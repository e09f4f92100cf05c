"""The corpus is screened once, as a whole, before training."""

import json
import shutil
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
import soundfile
from scipy import signal

from vtorch import Workspace, open_corpus, train
from vtorch.cli import run
from vtorch.corpus.demo import acoustics, gestures
from vtorch.corpus.demo.voices import VOICES
from vtorch.errors import DataError
from vtorch.files.ema import EmaLayout
from vtorch.prepare import screening
from vtorch.prepare.for_training import screen_for_training

CHECKS = "holds_speech", "check_one_speaker", "check_articulation"


def test_a_wrong_pair_among_few_held_out_is_not_scored(copy, opened, small, workspace):
    training, test = opened(copy, ema="none").split()
    shutil.copy(training.pairs[0].target.audio, test.pairs[1].target.audio)
    converter = train(training, small("paper"), workspace)
    assert not converter.left_out
    score = converter.score(test, workspace)
    assert (list(score.left_out), len(score.sentences)) == ([test.pairs[1].name], 2)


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
    assert "same recordings" in screen_for_training(corpus, small(), workspace).notes[0]


def test_a_cut_off_file_is_named_from_the_cache_too(copy, opened, small, tmp_path):
    path = opened(copy).pairs[0].target.audio
    soundfile.write(path, soundfile.read(path)[0], 16000)
    path.write_bytes(path.read_bytes()[:-3000])
    for _ in range(2):
        workspace = Workspace(cache=tmp_path / "cache")
        [note] = screen_for_training(opened(copy), small(), workspace).notes
        assert path.name in note


@pytest.mark.parametrize("role", ["source", "target"])
def test_telephone_files_among_fuller_ones_are_left_out(copy, opened, small, workspace, role):
    narrow = opened(copy).pairs[::2]
    for path in (getattr(pair, role).audio for pair in narrow):
        soundfile.write(
            path, signal.resample_poly(soundfile.read(path)[0], 1, 2, window=("kaiser", 9)), 8000
        )
    left_out = screen_for_training(opened(copy), small(), workspace).left_out
    assert list(left_out) == [pair.name for pair in narrow]


def test_a_run_says_when_it_could_not_check_the_pairs(demo, opened, small, workspace):
    corpus = opened(demo)
    assert not screen_for_training(corpus, small(), workspace).notes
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
    assert "No problems found." in capsys.readouterr().out
    shutil.copy(pairs[5].target.audio, pairs[1].target.audio)
    soundfile.write(pairs[2].source.audio, np.zeros(30000), 16000)
    run(words)
    printed = capsys.readouterr().out
    assert f"Leaves out {pairs[1].name}: the two recordings" in printed
    assert f"{pairs[2].source.audio} holds no speech" in printed


def test_recordings_without_speech_are_left_out_by_name(copy, opened, small, workspace):
    pairs = opened(copy).pairs
    times = np.arange(32000) / 16000
    buzz = sum(np.sin(2 * np.pi * 200 * k * times) / k for k in range(1, 30))
    soundfile.write(pairs[3].target.audio, 0.1 * buzz, 16000)
    screened = screen_for_training(opened(copy, ema="none"), small(), workspace)
    assert list(screened.left_out) == [pairs[3].name]
    assert screened.left_out[pairs[3].name].startswith(f"{pairs[3].target.audio} holds no speech")
    seconds = sum(soundfile.info(pair.target.audio).duration for pair in pairs[:3])
    assert screened.target.speech_seconds(range(4)) == pytest.approx(seconds, abs=0.01)


def test_a_speaker_without_speech_is_refused(small, workspace, wav, tmp_path):
    for hertz in 150, 200, 250:
        wav(0.1 * np.sin(np.arange(32000) * hertz / 2500), name=f"tone{hertz}.wav")
    corpus = open_corpus(target=tmp_path)
    with pytest.raises(DataError, match=r"tone150.wav holds no speech.*align.screen=false"):
        screen_for_training(corpus, small(), workspace)
    assert not screen_for_training(corpus, small(align={"screen": False}), workspace).left_out


def test_a_whispered_recording_is_not_trained_on(copy, opened, small, workspace):
    pair = opened(copy).pairs[0]
    rng, voice = np.random.default_rng(0), replace(VOICES["synthetic_high"], breath=100)
    said = gestures.articulate(gestures.make_sentence(rng), voice, rng)
    samples = acoustics.speak(said, voice, rng)
    soundfile.write(pair.target.audio, 0.5 * samples / np.abs(samples).max(), 16000)
    screened = screen_for_training(opened(copy, ema="none"), small(), workspace)
    assert screened.left_out == {pair.name: f"{pair.target.audio} has no voiced speech"}


@pytest.mark.parametrize("strangers", [3, 7])
def test_two_speakers_in_a_folder_are_refused(copy, opened, small, workspace, strangers):
    for pair in opened(copy).pairs[:strangers]:
        shutil.copy(pair.source.audio, pair.target.audio)
    with pytest.raises(DataError, match=rf"two speakers.*_001.wav.*_00{strangers + 1}.wav"):
        screen_for_training(opened(copy, ema="none"), small(), workspace)


def test_late_ema_stops_only_a_model_of_ema(demo, opened, small, workspace):
    corpus = opened(demo, ema=replace(EmaLayout.named("mocha"), offset=0.2))
    with pytest.raises(DataError, match=r"the EMA is \d+ ms"):
        screen_for_training(corpus, small(feature="emamcep"), workspace)
    notes = screen_for_training(corpus, small(feature="mcep"), workspace).notes
    assert [note.split(":")[0] for note in notes] == ["synthetic_low", "synthetic_high"]


def test_a_speaker_is_checked_once(demo, small, workspace, monkeypatch):
    checks = {name: Mock(wraps=getattr(screening, name)) for name in CHECKS}
    for name, check in checks.items():
        monkeypatch.setattr(screening, name, check)
    for side in open_corpus(target=demo / "synthetic_low").split():
        screen_for_training(side, small(), workspace)
    assert [check.call_count for check in checks.values()] == [1, 1, 1]
