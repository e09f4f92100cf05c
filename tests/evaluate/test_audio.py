import math
import shutil
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from scipy import signal

from vtorch import Workspace
from vtorch.corpus import Pair, Recording, find_recordings, pair_recordings, write_demo_corpus
from vtorch.errors import DataError
from vtorch.evaluate import audio
from vtorch.evaluate.audio import evaluate_audio


def buzz(pitch):
    phase = 2 * np.pi * pitch * np.arange(8000) / 16000
    harmonics = sum(np.sin(k * phase) / (4 * k) for k in range(1, int(8000 / pitch)))
    return harmonics + np.random.default_rng(0).normal(0, 1e-3, 8000)


@pytest.fixture
def evaluate(tmp_path, device, monkeypatch):
    """Takes any sound for speech, so that the figures can be worked out by hand."""
    monkeypatch.setattr(audio, "holds_speech", lambda streams, _: [True] * len(streams.lengths))

    def run(converted, target):
        recordings = [Recording(name, tmp_path / f"{name}.wav") for name in ("ours", "theirs")]
        for recording, wave in zip(recordings, (converted, target), strict=True):
            if wave is not None:
                soundfile.write(recording.audio, wave, 16000, "FLOAT")
        pair = Pair("name", "group", *recordings)
        return evaluate_audio([pair], Workspace(device, tmp_path / "cache"))

    return run


def test_a_quieter_copy_is_perfect(evaluate):
    score = evaluate(0.1 * buzz(150), buzz(150))
    assert (score.mcd, score.f0_cents, score.gv_ratio) == pytest.approx((0, 0, 1), abs=0.02)


def test_a_semitone_is_a_hundred_cents(evaluate):
    fade = np.minimum(1, 5 * np.hanning(8000)) ** 2  # or DTW would dwell on a cut-off frame
    score = evaluate(fade * buzz(150 * 2 ** (1 / 12)), fade * buzz(150))
    assert score.f0_cents == pytest.approx(100, abs=5)


def test_a_filter_of_known_mel_cepstrum_costs_its_length_in_decibels(evaluate, rng):
    # With u the all-pass delay, log(1 - u / 2) has the coefficients -1 / (m 2^m).
    noise, alpha, orders = rng.normal(0, 0.05, 8000), 0.42, np.arange(1, 25)
    filtered = noise - signal.lfilter([-alpha, 1], [1, -alpha], noise) / 2
    expected = 10 / np.log(10) * np.sqrt(2) * np.linalg.norm(0.5**orders / orders)
    score = evaluate(filtered, noise)
    assert score.mcd == pytest.approx(expected, rel=0.03)
    assert math.isnan(score.f0_cents)


def test_voicing_that_is_lost_counts_though_it_has_no_f0(evaluate, rng):
    assert evaluate(rng.normal(0, 0.1, 8000), buzz(150)).vuv_error > 0.9
    assert evaluate(buzz(150), buzz(150)).vuv_error == 0


def test_nothing_readable_is_refused_by_name(evaluate):
    with pytest.raises(DataError, match=r"(?s)1 of the 1 references.*theirs\.wav"):
        evaluate(None, None)
    with pytest.raises(DataError, match=r"none of its files.*ours\.wav"):
        evaluate(None, buzz(150))


def test_sentences_under_the_wrong_names_are_refused(tmp_path):
    write_demo_corpus(tmp_path, sentences=6)
    files = sorted((tmp_path / "synthetic_low").glob("*.wav"))
    (tmp_path / "slipped").mkdir()
    for file, following in zip(files, files[1:] + files[:1], strict=True):
        shutil.copy(following, tmp_path / "slipped" / file.name)
    pairs, _ = pair_recordings(
        *(find_recordings(tmp_path / f) for f in ("slipped", "synthetic_high"))
    )
    with pytest.raises(DataError, match="under matching names"):
        evaluate_audio(pairs, Workspace("cpu", tmp_path / "cache"))


@pytest.mark.parametrize("count", [1, 3])
def test_a_few_files_are_checked_too(tmp_path, count):
    write_demo_corpus(tmp_path, sentences=6)
    low, high = (find_recordings(tmp_path / f"synthetic_{each}") for each in ("low", "high"))
    right, workspace = pair_recordings(low, high)[0], Workspace("cpu", tmp_path / "cache")
    assert not evaluate_audio(right[:count], workspace).failed
    wrong = [replace(right[at], source=right[at + 3].source) for at in range(count)]
    with pytest.raises(DataError, match="under matching names"):
        evaluate_audio(wrong, workspace)


def test_a_fault_is_found_in_its_phone_though_pauses_are_dropped(evaluate, tmp_path):
    pause, muffled = np.zeros(8000), signal.lfilter([0.3], [1, -0.7], buzz(220))
    (tmp_path / "theirs.lab").write_text("0 0.45 sil\n0.55 0.95 a\n1.05 1.45 i")
    score = evaluate(np.r_[buzz(150), muffled], np.r_[pause, buzz(150), buzz(220)])
    [file] = score.sentences
    assert file.phones.keys() == {"a", "i"}
    assert file.phones["a"].mcd < 0.5 < 2 < file.phones["i"].mcd
    figures = [(each.mcd, each.mcd_std, each.f0_cents, each.gv_ratio) for each in (file, score)]
    assert figures[0] == pytest.approx(figures[1], rel=1e-4)
