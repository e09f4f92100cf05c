import pickle
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from itertools import groupby

import pytest

import vtorch
from vtorch import open_corpus
from vtorch.errors import DataError, SettingsError, TrainingError
from vtorch.settings.config import build
from vtorch.study import StudySettings, run_study, write_report
from vtorch.study.plan import plan_study

QUICK = {"method": "paper", "gmm.M": 2, "gmm.covariance": "full", "align.realignments": 0}
MLPG = StudySettings.named("ema").settings


def study(grid, name="own", **values):
    defaults = {"name": name, "directions": "forward", "tables": {"a": {"grid": grid}}}
    return build(StudySettings, defaults | values)


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    return vtorch.Workspace("cpu", tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="module")
def speakers(tmp_path_factory, write_planted):
    return write_planted(tmp_path_factory.mktemp("informative"), informative=True)


@pytest.fixture(scope="module")
def corpus(speakers):
    return open_corpus(**speakers, test=4)


def test_an_informative_channel_is_found_to_help(corpus, workspace, tmp_path, read_csv):
    planted = study({"feature": ["emamcep"]}, folds=3, seeds=[0, 1], settings=MLPG)
    assert "EMA helps" in run_study(planted, corpus, tmp_path, workspace, QUICK)
    assert [(r["feature"], r["seed"], r["sentences"]) for r in read_csv(tmp_path)] == [
        (feature, seed, "24") for feature in ("emamcep", "mcep") for seed in "01"
    ]
    assert (tmp_path / "report.html").read_text(encoding="utf-8").count("<audio") == 4


def test_noise_as_ema_is_not(workspace, tmp_path, write_planted):
    noisy = open_corpus(**write_planted(tmp_path, informative=False))
    planted = study(
        {"feature": ["emamcep", "ema_projection", "ema_distance"]}, folds=3, settings=MLPG
    )
    assert "not shown to help" in run_study(planted, noisy, tmp_path / "out", workspace, QUICK)


def test_a_cell_scores_as_a_run_of_its_own_does(corpus, workspace, tmp_path, read_csv):
    shared = study({"generation": ["means", "mlpg"]}, seeds=[3])
    [job] = plan_study(shared, QUICK, corpus, tmp_path)
    pickle.loads(pickle.dumps(job)).execute(lambda: workspace)
    write_report(tmp_path)
    train, test = corpus.split()
    for row in read_csv(tmp_path):
        settings = vtorch.Settings.create(**QUICK, generation=row["generation"], seed=3)
        alone = vtorch.train(train, settings, workspace).score(test, workspace)
        assert float(row["mcd_mean"]) == pytest.approx(alone.mcd, abs=1e-3)


def test_the_papers_study_trains_each_model_once_and_keeps_shared_work_together(corpus, tmp_path):
    jobs = plan_study(StudySettings.named("paper"), {}, corpus, tmp_path)
    # In each direction, 70 cells; table 6 takes its 8 models from tables 1 and 5.
    assert (sum(len(job.runs) for job in jobs), len(jobs)) == (2 * 70, 2 * 62)
    firsts = [(job.runs[0].split.digest, job.runs[0].settings) for job in jobs]
    directions = [digest for digest, _ in firsts]
    alignments = [(digest, s.cleanup, s.align.features, s.feature) for digest, s in firsts]
    for shared in directions, alignments:
        assert len(list(groupby(shared))) == len(set(shared))


def test_a_study_resumes_but_never_with_other_settings_data_or_code(
    speakers, workspace, tmp_path, monkeypatch
):
    copies = {role: shutil.copytree(path, tmp_path / path.name) for role, path in speakers.items()}
    corpus, out = open_corpus(**copies, test=4), tmp_path / "out"
    two = study({"gmm.iterations": [1, 2]})
    first, second = plan_study(two, QUICK, corpus, out)
    first.execute(lambda: workspace)
    assert "Runs not finished: 1" in write_report(out)
    assert [job.runs for job in plan_study(two, QUICK, corpus, out)] == [second.runs]

    assert len(plan_study(two, QUICK | {"gmm.M": 3}, corpus, out)) == 2
    assert "No run has a score yet" in write_report(out)
    assert len(plan_study(two, QUICK, open_corpus(**copies, test=5), out)) == 2
    assert len(plan_study(two, QUICK, corpus, out)) == 1

    [result] = (out / "results").glob("*.json")
    with monkeypatch.context() as edited:
        edited.setattr("vtorch.settings.code._job_digest", lambda: "edited")
        assert len(plan_study(two, QUICK, corpus, out)) == 2
        assert "No run has a score yet" in write_report(out)
    assert len(plan_study(two, QUICK, corpus, out)) == 1
    shutil.copy(tmp_path / "ann/ann_01.csv", tmp_path / "ann/ann_00.csv")
    assert len(plan_study(two, QUICK, open_corpus(**copies, test=4), out)) == 2
    shutil.copy(speakers["source"] / "ann_00.csv", tmp_path / "ann")
    assert len(plan_study(two, QUICK, corpus, out)) == 1
    result.write_bytes(result.read_bytes()[:50])
    assert len(plan_study(two, QUICK, corpus, out)) == 2


def test_a_worker_with_other_code_stores_no_result(corpus, workspace, tmp_path, monkeypatch):
    [job] = plan_study(study({"gmm.iterations": [1]}), QUICK, corpus, tmp_path)
    monkeypatch.setattr("vtorch.settings.code._job_digest", lambda: "edited")
    job.execute(lambda: workspace)
    assert job.status().startswith("failed: The code here is not")
    assert not list(tmp_path.glob("results/*.json"))


def test_a_study_keeps_its_files_and_shows_a_dropped_test_sentence(
    corpus, workspace, tmp_path, monkeypatch
):
    score = vtorch.Converter.score
    monkeypatch.setattr(
        vtorch.Converter, "score", lambda *a, **k: replace(score(*a, **k), left_out={"x": "silent"})
    )
    text = run_study(study({"generation": ["means", "mlpg"]}), corpus, tmp_path, workspace, QUICK)
    assert "Left out of the test set: x. silent" in text
    files = Counter(f"{p.parent.name}/{p.suffix}" for p in tmp_path.glob("[rls]*/*"))
    assert files == {"results/.json": 2, "logs/.log": 2, "samples/.wav": 4}


def test_a_failed_cell_is_shown_and_stops_no_other(corpus, workspace, tmp_path, read_csv):
    no_lips = study({"feature": ["lip_distance", "mcep"]})
    with pytest.raises(TrainingError, match=r"(?s)1 of 2 jobs did not.*lip_distance.*: failed"):
        run_study(no_lips, corpus, tmp_path, workspace, QUICK)
    failed, done = read_csv(tmp_path)
    assert (failed["status"][:7], failed["mcd_mean"], done["status"]) == ("failed:", "", "done")
    assert 'class="failed"' in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert len(plan_study(no_lips, QUICK, corpus, tmp_path)) == 1


def test_what_cannot_work_is_refused_before_anything_is_written(speakers, tmp_path):
    with pytest.raises(DataError, match="needs ann's EMA"):
        plan_study(study({"feature": ["ema"]}), {}, open_corpus(**speakers, ema="none"), tmp_path)
    with pytest.raises(SettingsError, match="needs test sentences"):
        plan_study(study({"gmm.M": [1]}), {}, open_corpus(**speakers, test=0), tmp_path)
    assert not list(tmp_path.iterdir())


def test_another_report_is_never_replaced(corpus, tmp_path):
    plan_study(study({"gmm.M": [1]}), {}, corpus, tmp_path / "study")
    with pytest.raises(DataError, match="holds the study 'own' of ann and bob"):
        plan_study(study({"gmm.M": [1]}, name="other"), {}, corpus, tmp_path / "study")
    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(DataError, match="not a study's"):
        plan_study(study({"gmm.M": [1]}), {}, corpus, tmp_path)


def test_importing_studies_loads_nothing_slow():
    code = "import sys, vtorch.study; print({'torch', 'scipy', 'matplotlib'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_changed_labels_make_a_result_stale_and_bad_ones_cost_nothing_else(
    speakers, workspace, tmp_path, read_csv
):
    copies = {role: shutil.copytree(path, tmp_path / path.name) for role, path in speakers.items()}
    corpus, one, out = open_corpus(**copies, test=4), study({"rate": [16000]}), tmp_path / "out"
    train, test = ([p.target.audio.with_suffix(".lab") for p in c.pairs] for c in corpus.split())
    run_study(one, corpus, out, workspace, QUICK)
    [plain] = read_csv(out)
    train[0].write_text("0 0.6 x")
    assert not plan_study(one, QUICK, corpus, out)

    for file, text in zip(test, ["0 0.2 p\n0.2 0.6 a", "0 0.6 a", "0 0.3"], strict=False):
        file.write_text(text)
    text = run_study(one, corpus, out, workspace, QUICK)
    assert f"Not scored by phone: {test[2]}" in text
    assert f"having no label file: {test[3].stem}.wav" in text
    assert read_csv(out) == [plain]
    rows = read_csv(out, "mcd_by_phone.csv")
    assert [(row["phone"], row["count"]) for row in rows] == [("a", "2"), ("p", "1")]

    test[1].write_text("0 0.6 e")
    assert len(plan_study(one, QUICK, corpus, out)) == 1
    assert "No run has a score yet" in write_report(out)
    assert not (out / "mcd_by_phone.csv").exists()


def test_scoring_on_training_sentences_gets_a_remark(corpus, workspace, caplog):
    train, test = corpus.split()
    converter = vtorch.train(train, vtorch.Settings.create(**QUICK), workspace)
    assert converter.score(test, workspace).notes == ()
    [note] = converter.score(corpus, workspace).notes
    assert "trained on 20 of the 24 scored" in note
    assert note in caplog.text
