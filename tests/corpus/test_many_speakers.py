"""A list of speakers as one corpus, and what speakers are called."""

import numpy as np
import pytest
import soundfile

from vtorch import open_corpus
from vtorch.corpus import write_demo_corpus
from vtorch.errors import DataError, SettingsError
from vtorch.files.audio import read_audio

NUMBERS = range(1, 21)


def names(corpus):
    return {pair.name for pair in corpus.pairs}


@pytest.fixture
def lab(touch):
    """Ann and Bob read one list, of which Bob lacks the end. Cat reads ten other texts."""
    return [
        touch("ann/wav", [f"ann_{number:02}.wav" for number in NUMBERS]),
        touch("bob", [f"{number}.wav" for number in NUMBERS[:-2]]),
        touch("cat", [f"{letter * 3}.wav" for letter in "abcdefghij"]),
    ]


def test_each_recording_has_a_speaker_and_a_name_of_its_own(lab):
    corpus = open_corpus(target=lab)
    assert corpus.alone and corpus.source.name == corpus.target.name == "ann+bob+cat"
    assert [speaker.name for speaker in corpus.speakers] == ["ann", "bob", "cat"]
    assert len(names(corpus)) == 48 and {"ann/ann_01", "bob/1", "cat/aaa"} < names(corpus)
    for speaker, own in zip(corpus.speakers, corpus.by_speaker(), strict=True):
        assert own.target == speaker and own.by_speaker() == [own]
        assert {pair.target.speaker for pair in own.pairs} == {speaker.name}
    assert corpus.of_speakers(["ann", "cat"]).target.name == "ann+cat"
    assert corpus.reversed() == corpus.target_alone() == corpus


def test_splits_and_folds_test_every_speaker_and_keep_a_text_on_one_side(lab):
    corpus = open_corpus(target=lab)
    for train, test in [corpus.split(), corpus.split(4), *corpus.folds(5)]:
        assert names(train) | names(test) == names(corpus) and not names(train) & names(test)
        for trained, tested in zip(train.by_speaker(), test.by_speaker(), strict=True):
            assert tested.pairs and tested.held_out and trained.others == tested.pairs
        for number in NUMBERS[:-2]:
            assert (f"ann/ann_{number:02}" in names(test)) == (f"bob/{number}" in names(test))
    assert [len(each.pairs) for each in corpus.split(2, train=5)[0].by_speaker()] == [5, 5, 5]
    assert names(open_corpus(target=lab[::-1]).split()[1]) == names(corpus.split()[1])


def test_a_list_of_sentences_names_them_for_every_speaker_or_for_one(lab, tmp_path):
    (tmp_path / "test.txt").write_text("3\nbob/5\n")
    _, test = open_corpus(target=lab).split(tmp_path / "test.txt")
    assert names(test) == {"ann/ann_03", "bob/3", "bob/5"}
    with pytest.raises(DataError, match=r"part of a group.*ann/ann_05"):
        open_corpus(target=lab[:2], group=r"\d+$").split(tmp_path / "test.txt")


def test_a_named_corpus_takes_a_list(touch, tmp_path):
    keys = [f"{emotion}{number:02}" for emotion in ("IA", "NE") for number in range(1, 7)]
    touch("wavfiles", [f"{who}{key}.wav" for who in ("CXYF", "DPM", "JJWM") for key in keys])
    corpus = open_corpus("stem_e2va", root=tmp_path, target=["DPM", "JJWM"])
    assert names(corpus) == {f"{who}/{key}" for who in ("DPM", "JJWM") for key in keys}
    tested = names(corpus.split()[1])
    assert len(tested) == 4 and len({name[-2:] for name in tested}) == 1


def test_each_speaker_has_a_layout_and_cuts_of_their_own(tmp_path):
    write_demo_corpus(tmp_path, sentences=2)
    places = [tmp_path / "synthetic_low", tmp_path / "synthetic_high"]
    for file in places[1].glob("*.ema"):
        file.write_bytes(file.read_bytes().replace(b" v_", b" *_"))
    low, high = open_corpus(target=places).speakers
    assert low.layout.sensors == (*high.layout.sensors, "v")
    for place in places:
        samples = read_audio(next(place.glob("*.wav"))).samples
        soundfile.write(place / "talk.wav", np.resize(samples, 21 * 16000), 16000)
    corpus = open_corpus(target=places, ema="none", cache=tmp_path / "cache")
    assert {"synthetic_low/talk_001", "synthetic_high/talk_001"} < names(corpus)
    assert len({textgrid.name for textgrid in corpus.textgrids}) == 2
    for own in corpus.by_speaker():
        assert {pair.target for pair in own.pairs} == set(own.target.recordings)


@pytest.mark.parametrize(
    ("folders", "changes", "called"),
    [
        (["a/ann", "b/ann"], {}, "a+b"),
        (["a/ann/wav", "a/mat"], {}, "ann+mat"),
        (["a/ann", "a/bob", "b/ann"], {}, "a_ann+a_bob+b_ann"),
        (["a/ann", "b/ann"], {"target_name": ["x", 2]}, "x+2"),
        (["loso/JJWM"], {"target_name": "others"}, "others"),
    ],
)
def test_what_speakers_are_called(touch, folders, changes, called):
    places = [touch(folder, ["1.wav"]) for folder in folders]
    assert open_corpus(target=places, **changes).target.name == called


def test_a_source_can_be_named(lab):
    corpus = open_corpus(source=lab[0], target=lab[1], source_name="S1")
    assert (corpus.source.name, corpus.pairs[0].source.speaker) == ("S1", "S1")
    assert corpus.target.name == "bob" and corpus.by_speaker() == [corpus]


def test_lists_that_cannot_serve(lab, tmp_path):
    for changes, message in [
        ({"source": lab[0]}, "can't have a source"),
        ({"target_name": "one"}, "one name for each"),
        ({"target_name": ["a", "b", "a"]}, "Two speakers have one name"),
        ({"target_name": ["a", "b", "../c"]}, "can't be a speaker's name"),
        ({"target": []}, "Name the speakers"),
    ]:
        with pytest.raises(SettingsError, match=message):
            open_corpus(**{"target": lab} | changes)
    with pytest.raises(DataError, match=r"1\.wav: belongs to both"):
        open_corpus(target=[lab[1], lab[1] / "1*"])
