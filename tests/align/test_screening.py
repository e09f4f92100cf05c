from dataclasses import replace

import pytest
import torch

from vtorch.align import screening
from vtorch.align.screening import Screening, screen
from vtorch.analysis.analyser import Analyser
from vtorch.analysis.grid import Grid
from vtorch.analysis.waveform import on_tape
from vtorch.corpus import write_demo_corpus
from vtorch.files.audio import read_audio

PAIRS = 10
EVERY = list(range(PAIRS))
PASSED = Screening([], [])


def analysed(folder, speed=1.0):
    """A speed other than 1 moves the pitch and the formants with it."""
    grid, audio = Grid("baseline", 16000), map(read_audio, sorted(folder.glob("*.wav"))[:PAIRS])
    played = [replace(each, rate=round(speed * each.rate)) for each in audio]
    return Analyser(grid).analyse(on_tape(played, grid, torch.device("cpu")))


@pytest.fixture(scope="module", params=["demo", "arctic"])
def folders(request, tmp_path_factory):
    if request.param == "arctic":
        folder = request.getfixturevalue("real_data") / "data/arctic/test"
        return folder / "bdl", folder / "slt"
    folder = tmp_path_factory.mktemp("demo")
    write_demo_corpus(folder, sentences=PAIRS)
    return folder / "synthetic_low", folder / "synthetic_high"


@pytest.fixture(scope="module")
def speakers(folders):
    return [analysed(folder) for folder in folders]


@pytest.fixture
def source(speakers, device):
    return speakers[0].to(device)


@pytest.fixture
def target(speakers, device):
    return speakers[1].to(device)


def first_words(streams):
    return streams.chosen(EVERY, [150] * PAIRS)


def test_true_pairs_pass(source, target):
    assert screen(source, target) == PASSED


def test_identical_recordings_pass(source):
    assert screen(source, source) == PASSED


def test_very_different_voices_pass(folders):
    assert screen(analysed(folders[0], speed=0.8), analysed(folders[1], speed=1.25)) == PASSED


def test_repetitions_of_two_sentences_pass(source, target):
    assert screen(source.chosen([0, 1] * 5), target.chosen([0, 1] * 5)) == PASSED


def test_swapped_pairs_are_found(source, target):
    assert screen(source, target.chosen([0, 1, 7, 3, 4, 5, 6, 2, 8, 9])) == Screening([2, 7], [])


def test_a_large_corpus_is_judged_in_parts(source, target, monkeypatch):
    monkeypatch.setattr(screening, "_MOST_PAIRS", 12)
    found = screen(source.chosen(EVERY * 2), target.chosen([*EVERY, *EVERY[:-1], 0]))
    assert found == Screening([19], [])


def test_most_pairs_are_wrong_when_the_numbering_is_off_by_one(source, target):
    assert len(screen(source, target.chosen([*EVERY[1:], 0])).wrong) > PAIRS / 2


def test_single_words_are_judged_only_together(source, target):
    source, target = first_words(source), first_words(target)
    assert screen(source, target) == Screening([], EVERY)
    assert len(screen(source, target.chosen([*EVERY[1:], 0])).wrong) > PAIRS / 2


@pytest.mark.parametrize("count", [1, 3])
def test_too_few_pairs_are_unchecked(source, target, count):
    some = slice(count)
    assert screen(source.part(some), target.part(some)) == Screening([], EVERY[some])


def test_a_silent_recording_is_unchecked_and_the_others_are_judged(source, target):
    silent = source.batch("power").owner == 4
    source = source.adding(
        power=source["power"].masked_fill(silent, 0),
        level=source["level"].masked_fill(silent, 1e-20),
    )
    assert screen(source, target.chosen([*EVERY[:-1], 0])) == Screening([9], [4])
