"""Long takes, joined from the demo's sentences, whose EMA tells what is said at each moment."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from scipy.io import savemat

from vtorch import open_corpus, train
from vtorch.cli import run
from vtorch.corpus import takes
from vtorch.errors import DataError
from vtorch.files.audio import read_audio
from vtorch.files.ema import EmaLayout, read_ema
from vtorch.files.labels import find_labels, read_labels
from vtorch.files.textgrid_writing import write_tiers
from vtorch.prepare import cutting

RATE, EMA_RATE = 16000, 100
ALL = list(range(1, 15))
# Ann skips 4 and says 13 for 10; Bob repeats 7.
ANN, BOB = [1, 2, 3, 5, 6, 7, 8, 9, 13, 11, 12], [1, 2, 3, 4, 5, 6, 7, 7, 8, 9, 10, 11, 12]
SHARED = [1, 2, 3, 5, 6, 7, 8, 9, 11, 12]
# A coil that moves forwards with the take's time, and up with the sentence's number.
CLOCK = EmaLayout(
    "clock", ("coil",), None, "-x", "+z", "cm", EMA_RATE, columns=("coil",), axes=("x", "z")
)


def write_take(path, sentences, pause=0.5, noise=0.001, ema_share=1.0):
    """Every third sentence is broken by a pause as well."""
    rng, parts, said = np.random.default_rng(len(sentences)), [], []
    for at, file in enumerate(sentences):
        samples = read_audio(file).samples
        loud = np.flatnonzero(np.abs(samples) > 0.05 * np.abs(samples).max())
        speech = samples[loud[0] : loud[-1]]
        for piece in np.array_split(speech, 1 if at % 3 else 2):
            gap = rng.normal(0, noise * speech.std(), round(rng.uniform(1, 2) * pause * RATE))
            parts += [piece, gap]
            said += [np.full(len(piece), int(file.stem[-3:])), np.zeros(len(gap))]
    samples, numbers = np.concatenate(parts), np.concatenate(said)[:: RATE // EMA_RATE]
    path.parent.mkdir(exist_ok=True)
    soundfile.write(path, samples, RATE, "FLOAT")
    coil = np.c_[-np.arange(len(numbers)) / EMA_RATE, numbers] / 10
    savemat(path.with_suffix(".mat"), {"coil": coil[: round(ema_share * len(coil))]})


@pytest.fixture
def record(demo, tmp_path):
    def write(ours=ANN, theirs=BOB, names=("ann.wav", "bob.wav"), **manner):
        voices = "synthetic_low", "synthetic_high"
        for name, voice, numbers in zip(names, voices, (ours, theirs), strict=True):
            sentences = [demo / voice / f"{voice}_{number:03}.wav" for number in numbers]
            write_take(tmp_path / name, sentences, **manner)
        return {"source": tmp_path / names[0], "target": tmp_path / names[1]}

    return write


@pytest.fixture(autouse=True)
def short_takes(monkeypatch, cache_folder):
    """The tests share a cache, so the usual takes are cut only once."""
    monkeypatch.setenv("VTORCH_CACHE", str(cache_folder / "takes"))
    monkeypatch.setattr(takes, "SHORTEST_TAKE_SECONDS", 5)
    monkeypatch.setattr(takes, "LONGEST_SENTENCE_SECONDS", 10)


def seconds_said(corpus, role):
    """(cuts, 14) the seconds of each sentence in each cut."""
    layout = getattr(corpus, role).layout
    tracks = [read_ema(getattr(pair, role).ema, layout).positions for pair in corpus.pairs]
    numbers = [track[:, 0, 1].round().astype(int) for track in tracks]
    return np.array([np.bincount(each, minlength=15) for each in numbers])[:, 1:] / EMA_RATE


@pytest.mark.parametrize(("pause", "noise"), [(0.5, 0.001), (0.03, 0.001), (0.5, 0.15), (0.5, 0)])
def test_cuts_hold_what_both_say_and_hold_it_once(record, pause, noise):
    corpus = open_corpus(**record(pause=pause, noise=noise), ema=CLOCK)
    ours, theirs = seconds_said(corpus, "source"), seconds_said(corpus, "target")
    assert np.abs(ours - theirs).max() < 0.5
    for seconds in ours.sum(0), theirs.sum(0):
        assert (np.flatnonzero(seconds > 0.5) + 1).tolist() == SHARED
    assert theirs.sum(0)[6] < 1.4 * ours.sum(0)[6]


def test_audio_ema_and_textgrid_agree_on_where_each_cut_lies(record, tmp_path):
    corpus = open_corpus(**record(), ema=CLOCK)
    corpus.save_cuts(tmp_path / "run")
    text = (tmp_path / "run/cuts/target_bob.TextGrid").read_text()
    labelled = re.findall(r'xmin = (\S+)\s+xmax = (\S+)\s+text = "(\w+)"', text)
    whole = read_audio(tmp_path / "bob.wav").samples
    for (start, end, name), pair in zip(labelled, corpus.pairs, strict=True):
        assert name == pair.name
        samples = whole[round(float(start) * RATE) : round(float(end) * RATE)]
        assert np.array_equal(read_audio(pair.target.audio).samples, samples)
        ema = read_ema(pair.target.ema, corpus.target.layout)
        assert ema.positions[:, 0, 0] == pytest.approx(float(start) + ema.times, abs=1e-3)
    assert corpus.target.layout == CLOCK  # a model can read the speaker's other files


def test_cuts_carry_their_takes_labels_or_say_why_not(record, tmp_path):
    places = record(ALL[:5], ALL[:5])
    tenths = range(int(10 * read_audio(places["target"]).seconds))
    (tmp_path / "bob.lab").write_text("".join(f"{n / 10} {(n + 1) / 10} p{n}\n" for n in tenths))
    (tmp_path / "ann.lab").write_text("0 1 a\n1 999 b\n")
    corpus = open_corpus(**places, ema=CLOCK)
    assert "ann.lab: runs to 999 s" in corpus.notes[-1]
    for pair in corpus.pairs:
        start = read_ema(pair.target.ema, corpus.target.layout).positions[0, 0, 0]
        none, file = find_labels([pair.source.audio, pair.target.audio])
        assert none is None
        for label in read_labels(file)[1:]:
            assert start + label.start == pytest.approx(int(label.phone[1:]) / 10, abs=0.011)


def test_cuts_keep_every_tier(record, tmp_path):
    places = record(ALL[:4], ALL[:4])
    tiers = {name: [(0, 5, name.upper())] for name in ("words", "phones")}
    write_tiers(tmp_path / "bob.TextGrid", tiers, {}, 5)
    [file] = find_labels([open_corpus(**places, ema="none").pairs[0].target.audio])
    assert read_labels(file, "words")[0].phone == "WORDS"


def test_cuts_are_kept_until_a_take_changes(record, monkeypatch):
    places = record(ALL[:4], ALL[:4])
    first = open_corpus(**places, ema=CLOCK)
    with monkeypatch.context() as patch:
        patch.setattr(cutting, "_cut", lambda *_: pytest.fail("cut again"))
        assert open_corpus(**places, ema=CLOCK) == first
    assert open_corpus(**record(ALL[:4], ALL[:5]), ema=CLOCK).digest() != first.digest()


def test_a_deleted_cut_is_cut_again(record):
    places = record(ALL[:4], ALL[:4])
    first = open_corpus(**places, ema=CLOCK)
    digest = first.digest()
    first.pairs[1].source.audio.unlink()
    assert open_corpus(**places, ema=CLOCK).digest() == digest
    first.pairs[2].target.ema.unlink()
    assert open_corpus(**places, ema=CLOCK) == first


def test_takes_are_cut_without_a_cache_that_cannot_be_written(record, tmp_path, caplog):
    (tmp_path / "file").touch()
    _, test = open_corpus(**record(ALL[:4], ALL[:4]), ema=CLOCK, cache=tmp_path / "file").split()
    assert read_audio(test.pairs[0].target.audio).seconds > 1
    assert caplog.text.count("cache=DIR") == 1


@pytest.mark.parametrize("offset", [-0.3, 0.3])
def test_cuts_are_shifted_once_by_the_emas_offset(record, offset):
    places = record(ALL[:4], ALL[:4])
    starts = []
    for layout in CLOCK, replace(CLOCK, offset=offset):
        corpus = open_corpus(**places, ema=layout)
        ema = read_ema(corpus.pairs[-1].target.ema, corpus.target.layout)
        starts.append(ema.positions[0, 0, 0] - ema.times[0])
    assert starts[0] - starts[1] == pytest.approx(offset, abs=1e-3)


def test_folders_of_takes_are_cut_and_may_be_grouped_by_take(record, tmp_path):
    record(ALL[:7], ALL[:7], ("ann/mon.wav", "bob/mon.wav"))
    record(ALL[7:], ALL[7:], ("ann/tue.wav", "bob/tue.wav"))
    record(ALL[:7], ALL[7:], ("ann/wed.wav", "bob/wed.wav"))
    record([1], [1], ("ann/one.wav", "bob/one.wav"), pause=0.1)
    corpus = open_corpus(source=tmp_path / "ann", target=tmp_path / "bob", ema=CLOCK, group="^...")
    assert {pair.group for pair in corpus.pairs} == {"mon", "tue", "one"}
    assert corpus.pairs[0].name == "mon_001"
    assert np.abs(seconds_said(corpus, "source") - seconds_said(corpus, "target")).max() < 0.5
    assert sum(note.startswith("Left out") and "wed.wav" in note for note in corpus.notes) == 1


def test_takes_of_different_texts_are_refused(record):
    with pytest.raises(DataError, match=r"bob\.wav: too little of what they say is the same"):
        open_corpus(**record(ALL[:7], ALL[7:]), ema="none")


def test_a_silent_take_is_refused(record):
    places = record(ALL[:4], ALL[:4])
    soundfile.write(places["target"], np.zeros(10 * RATE), RATE)
    with pytest.raises(DataError, match="too little of what they say"):
        open_corpus(**places, ema="none")


def test_a_take_over_the_limit_is_refused(record):
    places = record()
    soundfile.write(places["target"], np.zeros(31 * 60 * 4000, np.int16), 4000)
    with pytest.raises(DataError, match=r"bob\.wav: is longer .* up to 30 minutes"):
        open_corpus(**places, ema="none")


def test_ema_of_another_length_is_refused(record):
    with pytest.raises(DataError, match=r"ann\.mat: lasts .* Set ema\.rate"):
        open_corpus(**record(ALL[:4], ALL[:4], ema_share=0.8), ema=CLOCK)


def test_a_voice_from_takes_is_as_good_as_one_from_files(record, demo, opened, small, workspace):
    training, test = opened(demo, ema="none").split()
    numbers = [int(pair.name[-3:]) for pair in training.pairs]
    cut = open_corpus(**record(numbers, numbers[:5] + numbers[4:]), ema="none")
    ours, theirs = (
        train(corpus, small("paper"), workspace).score(test, workspace).mcd
        for corpus in (cut, training)
    )
    assert ours < theirs + 0.2


@pytest.mark.parametrize("sweep", [[], ["-m", "seed=0,1"]])
def test_a_run_scores_some_cuts_and_keeps_the_textgrids(record, tmp_path, sweep):
    words = [f"corpus.{role}={path}" for role, path in record().items()]
    words += ["ema=none", "method=paper", "gmm.M=2", f"out={tmp_path / 'run'}"]
    assert run(["train", *sweep, "corpus=folders", *words]) == 0
    folders = [file.parent for file in tmp_path.glob("run/**/metrics.json")]
    assert len(folders) == (2 if sweep else 1)
    for folder in folders:
        metrics = json.loads((folder / "metrics.json").read_bytes())
        assert metrics["mcd"] < metrics["mcd_unconverted"]
        names = sorted(file.name for file in folder.glob("cuts/*"))
        assert names == ["source_ann.TextGrid", "target_bob.TextGrid"]


def test_inspect_cuts_takes_as_training_does(record, capsys):
    places = record()
    words = f"input={places['source']}", f"target={places['target']}", "ema=none"
    assert run(["inspect", *words]) == 0
    out, corpus = capsys.readouterr().out, open_corpus(**places, ema="none")
    assert re.search(rf"Pairs +{len(corpus.pairs)}, such as ann_001.wav with bob_001.wav", out)
    assert all(str(textgrid) in out for textgrid in corpus.textgrids) and "Refuses" not in out
