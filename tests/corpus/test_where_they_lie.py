"""Patterns, and EMA in other folders than its audio."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat

from vtorch import open_corpus
from vtorch.corpus import find_recordings
from vtorch.corpus.recordings import find_ema
from vtorch.errors import DataError, SettingsError
from vtorch.files.ema import EmaLayout

TABLE = "time,tt_x,tt_y\n0,1,2\n0.01,2,3\n0.02,3,4\n"


@pytest.fixture
def lab(tmp_path, monkeypatch):
    """Makes the files that a string lists, in the working folder. Each holds a table of EMA."""
    (home := tmp_path / "Zoë's [1] lab").mkdir()
    monkeypatch.chdir(home)

    def make(names):
        for path in map(Path, names.split()):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(TABLE)

    return make


def write_mview(*names):
    fields = [("NAME", object), ("SRATE", object), ("SIGNAL", object)]
    signals = [("AUDIO", 16000, np.zeros((1600, 1))), ("TT", 100, np.ones((10, 6)))]
    for path in map(Path, names):
        path.parent.mkdir(parents=True, exist_ok=True)
        savemat(path, {"take": np.array([signals], dtype=fields)})


@pytest.mark.parametrize(
    ("audio", "ema"),
    [
        ("wav/1.wav", "pos/1.pos"),
        ("ann/WAV/S1.wav", "ann/Data/s1_BPC.tsv"),
        ("ann/1.wav", "ann/1_BPC.tsv"),
        ("wavfiles/1.wav", "matfiles/1.mat"),
        ("wav_headMic/1.wav", "pos/1.pos"),
        ("ann_wav/1.wav", "ann_ema/1.ema"),
        ("ann/1.wav", "ann_coils/1.ema"),
        ("speech/1.wav", "ema/1.ema.csv"),
        ("ann/1.wav", "ann/ema/1.ema"),
        ("ann/wav/1.wav", "ann/1.mat"),
        ("wav/ann/sad/1.wav", "ema/ann/sad/1.ema"),
    ],
)
def test_ema_and_audio_find_each_other(lab, audio, ema):
    lab(f"{audio} {ema}")
    audio, ema = Path(audio), Path(ema)
    for place in audio, audio.parent, audio.parent / "*.wav", ".":
        assert [(r.audio, r.ema) for r in find_recordings(place)] == [(audio, ema)]
    assert find_recordings(audio.absolute())[0].ema == ema.absolute()
    assert [(r.audio, r.ema) for r in find_ema(ema)[0]] == [(audio, ema)]


def test_from_within_the_audio_folder(lab, monkeypatch):
    lab("wav/1.wav pos/1.pos")
    monkeypatch.chdir("wav")
    assert find_recordings("1.wav")[0].ema == find_recordings(".")[0].ema == Path("../pos/1.pos")


@pytest.mark.parametrize(
    "files",
    [
        "ann/1.wav bob/1.wav bob/1.ema",
        "ann/1.wav bob/1.mat",
        "ann/1.wav bob/1.wav bob_ema/1.ema",
        "ann_wav/1.wav bob_wav/1.wav bob_ema/1.ema",
        "ann/wav/1.wav bob/ema/1.ema",
        "wav/ann/1.wav ema/bob/1.ema",
        "new/1.wav wav/1.wav ema/1.ema",
        "glottalwave/1.wav wavfiles/1.wav matfiles/1.mat",
        "wav/1.wav converted/1.wav converted/1.ema.csv",
        "wav/1.wav exported/1.ema.csv exported/.exported",
        "wav/1.wav pos/10.pos pos/1_2.pos wav/1.mcep.npy",
        "wav/1.wav wav/1_again.wav pos/1_again_BPC.pos",
    ],
)
def test_anothers_ema_is_never_taken(lab, files):
    lab(files)
    [recording] = find_recordings(files.split()[0])
    assert (recording.ema, recording.ema_problem) == (None, "")


def test_each_speaker_keeps_their_own(lab):
    lab("ann_wav/1.wav ann_ema/1.ema bob_wav/1.wav bob_ema/1.ema")
    [pair] = open_corpus(source="ann_wav", target="bob_wav").pairs
    assert (pair.source.ema, pair.target.ema) == (Path("ann_ema/1.ema"), Path("bob_ema/1.ema"))


def test_ema_that_may_be_either_speakers_is_neithers(lab):
    lab("ann/1.wav bob/1.wav ema/1.ema")
    corpus = open_corpus(source="ann", target="bob")
    assert corpus.source.layout is corpus.target.layout is None
    assert "ema/1.ema may belong to" in corpus.notes[-1]
    assert open_corpus(source="ann", target="bob", target_ema="none").source.layout


@pytest.mark.parametrize(
    "rivals",
    [
        "pos/{}.pos rawpos/{}.pos",
        "ema/{}.tsv ema/{}_BPC.tsv",
        "ema/{}.npy ema/{}.pos ema_norm/{}.pos",
        "wav/{}_raw.csv wav/{}_BPC.csv ema/{}_BPC.csv",
    ],
)
def test_a_doubt_lists_the_candidates_and_each_setting_works(lab, rivals):
    for name in "é1", "é2":
        for speaker in "ann", "bob":
            lab(
                " ".join(f"{speaker}/{f}" for f in ["wav/{}.wav", *rivals.split()]).replace(
                    "{}", name
                )
            )
    corpus = open_corpus(source="ann", target="bob")
    reason = corpus.source.no_ema_reason
    assert corpus.source.layout is None and any(reason in note for note in corpus.notes)
    assert all(f"ann/{rival.format('é1')}" in reason for rival in rivals.split())
    chosen = set()
    for files in re.findall(r"ema\.files='(.*?)'", reason):
        decided = open_corpus(source="ann", target="bob", ema=EmaLayout(files=files))
        assert decided.target.layout and decided.target.layout.files is None
        chosen.add(decided.pairs[1].target.ema)
    assert chosen == {Path("bob", rival.format("é2")) for rival in rivals.split()}


def test_the_setting_reaches_any_folder_and_never_falls_back(lab):
    lab("a/take/1.wav a/take/2.wav a/take/2.ema a/coils/1.pos far/away/1_x.pos")
    for files, ema in ("coils", "a/coils/1.pos"), ("far/away/*_x", "far/away/1_x.pos"):
        assert [r.ema for r in find_recordings("a/take", ema_files=files)] == [Path(ema), None]
    mistyped = open_corpus(source="a/take", target="a/take", ema=EmaLayout(files="coil"))
    assert "fit ema.files=coil" in mistyped.source.no_ema_reason


def test_ema_beside_the_audio_goes_first_whatever_the_audios_suffix(lab):
    lab("wav/1.wav wav/1.pos wav/1_BPC.pos ema/1.ema wav/2.lar wav/2.ema")
    assert find_recordings("wav")[0].ema == Path("wav/1.pos")
    assert find_recordings("wav/2.lar")[0].ema == Path("wav/2.ema")


@pytest.mark.parametrize("folder", ["mat", "."])
def test_an_mview_file_and_its_twin_are_one_utterance(lab, folder):
    for speaker in "F01", "M01":
        lab(f"{speaker}/wav/{speaker}_1.wav {speaker}/wav/{speaker}_2.wav")
        write_mview(*(f"{speaker}/{folder}/{speaker}_{n}.mat" for n in (1, 2, 3)))
    pairs = open_corpus(source="F01", target="M01").pairs
    assert [pair.name for pair in pairs] == ["1", "2", "3"]
    assert [pair.source.audio.suffix for pair in pairs] == [".wav", ".wav", ".mat"]
    assert [pair.source.ema.name for pair in pairs] == ["F01_1.mat", "F01_2.mat", "F01_3.mat"]


def test_another_speakers_mview_file_is_no_twin(lab):
    lab("ann/1.wav")
    write_mview("bob/1.mat")
    assert [recording.name for recording in find_recordings(".")] == ["ann/1", "bob/1"]


@pytest.mark.parametrize(
    ("pattern", "names"),
    [
        ("wav/ann*", ["ann_1", "ann_2", "ann_more/3"]),
        ("wav/ann_[2-9].wav", ["ann_2"]),
        ("*/ann_?.*", ["wav/ann_1", "wav/ann_2"]),
        ("wav/**/?.wav", ["ann_more/3"]),
        ("wav/[x].wav", ["[x]"]),
    ],
)
def test_patterns(lab, pattern, names):
    lab("wav/ann_1.wav wav/ann_2.wav wav/bob_1.wav wav/ann_more/3.wav wav/[x].wav")
    lab("wav/._ann_1.wav wav/ann_out/4.wav wav/ann_out/.converted pos/ann_1.pos")
    assert [r.name for r in find_recordings(Path.cwd() / pattern)] == names


def test_a_pattern_names_its_speaker_and_the_run_says_where_ema_was_found(lab):
    lab("wav/ann_1.wav wav/bob_1.flac pos/ann_1_BPC.pos")
    corpus = open_corpus(source="wav/ann_*.wav", target="wav/bob_*.flac")
    assert (corpus.source.name, corpus.target.name) == ("ann", "bob")
    assert "pos/ann_1_BPC.pos for wav/ann_1.wav" in corpus.notes[0]
    with pytest.raises(DataError, match=r"wav/cy\*: matches no file in wav"):
        find_recordings("wav/cy*")


@pytest.fixture
def stem(lab):
    """STEM-E2VA's layout, with three speakers."""
    savemat("matrix.mat", {"x": np.random.default_rng(0).normal(size=(50, 42))})
    Path("matfiles").mkdir()
    for name in (
        f"{s}{e}0{n}" for s in ("CXYF", "DPM", "ABM") for e in ("NE", "IA") for n in "123"
    ):
        lab(" ".join(f"{f}/{name}.wav" for f in ("wavfiles", "glottalwave", "glottalwave_only")))
        shutil.copy("matrix.mat", f"matfiles/{name}.mat")
    return lambda **changes: open_corpus("stem_e2va", **{"root": ".", **changes})


@pytest.mark.parametrize("source", ["CXYF", "ABM"])
def test_stem_e2va_as_distributed(stem, source):
    corpus = stem(source=source)
    assert [pair.name for pair in corpus.pairs] == [e + n for e in ("IA0", "NE0") for n in "123"]
    assert corpus.pairs[0].source.audio == Path(f"wavfiles/{source}IA01.wav")
    assert corpus.pairs[0].target.ema == Path("matfiles/DPMIA01.mat")
    assert corpus.source.layout == EmaLayout.named("stem_e2va") and not corpus.notes
    training, test = ({pair.name[-2:] for pair in side.pairs} for side in corpus.split())
    assert (len(training), len(test), training & test) == (2, 1, set())


def test_stem_e2va_takes_changes_and_names_what_is_there(stem):
    layout = stem(ema=EmaLayout(sensors=("tongue_tip",))).target.layout
    assert (layout.sensors, layout.rate) == (("tongue_tip",), 250)
    with pytest.raises(SettingsError, match=r"corpus\.source=CXY .* ABM, CXYF, DPM"):
        stem(source="CXY")
    with pytest.raises(DataError, match=r"Set corpus\.root"):
        stem(root="wavfiles")


def test_another_speakers_ema_is_not_taken_though_their_audio_is_absent(touch):
    touch("bob_ema", ["001.pos"])
    folder = touch("ann_wav", ["001.wav"])
    assert find_recordings(folder)[0].ema is None
    own = touch("ann_ema_250", ["001.pos"])
    assert find_recordings(folder)[0].ema == own / "001.pos"
