"""Speech to EMA from several speakers and for new ones, on the synthetic demo corpus."""

import csv
import json
import shutil
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import soundfile

from vtorch import Converter, Workspace, open_corpus, train
from vtorch.batch import Batch
from vtorch.errors import DataError, SettingsError
from vtorch.features.columns import Columns
from vtorch.files.ema import EmaLayout, read_ema, write_ema_csv
from vtorch.model.frames import AlignedFrames
from vtorch.model.mappers.conv import Conv
from vtorch.model.mappers.independent import SpeakerIndependent
from vtorch.study import StudySettings, run_study
from vtorch.training.speakers import _imputed

QUICK = {"task": "speech_to_ema", "conv": {"units": 24, "steps": 100, "members": 1}}
ANN, BOB = ("ul", "ll", "tt", "tb"), ("tb", "tt", "ll")  # Bob lacks one, and has another order


@pytest.fixture(scope="session")
def lab(demo, tmp_path_factory):
    """Bob's head is 50 mm from Ann's, and half as large again."""
    root = tmp_path_factory.mktemp("lab")
    for name, voice, sensors, scale, offset in [
        ("ann", "synthetic_high", ANN, 1, 0),
        ("bob", "synthetic_low", BOB, 1.5, 50),
    ]:
        (root / name).mkdir()
        for audio in (demo / voice).glob("*.wav"):
            shutil.copy(audio, root / name)
            ema = read_ema(audio.with_suffix(".ema"), EmaLayout())
            positions = ema.positions[:, [ema.sensors.index(each) for each in sensors]]
            ema = replace(ema, sensors=sensors, positions=offset + scale * positions)
            write_ema_csv(root / name / f"{audio.stem}.ema.csv", ema)
    return root


@pytest.fixture(scope="session")
def split(lab):
    def of(*names):
        target = [lab / name for name in names] if names[1:] else lab / names[0]
        return open_corpus(target=target, test=3).split()

    return cache(of)


@pytest.fixture(scope="session")
def lab_file(split, small, cache_folder):
    @cache
    def trained(device, *names, **changes):
        path = cache_folder / f"lab{trained.cache_info().misses}.safetensors"
        workspace = Workspace(device, cache_folder / device.type)
        train(split(*names)[0], small(**QUICK | changes), workspace).save(path)
        return path

    return trained


@pytest.fixture
def model(lab_file, device):
    return lambda *names, **changes: Converter.load(lab_file(device, *names, **changes), device)


def rmse(conversion, recording):
    """In mm, for each of the file's sensors."""
    measured, predicted = read_ema(recording.ema, EmaLayout()), conversion.ema
    assert predicted.sensors == measured.sensors
    rows = predicted.times.searchsorted(measured.times).clip(max=len(predicted.times) - 1)
    return np.sqrt(np.mean((predicted.positions[rows] - measured.positions) ** 2, (0, 2)))


@pytest.mark.parametrize("changes", [{}, {"mapper": "gmm"}, {"feature": "ema_projection"}])
def test_each_speaker_gets_their_own_sensors_and_millimetres(model, split, workspace, changes):
    converter, test = model("ann", "bob", **changes), split("ann", "bob")[1]
    assert any("bob lacks ul" in note for note in converter.notes)
    for name, sensors in ("ann", ANN), ("bob", BOB):
        recording = test.of_speakers([name]).pairs[0].target
        conversion = converter.convert(recording.audio, speaker=name)
        assert rmse(conversion, recording).max() < 4
        assert list(conversion.tracks) == [f"{s}_{axis}" for s in sensors for axis in "xy"]
        assert conversion.ema_sd.shape == conversion.ema.positions.shape

    score = converter.score(test, workspace)
    assert score.rmse < 0.85 * score.rmse_of_mean
    assert 0.8 < score.coverage < 0.97
    alone = converter.score(test.of_speakers(["ann"]), workspace)
    assert score.coordinates["ul_y"] == pytest.approx(alone.coordinates["ul_y"])
    assert "z-scored" not in score.recipe


def test_the_mean_speaker_has_every_sensor_in_its_place(model, split):
    converter, audio = model("ann", "bob"), split("ann")[1].pairs[0].target.audio
    mean, ann = (converter.convert(audio, speaker=name).ema for name in (None, "ann"))
    assert mean.sensors == ANN
    moved = (mean.positions - ann.positions).mean(0)
    assert np.abs(moved[0] - moved[1:].mean(0)).max() < 3 < 10 < moved.min()
    with pytest.raises(SettingsError, match="ann"):
        converter.convert(audio, speaker="cat")


def test_speakers_need_a_sensor_in_common(lab, tmp_path, small, workspace):
    root = shutil.copytree(lab, tmp_path / "lab")
    for path in (root / "bob").glob("*.csv"):
        write_ema_csv(path, replace(read_ema(path, EmaLayout()), sensors=("a", "b", "c")))
    with pytest.raises(DataError, match="no sensor's name in common"):
        train(open_corpus(target=[root / "ann", root / "bob"]), small(**QUICK), workspace)


def test_imputation_takes_a_sensor_from_the_nearest_frame_that_has_it(tensor, rng):
    first = rng.normal(size=(3000, 2))
    scores, known = np.stack([first, -first], 1), np.ones((3000, 2), bool)
    known[2000:, 1], scores[2000:, 1] = False, np.nan
    filled = _imputed(tensor(scores), tensor(known), tensor(np.zeros((3000, 1)))).cpu().numpy()
    nearest = ((first[2000:, None] - first[:2000]) ** 2).sum(2).argmin(1)
    assert np.isclose(filled[2000:, 1], -first[nearest]).mean() > 0.99
    np.testing.assert_allclose(filled[:, 0], first, rtol=1e-6)


def frames_of(x, y, tensor, sentences=10):
    source, target = (Batch.of(tensor(each).chunk(sentences)).with_deltas() for each in (x, y))
    return replace(
        AlignedFrames.matched(source.values, target.values), source=source, target=target
    )


@pytest.mark.parametrize("kind", [Conv, SpeakerIndependent])
def test_imputed_values_are_left_out_of_the_loss(kind, small, tensor, rng):
    x = rng.normal(size=(400, 2)).repeat(20, 0)
    imputed = np.zeros(x.shape, bool)
    imputed[2400:, 1] = True
    frames = replace(frames_of(x, np.where(imputed, -x, x), tensor), imputed=tensor(imputed))
    columns = Columns({"encoder": ["a", "b"]}), Columns({"ema": ["x", "y"]})
    mapper = kind(small(**QUICK).conv, *columns).to(frames.weight.device)
    mapper.learn(frames)
    assert np.corrcoef(mapper(frames.source).means.values[:, 1].tolist(), x[:, 1])[0, 1] > 0.8


def test_the_independent_mapper_learns_movements_and_not_posture(small, tensor, rng):
    """Both can be told from the input. Posture is constant in each sentence."""
    movement, posture = rng.normal(size=400).repeat(20), rng.normal(size=10).repeat(800)
    frames = frames_of(np.c_[movement, posture], (movement + posture)[:, None], tensor)
    columns = Columns({"encoder": ["a", "b"]}), Columns({"ema": ["y"]})
    mapper = SpeakerIndependent(small(**QUICK).conv, *columns).to(frames.weight.device)
    mapper.learn(frames)
    predicted = mapper(frames.source).means.values[:, 0].tolist()
    assert np.corrcoef(predicted, movement)[0, 1] > 0.8
    assert abs(np.corrcoef(predicted, posture)[0, 1]) < 0.15


def test_the_independent_mapper_serves_new_speakers_alone(model, split, workspace):
    both, plain = model("ann"), model("ann", **{"conv.independent": False})
    audio = split("ann")[1].pairs[0].target.audio
    np.testing.assert_allclose(
        both.convert(audio).ema.positions, plain.convert(audio).ema.positions
    )
    new, without = (each.score(split("bob")[1], workspace) for each in (both, plain))
    assert new.r > without.r + 0.03
    assert new.coverage > 0.88


def test_a_new_speakers_score_leaves_out_where_their_head_is(model, split, workspace, caplog):
    score = model("ann").score(split("bob")[1], workspace)
    assert score.rmse < score.rmse_of_mean < 5
    assert "z-scored" in score.recipe
    assert "baseline" not in caplog.text
    assert score.values()["coordinates"]["ul_y"]["coverage"] is None


def test_a_speakers_own_recordings_keep_their_millimetres_under_any_name(
    model, split, lab, workspace
):
    renamed = open_corpus(target=lab / "ann", target_name="other", test=3).split()[1]
    scores = [model("ann").score(test, workspace) for test in (split("ann")[1], renamed)]
    assert scores[0].rmse == scores[1].rmse


def test_deviations_for_a_new_speaker_are_those_of_speakers_left_out(model, split, workspace):
    """Models of Ann and of Bob alone give the errors, by way of their scores."""
    voice = model("ann", "bob").voice
    found = (voice.new_speaker_std / voice.target.deviation).view(4, 2)[1:].mean().item()
    scores = [model(a).score(split(b)[1], workspace) for a, b in [("ann", "bob"), ("bob", "ann")]]
    assert found == pytest.approx(np.mean([s.rmse / s.rmse_of_mean for s in scores]), rel=0.25)


@pytest.mark.parametrize("changes", [{}, {"mapper": "net"}])
def test_fine_tuning_matches_sensors_by_name(model, split, workspace, changes):
    """Training hardly moves the weights, so what was learned of Ann's sensors must carry over."""
    earlier = model("ann", **changes)
    settings = earlier.settings.changed(
        {"conv.steps": 1, "net.steps": 1, "net.learning_rate": 1e-6}
    )
    tuned = train(split("bob")[0], settings, workspace, init=earlier)
    audio = split("ann")[1].pairs[0].target.audio
    before, after = (each.convert(audio) for each in (earlier, tuned))
    assert after.ema.sensors == BOB
    r = np.corrcoef([*after.tracks.values()], [*before.tracks.values()])[:6, 6:]
    assert [list(before.tracks)[at] for at in r.argmax(1)] == list(after.tracks)


def test_fine_tuning_on_two_sentences_gives_millimetres_and_learns_a_new_sensor(
    model, split, workspace, tmp_path
):
    earlier, (training, test) = model("bob"), split("ann")
    few = training.with_pairs(training.pairs[:2])
    train(few, workspace=workspace, init=earlier).save(path := tmp_path / "tuned.safetensors")
    tuned = Converter.load(path, workspace.device).score(test, workspace)
    assert tuned.rmse < 0.75 * tuned.rmse_of_mean
    assert tuned.coordinates["ul_y"]["r"] > 0.3
    assert 0.6 < tuned.spread < 1.2


def test_fine_tuning_remembers_what_its_parent_was_trained_on(model, split, workspace):
    parent = model("ann", "bob")
    training, test = (each.of_speakers(["ann"]) for each in split("ann", "bob"))
    settings = parent.settings.changed({"conv.steps": 2})
    child = train(test, settings, workspace, init=parent)
    assert "trained on 11 of the 11" in child.score(training, workspace).notes[0]

    # With no sentence that is new to the parent, none can tell the errors.
    same = train(training, settings, workspace, init=parent).voice.calibration
    assert same.tolist() == parent.voice.calibration.tolist() != child.voice.calibration.tolist()


def test_a_quiet_pause_rests_where_the_model_predicts(model, split, wav, rng):
    speech, rate = soundfile.read(split("ann")[1].pairs[0].target.audio)
    pause = np.tile(speech[: rate // 20], 100) + 1e-5 * rng.normal(size=5 * rate)
    converter, path = model("ann"), wav(np.r_[speech, pause, speech])
    middle = slice((len(speech) + 2 * rate) // 80, (len(speech) + 3 * rate) // 80)
    still, forced = (converter.convert(path, force=f).ema.positions[middle] for f in (False, True))
    assert still.std(0).max() < 1e-3
    mean = converter.voice.target.mean.view(-1, 2).cpu().numpy()
    assert np.abs(still - forced.mean(0)).max() < 0.3 * np.abs(mean - forced.mean(0)).max()


def test_a_study_leaves_each_speaker_out(lab, tmp_path, cache_folder):
    study, corpus = StudySettings.named("speakers", folds=2), open_corpus(target=[*lab.iterdir()])
    changes = {key: value for key, value in QUICK.items() if key != "task"}
    workspace = Workspace("cpu", cache_folder / "cpu")
    with pytest.raises(SettingsError, match="a list of speakers"):
        run_study(study, corpus.of_speakers(["ann"]), tmp_path, workspace, changes)
    summary = run_study(study, corpus, tmp_path, workspace, changes)
    assert "left out of training, r is" in summary
    assert "baseline" not in summary
    assert "r_by_sensor.csv" in (tmp_path / "report.html").read_text()

    tested = []
    for path in tmp_path.glob("results/*.json"):
        metrics = json.loads(path.read_text(), parse_constant=pytest.fail)
        [speaker] = {sentence["speaker"] for sentence in metrics["sentences"]}
        assert {speaker, metrics["corpus"]["target"]} == {"ann", "bob"}
        assert metrics["corpus"]["train"] == 7
        tested += [sentence["name"] for sentence in metrics["sentences"]]
    assert sorted(tested) == sorted(pair.name for pair in corpus.pairs)

    with (tmp_path / "r_by_sensor.csv").open(encoding="utf-8-sig") as file:
        rows = {(row["speaker"], row["sensor"]): row for row in csv.DictReader(file)}
    assert {sensor for _, sensor in rows} == {*BOB, "all sensors"}  # nobody can teach Ann's ul
    for name in "ann", "bob":
        own = rows[name, "all sensors"]
        assert 0.2 < float(own["r_low"]) < float(own["r"]) < float(own["r_high"])
        assert float(own["r"]) == pytest.approx(
            np.mean([float(rows[name, sensor]["r"]) for sensor in BOB]), abs=1e-3
        )
