from itertools import pairwise

import pytest

from vtorch import open_corpus
from vtorch.errors import DataError, SettingsError


def names(corpus):
    return {pair.name for pair in corpus.pairs}


def groups(corpus):
    return {pair.group for pair in corpus.pairs}


@pytest.mark.parametrize(("test", "size"), [(None, 4), (0, 0), (7, 7), (35, 35)])
def test_sizes(emotions, test, size):
    corpus = emotions(test=test)
    train_set, test_set = corpus.split()
    assert (len(train_set.pairs), len(test_set.pairs)) == (36 - size, size)
    assert names(train_set) | names(test_set) == names(corpus)
    assert train_set.source.recordings == corpus.source.recordings
    assert corpus.reversed().split() == (train_set.reversed(), test_set.reversed())


def test_training_sets_are_nested_and_share_a_test_set(emotions):
    corpus = emotions(test=6, group="..$")
    splits = [corpus.split(train=count) for count in (1, 5, 6, 30)]
    assert [len(train_set.pairs) for train_set, _ in splits] == [1, 5, 6, 30]
    for (fewer, test_set), (more, same) in pairwise(splits):
        assert names(fewer) < names(more) and test_set == same
    assert emotions(test=6, group="..$", train=5).split() == splits[1]


def test_spelling_of_names_doesnt_change_the_split(touch):
    def tested(folder, pattern):
        files = [pattern.format(number) for number in range(30)]
        corpus = open_corpus(source=touch(f"{folder}a", files), target=touch(f"{folder}b", files))
        return [int(pair.name[1:]) for pair in corpus.split(5)[1].pairs]

    assert tested("x", "s{}.wav") == tested("y", "S {:03}.FLAC")


def test_groups_stay_together(emotions):
    corpus = emotions(group=r"\d+$")
    train_set, test_set = corpus.split(4)
    assert len(test_set.pairs) == 6 and not groups(train_set) & groups(test_set)
    folds = corpus.folds(5)
    assert sorted(p.name for _, test_set in folds for p in test_set.pairs) == sorted(names(corpus))
    for train_set, test_set in folds:
        assert groups(train_set) == groups(corpus) - groups(test_set)
    assert [names(test) for _, test in corpus.reversed().folds(5)] == [names(t) for _, t in folds]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"test": 36}, "none to train on"),
        ({"test": -1}, "0 or more"),
        ({"test": 0.5}, "whole number"),
        ({"train": 33}, "from 1 to 32"),
        ({"train": 0}, "from 1 to 32"),
        ({"group": "("}, "not a regular expression"),
        ({"group": "NE"}, "matches nothing in IA01"),
        ({"channel": 0}, "count from 1"),
        ({"tets": 1}, "Did you mean test"),
    ],
)
def test_bad_settings(emotions, changes, message):
    with pytest.raises(SettingsError, match=message):
        emotions(**changes).split()


@pytest.mark.parametrize("count", [1, 13])
def test_bad_folds(emotions, count):
    with pytest.raises(SettingsError, match="groups, 12"):
        emotions(group="..$").folds(count)


@pytest.mark.parametrize(
    "text",
    [
        "NE04\nIA12\n",
        "ne4\nia12\nNE04",
        "CXYFNE04.wav\nDPMIA12\n",
        "C:\\data\\DPM\\DPMNE04.FLAC\ndata/CXYF/CXYFIA12.mat\n",
        '\ufeffHeld out;\r\n;\r\nSentence;Text\r\nNE04;a, b\r\n;\r\n"IA12";c\r\n',
        "No.,File\n1,NE04\n2,IA12\n",
        "# Held out on 3 May, 2020; take 2\n#\n# 1, 2\nNE04\n# MS01\nIA12\n",
        "# set 1\n# set 2\n# set 3\nNE04,a\nIA12,b\n",
        'File,Text\r\nNE04,"one\nMS01\nthree"\r\nIA12,b\r\n',
    ],
)
def test_list_files(emotions, tmp_path, text):
    (tmp_path / "list.csv").write_bytes(text.encode())
    train_set, test_set = emotions(test=str(tmp_path / "list.csv")).split()
    assert names(test_set) == {"NE04", "IA12"} and len(train_set.pairs) == 34


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("NE99\nNE04\nnothing\n", "called NE99, nothing"),
        ("", "names none"),
        ("NE04\n#REF!\n", "called #REF!"),
        ("NE04,NE05\n", "several columns"),
        ("NE04\nIA04\n", "part of a group.*Add MS04"),
    ],
)
def test_bad_list_files(emotions, tmp_path, text, message):
    (tmp_path / "list.txt").write_text(text)
    with pytest.raises(DataError, match=message):
        emotions(group="..$").split(tmp_path / "list.txt")


def test_missing_list_file(emotions, tmp_path):
    with pytest.raises(DataError, match="no such file"):
        emotions().split(tmp_path / "absent.txt")


def test_stem_e2va(real_data):
    stem = real_data / "data/stem"
    folders = {"source": stem / "CXYF", "target": stem / "DPM"}
    corpus = open_corpus(**folders, ema="stem_e2va", group=r"\d+$", test=stem / "test.txt")
    train_set, test_set = corpus.split()
    assert (len(train_set.pairs), len(test_set.pairs)) == (83, 28)
    assert groups(test_set) == {"04", "08", "12", "16"}
    assert "DPMIA05" in corpus.notes[-1] and corpus.target.layout.name == "stem_e2va"
    assert "ema" in open_corpus(**folders).source.no_ema_reason
