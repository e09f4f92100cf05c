import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import vtorch as library
from vtorch.files.audio import Audio, read_audio, write_audio
from vtorch.judges import judging
from vtorch.judges.judging import judge
from vtorch.judges.scores import SOURCE, TARGET
from vtorch.reports import exhibits, samples

ALL = "judges=[words,similarity,naturalness]"
QUICK = ["corpus=folders", "corpus.source=ann", "corpus.target=bob", "corpus.test=2"]
QUICK += ["method=paper", "gmm.M=2", "gmm.iterations=2", "align.realignments=0"]
pytestmark = pytest.mark.usefixtures("known_judges")


@pytest.fixture(autouse=True)
def no_drawing(monkeypatch):
    for name in "score_chart", "difference_chart", "phone_chart":
        monkeypatch.setattr(exhibits, name, lambda *_, **__: None)
    monkeypatch.setattr(samples, "spectrogram_picture", lambda *_: b"")


def rows(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def means(folder, baseline=""):
    own = (
        r for r in rows(f"{folder}/judges.csv") if (r["pair"], r["baseline"]) == ("all", baseline)
    )
    return {(row["system"], row["figure"]): float(row["value"]) for row in own}


def softer(folder, out, gain=0.5):
    """A system whose files are neither speaker's own."""
    for file in Path(folder).glob("*.wav"):
        audio = read_audio(file)
        write_audio(Path(out, file.name), Audio(gain * audio.samples, audio.rate))


def test_each_system_and_speaker_gets_each_figure(vtorch):
    softer("ann", "ours")
    printed = vtorch(
        "evaluate", "converted=ours", "target=bob", "source=ann", "texts=texts.tsv", ALL, "out=s"
    )
    found = means("s")
    assert found.pop(("ours", "mcd")) == float(rows("s/systems.csv")[0]["mcd"])
    expected = {"ours": (50, 0.8, 3), TARGET: (0, 1, 4.5), SOURCE: (25, 0.6, 4)}
    assert found == {
        (s, f): v for s in expected for f, v in zip(judging.WORST, expected[s], strict=True)
    }
    for text in (
        printed,
        *(Path("s", name).read_text() for name in ("report.html", "tables/judges-1.tex")),
    ):
        assert "estimate" in text and "wav2vec2-base-960h" in text
    first = rows("s/judges_by_file.csv")[0]
    assert (first["file"], first["transcript"], first["weight"]) == ("ann_1", "ONE THREE", "4")


def test_without_texts_the_source_is_transcribed(vtorch):
    assert "texts=LIST" in vtorch("evaluate", "converted=ann", "target=bob", ALL, status=1)
    found = judge({"same": "ann", "other": "bob"}, "bob", "ann", judges=["words"])
    assert {m.system: round(m.value) for m in found.means if not m.baseline} == {
        "same": 0,
        "other": 25,
        TARGET: 25,
    }


def test_a_missing_unreadable_or_speechless_output_gets_the_worst_values(vtorch, rng):
    shutil.copytree("bob", "bad")
    Path("bad/bob_1.wav").unlink()
    Path("bad/bob_2.wav").write_text("no audio")
    write_audio(Path("bad/bob_3.wav"), Audio(rng.normal(0, 0.1, 32000).astype(np.float32), 16000))
    printed = vtorch(
        "evaluate", "converted=[bad,ann]", "target=bob", "texts=texts.tsv", ALL, "out=s"
    )
    assert [means("s")["bad", figure] for figure in judging.WORST] == [50, 0.5, 2.75]
    assert "bad (3 failed)" in printed and "bob_3.wav holds no speech" in printed


@pytest.mark.parametrize("names", ["ABCDEF", "234561"], ids=["other names", "the same names"])
def test_the_target_need_not_be_parallel(vtorch, names):
    Path("voice").mkdir()
    for number, name in enumerate(names, 1):
        shutil.copy(f"bob/bob_{number}.wav", f"voice/bob_{name}.wav")
    printed = vtorch("evaluate", "converted=ann", "target=voice", "texts=texts.tsv", ALL, "out=s")
    found = means("s")
    assert "There is no MCD" in printed and (TARGET, "words") not in found
    assert [found["ann", figure] for figure in judging.WORST] == [25, 0.6, 4]


def test_a_second_run_judges_only_what_changed(vtorch, known_judges):
    softer("ann", "ours")
    options = {"texts": "texts.tsv", "judges": ["words", "naturalness"]}
    first = judge("ours", "bob", **options)
    known_judges.clear()
    assert judge("ours", "bob", **options) == first and not known_judges
    shutil.copy("ann/ann_2.wav", "ours")
    judge("ours", "bob", **options)
    assert known_judges == [("words", "ann"), ("naturalness", "ann")]
    judge("ours", "bob", recogniser="another", **options)
    assert [kind for kind, _ in known_judges[2:]] == ["words"] * 12


def test_report_pools_evaluations_as_pairs_and_keeps_names_as_text(vtorch):
    for source, target in ("ann", "bob"), ("bob", "ann"):
        softer(source, f"{source}-out/<i>_1%")
        shutil.copytree(source, f"{source}-out/same")
        systems = f"converted=[{source}-out/same,{source}-out/<i>_1%]"
        vtorch("evaluate", systems, f"target={target}", "judges=[naturalness]", f"out=s/{source}")
    assert "2 pairs of speakers" in vtorch("report", "s")
    assert means("s", "same")["<i>_1%", "naturalness"] == 3 - 4.25
    assert {row["sentences"] for row in rows("s/judges.csv")} == {"6"}
    assert "<i>" not in Path("s/report.html").read_text()
    assert r"\_1\%" in Path("s/tables/all.tex").read_text()


def test_report_reads_an_unjudged_evaluation_and_old_figures_go(vtorch):
    command = "evaluate", "converted=ann", "target=bob", "out=s"
    vtorch(*command, "judges=[naturalness]")
    assert "overwrite=true" in vtorch(*command, status=1)
    vtorch(*command, "overwrite=true")
    assert "MCD (dB)" in vtorch("report", "s") and list(means("s")) == [("ann", "mcd")]


def test_a_finished_sweep_is_judged_without_training_again(vtorch, known_judges, monkeypatch):
    sweep = "train", "-m", *QUICK, "generation=means,mlpg", "out=s"
    vtorch(*sweep)
    assert not Path("s/judges.csv").exists()
    monkeypatch.setattr(library, "train", None, raising=False)
    with monkeypatch.context() as broken:
        broken.setattr(judging, "_outputs", lambda *_: 1 / 0)
        assert "ZeroDivisionError" in vtorch(*sweep, ALL, status=1)
    assert "generation=mlpg minus generation=means" in vtorch(*sweep, ALL)
    assert means("s")["generation=mlpg", "words"] == 50 and means("s")[TARGET, "words"] == 25
    assert "judges-2.tex" in Path("s/report.html").read_text()
    known_judges.clear()
    assert "2 already finished" in vtorch(*sweep, ALL)
    assert "0 already finished" in vtorch(*sweep, ALL, "texts=texts.tsv")
    assert means("s")[TARGET, "words"] == 0 and not known_judges


def test_a_judged_study_trains_the_vocoder(vtorch):
    table = {"grid": {"synthesis": ["mlsa", "learned"]}}
    Path("mine.yaml").write_text(json.dumps({"directions": "forward", "tables": {"1": table}}))
    vtorch("study", "study=mine.yaml", *QUICK, "learned.steps=2", "judges=[naturalness]", "out=s")
    runs = [json.loads(file.read_text()) for file in Path("s/results").glob("*.json")]
    assert sorted(run["settings"]["synthesis"] for run in runs) == ["learned", "mlsa"]
    assert all(run["sample"] for run in runs)
    assert means("s")["synthesis=learned", "naturalness"] == 3


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["judges=[wer]"], "naturalness"),
        ([ALL, "corpus.test=0"], "held-out sentences"),
        ([ALL, "texts=other.tsv"], "has no text for"),
    ],
)
def test_mistakes_are_refused_before_training(vtorch, words, cause):
    Path("other.tsv").write_text("x\tSome words\n")
    assert cause in vtorch("train", *QUICK, *words, "out=run", status=1)
    assert not Path("run").exists()
