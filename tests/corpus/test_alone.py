"""One speaker's recordings as a corpus, and EMA files without audio."""

import numpy as np
import pytest
import soundfile

from vtorch import open_corpus
from vtorch.corpus import find_ema_files, write_demo_corpus
from vtorch.errors import DataError
from vtorch.files.audio import read_audio
from vtorch.files.ema import Articulation, read_ema, write_ema_csv
from vtorch.files.labels import find_labels, read_labels

KEYS = [f"{emotion}{number:02}" for emotion in ("IA", "NE") for number in range(1, 7)]


def names(corpus):
    return {pair.target.name for pair in corpus.pairs}


def write_clock(path, seconds):
    """A coil whose position is the time."""
    times = np.arange(round(100 * seconds)) / 100
    write_ema_csv(path, Articulation(("coil",), np.c_[times, times][:, None], times))


def test_one_speaker_splits_and_folds_by_group(touch, tmp_path):
    folder = touch("ann/wav", [f"ANN{key}.wav" for key in KEYS])
    corpus = open_corpus(target=folder, group="..$")
    assert corpus.alone and corpus.target.name == "ann"
    assert all(pair.source == pair.target for pair in corpus.pairs)
    for train, test in [corpus.split(), *corpus.folds(3)]:
        assert train.alone and len(names(train) | names(test)) == len(KEYS)
        assert not {name[-2:] for name in names(train)} & {name[-2:] for name in names(test)}
    (tmp_path / "test.txt").write_text("IA02\nNE02\n")
    assert names(corpus.split(tmp_path / "test.txt")[1]) == {"ANNIA02", "ANNNE02"}


def test_a_single_recording_trains(touch):
    train, test = open_corpus(target=touch("ann", ["a.wav"]) / "a.wav").split()
    assert (len(train.pairs), len(test.pairs)) == (1, 0)


def test_a_named_corpus_serves_one_speaker(touch, tmp_path):
    touch("wavfiles", [f"{who}{key}.wav" for who in ("CXYF", "DPM") for key in KEYS])
    assert not open_corpus("stem_e2va", root=tmp_path).alone
    for changes in {"target": "CXYF"}, {"source": None}, {"source": "NO", "pairs": "unused"}:
        corpus = open_corpus("stem_e2va", root=tmp_path, **changes)
        assert corpus.alone and [pair.name for pair in corpus.pairs] == KEYS
        assert corpus.target.name == changes.get("target", "DPM")


def test_the_target_alone_has_its_unpaired_recordings_but_no_tested_text(touch, tmp_path):
    source = touch("ann", [f"ANN{key}.wav" for key in [*KEYS, "XX09"]])
    target = touch("bob", [f"BOB{key}.wav" for key in [*KEYS, "MS02", "MS03", "MS07"]])
    corpus = open_corpus(source=source, target=target, group="..$")
    assert len(corpus.target_alone().pairs) == len(KEYS) + 3
    assert "ANNXX09" in names(corpus.reversed().target_alone())
    (tmp_path / "test.txt").write_text("IA02\nNE02\n")
    train, test = corpus.split(tmp_path / "test.txt")
    assert train.target_alone().alone and not train.alone
    assert names(train.target_alone()) == names(train) | {"BOBMS03", "BOBMS07"}
    assert names(test.target_alone()) == {"BOBIA02", "BOBNE02"}
    assert test.target_alone().whole() == train.target_alone().whole()
    assert len(corpus.split(2, train=4)[0].target_alone().pairs) == 4


def test_folders_that_do_not_pair_serve_a_method_that_needs_no_pairs(touch):
    places = {"source": touch("ann", ["dog.wav", "cat.wav"]), "target": touch("bob", ["news.wav"])}
    with pytest.raises(DataError, match=r"No sentence is in both.*method=encoder"):
        open_corpus(**places)
    corpus = open_corpus(**places, pairs="optional")
    assert corpus.alone and names(corpus) == {"news"}
    assert corpus.notes[0].startswith("Only bob's recordings are used. No sentence")


@pytest.mark.parametrize("pause", [0, 0.4, 3])
def test_a_long_recording_is_cut_at_pauses_with_its_ema_and_labels(tmp_path, pause):
    parts, demo = [], tmp_path / "demo"
    write_demo_corpus(demo, sentences=4)
    for file in sorted(demo.glob("synthetic_low/*.wav")) * 6:
        samples = read_audio(file).samples
        loud = np.flatnonzero(np.abs(samples) > 0.05 * np.abs(samples).max())
        parts += [samples[loud[0] : loud[-1]], np.zeros(round(16000 * pause), np.float32)]
    whole, ends = np.concatenate(parts), np.cumsum(list(map(len, parts))) / 16000
    soundfile.write(tmp_path / "talk.wav", whole, 16000, "FLOAT")
    write_clock(tmp_path / "talk.ema.csv", ends[-1])
    spans = zip([0, *ends[1::2]], ends[::2], strict=False)
    (tmp_path / "talk.lab").write_text("".join(f"{a} {b} s\n" for a, b in spans))

    corpus = open_corpus(target=tmp_path / "talk.wav", cache=tmp_path / ".cache")
    assert corpus.alone and len(corpus.pairs) > 1 and len(corpus.textgrids) == 1
    energy = 0
    for pair in corpus.pairs:
        audio, ema = read_audio(pair.target.audio), read_ema(pair.target.ema, corpus.target.layout)
        assert 0.5 < audio.seconds <= 15
        start = round(16000 * (ema.positions[0, 0, 0] - ema.times[0]))
        np.testing.assert_array_equal(audio.samples, whole[start : start + len(audio.samples)])
        assert read_labels(find_labels([pair.target.audio])[0])
        assert not pause or not (audio.samples[-1] or (start and audio.samples[0]))
        energy += (audio.samples**2).sum()
    assert energy == pytest.approx((whole**2).sum(), rel=0.01)


def test_a_long_silence_is_refused(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.zeros(21 * 8000), 8000)
    with pytest.raises(DataError, match=r"a\.wav: has no voiced speech"):
        open_corpus(target=tmp_path / "a.wav", cache=tmp_path / ".cache")


def test_ema_files_are_found_with_or_without_audio(touch):
    folder = touch("predicted", ["b.wav", "c.wav"])
    for name in "a", "b":
        write_clock(folder / f"{name}.ema.csv", 1)
    found = [(each.name, each.ema.name, each.audio) for each in find_ema_files(folder)]
    assert found == [("a", "a.ema.csv", None), ("b", "b.ema.csv", folder / "b.wav")]
    assert find_ema_files(folder / "*.csv") == find_ema_files(folder)
    assert find_ema_files(folder / "b.ema.csv") == find_ema_files(folder / "b.wav")
    with pytest.raises(DataError, match="holds no EMA files"):
        find_ema_files(folder / "c.wav")
