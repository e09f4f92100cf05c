"""Recordings of one text stay on one side of a split, whatever their names."""

import pickle
import shutil
import subprocess
import sys
from collections import defaultdict

import numpy as np
import pytest
import soundfile

from vtorch import open_corpus
from vtorch.corpus.demo import acoustics, gestures
from vtorch.corpus.demo.voices import VOICES
from vtorch.prepare import repeats

TEXTS, READINGS = 8, 3


@pytest.fixture(scope="module")
def readings(tmp_path_factory):
    """`ann/T_R.wav` and `bob/T_R.wav`: each reading R of text T has a timing of its own."""
    folder = tmp_path_factory.mktemp("readings")
    for speaker, (name, voice) in enumerate(zip(("ann", "bob"), VOICES.values(), strict=True)):
        (folder / name).mkdir()
        for text, reading in np.ndindex(TEXTS, READINGS):
            phones = gestures.make_sentence(np.random.default_rng(text))
            rng = np.random.default_rng([speaker, text, reading])
            samples = acoustics.speak(gestures.articulate(phones, voice, rng), voice, rng)
            soundfile.write(folder / name / f"{text}_{reading}.wav", samples, acoustics.RATE)
    return folder


@pytest.fixture
def folder(readings, tmp_path):
    return shutil.copytree(readings, tmp_path / "copy")


def texts(corpus):
    return {pair.target.audio.stem[0] for pair in corpus.pairs}


@pytest.mark.parametrize("kind", ["alone", "parallel", "many"])
def test_splits_and_folds_keep_each_text_on_one_side(readings, kind):
    ann, bob = readings / "ann", readings / "bob"
    places = {"alone": (None, bob), "parallel": (ann, bob), "many": (None, [ann, bob])}[kind]
    corpus = pickle.loads(pickle.dumps(open_corpus(source=places[0], target=places[1])))
    for train, test in [corpus.split(), corpus.split(3), *corpus.folds(TEXTS)]:
        assert len(texts(test)) == 1 and len(texts(train)) == TEXTS - 1
        assert len({pair.group for pair in train.pairs}) == TEXTS - 1
        assert "stays on one side" in test.notes[-1]
    assert corpus.reversed().split()[1].reversed() == corpus.split()[1]


def test_one_repeat_among_distinct_texts_is_found(folder):
    for file in [*folder.glob("*/[1-9]_[12].wav"), *folder.glob("*/0_2.wav")]:
        file.unlink()
    train, _ = open_corpus(source=folder / "ann", target=folder / "bob").folds(TEXTS)[0]
    groups = {pair.name: pair.group for pair in train.whole()}
    assert len(set(groups.values())) == TEXTS and groups["0_0"] == groups["0_1"]


def test_speakers_who_number_their_readings_in_other_orders_are_still_split(folder, rng):
    files = sorted((folder / "bob").iterdir())
    (folder / "cat").mkdir()
    said = dict(zip([file.name for file in files], rng.permutation(files), strict=True))
    for name, file in said.items():
        shutil.copy(file, folder / "cat" / name)
    _, test = open_corpus(target=[folder / "ann", folder / "cat"]).split()
    assert "which texts the speakers share" in test.notes[0]
    assert [len(each.pairs) for each in test.by_speaker()] == [READINGS, READINGS]
    assert len({said[pair.target.audio.name].stem[0] for pair in test.by_speaker()[1].pairs}) == 1


def test_an_unpaired_repeat_of_a_tested_text_is_not_trained_on(folder):
    for file in folder.glob("ann/*_2.wav"):
        file.unlink()
    corpus = open_corpus("folders", source=folder / "ann", target=folder / "bob")
    train, test = corpus.split(2)
    own = train.target_alone()
    assert len(own.pairs) == (TEXTS - 1) * READINGS and not texts(own) & texts(test)


def test_a_list_and_a_group_are_kept_and_warned_of(readings, tmp_path, caplog):
    (tmp_path / "test.txt").write_text("3_1\n5_0\n5_1\n5_2\n")
    train, test = open_corpus(target=readings / "bob").split(tmp_path / "test.txt")
    assert len(test.pairs) == 4
    [note] = train.notes
    assert note.startswith("1 of the 4 held-out") and "3_1 like 3_" in note and note in caplog.text
    train, test = open_corpus(target=readings / "bob", group=".$").split()
    assert len(texts(test)) == TEXTS and train.notes[0].startswith("8 of the 8")
    assert not open_corpus(target=readings / "bob", group="^.").split()[0].notes


def test_each_recording_is_read_once_and_none_without_a_test_set(folder, tmp_path, monkeypatch):
    calls, original = [], repeats._trajectories
    monkeypatch.setattr(repeats, "code_digest", lambda _: "")
    monkeypatch.setattr(repeats, "_trajectories", lambda audio: calls.append(1) or original(audio))
    place = {"target": folder / "bob", "cache": tmp_path / "own"}
    open_corpus(**place).split(0)
    assert not calls
    open_corpus(**place).split()
    shutil.copy(folder / "ann/0_0.wav", folder / "bob/new.wav")
    open_corpus(**place).folds(2)
    assert len(calls) == TEXTS * READINGS + 1


@pytest.mark.filterwarnings("error")
def test_silent_short_and_damaged_files_join_no_text(folder):
    soundfile.write(folder / "bob/silent.wav", np.zeros(8000), 8000)
    soundfile.write(folder / "bob/short.wav", np.linspace(0, 1, 202), 4000)
    (folder / "bob/damaged.wav").write_bytes(b"not audio")
    train, _ = open_corpus(target=folder / "bob").split()
    assert len({pair.group for pair in train.whole()}) == TEXTS + 3


def test_opening_and_splitting_load_nothing_heavy(readings):
    code = (
        "import sys; from vtorch import open_corpus;"
        "open_corpus(target=sys.argv[1]).split();"
        "assert not {'torch', 'scipy', 'urllib.request'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, readings / "bob"], check=True)


@pytest.mark.parametrize(
    ("source", "target", "groups"),
    [
        (None, "stem/CXYF", range(16, 17)),
        (None, "stem/DPM", range(16, 21)),
        ("stem/CXYF", "stem/DPM", range(16, 17)),
        ("arctic/train/bdl", "arctic/train/slt", range(50, 51)),
        ("vcc/train/SF2", "vcc/train/TM2", range(50, 51)),
    ],
)
def test_real_texts(real_data, source, target, groups):
    data = real_data / "data"
    corpus = open_corpus(source=source and data / source, target=data / target, ema="none")
    numbers = defaultdict(set)
    for pair in corpus.split()[0].whole():
        numbers[pair.group].add(pair.name[-2:])
    assert len(numbers) in groups and all(len(each) == 1 for each in numbers.values())
