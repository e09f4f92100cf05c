from dataclasses import replace

import pytest
import torch

from vtorch.align.screening import not_parallel
from vtorch.analysis.acoustics import Analyser
from vtorch.analysis.grid import Grid
from vtorch.corpus import write_demo_corpus
from vtorch.files.audio import read_audio

PAIRS = 10


def analysed(folder):
    analyser = Analyser(Grid("baseline", 16000), "rapt", (60.0, 400.0))
    files = sorted(folder.glob("*.wav"))[:PAIRS]
    return analyser([analyser.wave(read_audio(file), torch.device("cpu")) for file in files])


@pytest.fixture(scope="module", params=["demo", "arctic"])
def speakers(request, tmp_path_factory):
    if request.param == "arctic":
        folder = request.getfixturevalue("real_data") / "data/arctic/test"
        return analysed(folder / "bdl"), analysed(folder / "slt")
    folder = tmp_path_factory.mktemp("demo")
    write_demo_corpus(folder, sentences=PAIRS)
    return analysed(folder / "synthetic_low"), analysed(folder / "synthetic_high")


@pytest.fixture
def sides(speakers, device):
    def moved(utterance):
        tracks = {k: v.to(device) for k, v in vars(utterance).items() if torch.is_tensor(v)}
        return replace(utterance, **tracks)

    return [list(map(moved, utterances)) for utterances in speakers]


def test_true_pairs_are_kept(sides):
    assert not_parallel(*sides) == []


def test_swapped_pairs_are_found(sides):
    source, target = sides
    target[2], target[7] = target[7], target[2]
    assert not_parallel(source, target) == [2, 7]


def test_most_pairs_are_refused_when_the_numbering_is_off_by_one(sides):
    source, target = sides
    assert len(not_parallel(source[1:], target[:-1])) > PAIRS / 2


def test_a_single_true_pair_is_kept(sides):
    source, target = sides
    assert not_parallel(source[:1], target[:1]) == []


def test_single_words_are_too_short_to_judge(sides):
    source, target = sides
    words = [[each.part(slice(100, 160)) for each in side] for side in sides]
    assert not_parallel(words[0][1:], words[1][:-1]) == []
    wrong = not_parallel(source[1:], target[:-1])
    after_a_word = not_parallel([words[0][0], *source[1:]], [words[1][1], *target[:-1]])
    assert after_a_word == [index + 1 for index in wrong]
