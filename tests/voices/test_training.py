from dataclasses import replace

import numpy as np
import pytest
import soundfile
import torch

from vtorch import Settings, Workspace, open_corpus, train
from vtorch.errors import DataError, SettingsError, TrainingError
from vtorch.files.ema import EmaLayout
from vtorch.settings.config import entries


def files(folder, speaker, suffix="wav"):
    return sorted((folder / f"synthetic_{speaker}").glob(f"*.{suffix}"))


@pytest.mark.parametrize(
    "changes",
    [
        # That one would download its encoder; test_encoder.py trains it on a tiny one.
        *({"method": method} for method in entries("method") if method != "encoder"),
        *({"method": "paper", "feature": feature, "gmm.M": 32} for feature in entries("feature")),
        *({"mapper": mapper, "feature": "emamcep"} for mapper in entries("mapper")),
        {"feature": "ema"},
        {"method": "paper", "feature": "emamcep", "cleanup.drift": True},
        {"method": "paper", "feature": "emamcep", "cleanup.lowpass_hz": 10},
        {"method": "paper", "feature": "emamcep", "cleanup.first_frame": "delete"},
        {"method": "paper", "align.realignments": 0, "gmm.M": 1},
    ],
    ids=str,
)
def test_conversion_comes_nearer_to_the_target(voice, held_out, workspace, changes):
    score = voice(**changes).score(held_out, workspace, "mlpg")
    assert score.mcd < score.mcd_unconverted - 1


def test_the_default_beats_the_paper_on_the_same_analysis(voice, held_out, workspace):
    ours, paper = (voice(method, analysis="baseline") for method in ("default", "paper"))
    assert (
        ours.score(held_out, workspace, "mlpg").mcd < paper.score(held_out, workspace, "mlpg").mcd
    )


@pytest.mark.parametrize("method", ["default", "paper"])
def test_the_seed_alone_decides_the_model_file(demo, opened, small, tmp_path, method):
    def model(seed):
        workspace = Workspace("cpu", tmp_path / "cache")  # cold at first, then warm
        train(opened(demo, train=5).split()[0], small(method, seed=seed), workspace).save(path)
        return path.read_bytes()

    path, random_state = tmp_path / "model.safetensors", torch.get_rng_state()
    assert model(1) == model(1) != model(2)
    assert torch.equal(torch.get_rng_state(), random_state)


def test_held_out_sentences_do_not_reach_the_model(copy, opened, small, workspace):
    def trained():
        return train(training, small("paper", feature="ema_projection"), workspace).mixture().means

    training, test = opened(copy).split()
    usual = trained()
    for pair in test.pairs:
        for recording in pair.source, pair.target:
            soundfile.write(recording.audio, soundfile.read(recording.audio)[0] ** 3, 16000)
    assert np.allclose(trained(), usual, atol=1e-3)


def test_runs_with_and_without_ema_score_the_same_frames(voice, held_out, workspace):
    plain, with_ema = (
        voice("paper", feature=feature).score(held_out, workspace)
        for feature in ("mcep", "emamcep")
    )
    assert plain.mcd_unconverted == with_ema.mcd_unconverted


def test_the_target_needs_no_ema(demo, opened, small, workspace):
    training, test = opened(demo, target_ema="none").split()
    converter = train(training, small(feature="ema_projection", mapper="gmm"), workspace)
    score = converter.score(test, workspace)
    assert score.mcd < score.mcd_unconverted - 1
    assert converter.convert(test.pairs[0].source.audio).ema is None


def test_an_ema_feature_needs_the_sources_ema(demo, opened, small, workspace):
    with pytest.raises(DataError, match="needs synthetic_low's EMA"):
        train(opened(demo, ema="none"), small(feature="emamcep"), workspace)


def test_every_bad_file_is_listed_at_once(copy, opened, small, workspace):
    empty, short, long = files(copy, "low")[:3]
    ema = files(copy, "high", "ema")[5]
    empty.write_bytes(b"")
    soundfile.write(short, np.zeros(10), 16000)
    soundfile.write(long, np.zeros(61 * 16000), 16000)
    ema.write_bytes(ema.read_bytes()[:2000])
    with pytest.raises(DataError, match="4 files") as caught:
        train(opened(copy), small(), workspace)
    assert all(path.name in str(caught.value) for path in (empty, short, long, ema))
    assert "Cut both" in str(caught.value)


def test_wrong_and_voiceless_pairs_are_left_out_and_named(copy, opened, small, workspace, rng):
    first, second, third = files(copy, "high")[:3]
    sounds = first.read_bytes(), second.read_bytes()
    second.write_bytes(sounds[0])
    first.write_bytes(sounds[1])
    soundfile.write(third, rng.normal(0, 0.01, 30000), 16000)
    left_out = train(opened(copy, ema="none"), small("paper"), workspace).left_out
    assert list(left_out) == ["synthetic_001", "synthetic_002", "synthetic_003"]
    assert "same sentence" in left_out["synthetic_001"]
    assert "holds no speech" in left_out["synthetic_003"]


def test_a_corpus_of_other_sentences_is_refused(copy, opened, small, workspace):
    paths = files(copy, "high")
    for path, sound in zip(paths, [p.read_bytes() for p in paths[::-1]], strict=True):
        path.write_bytes(sound)
    with pytest.raises(DataError, match="must say the same sentences"):
        train(opened(copy, ema="none"), small(), workspace)


def test_a_speaker_who_only_whispers_is_refused(copy, opened, small, workspace, rng):
    for path in files(copy, "low"):
        soundfile.write(path, rng.normal(0, 0.01, 30000), 16000)
    with pytest.raises(DataError, match="synthetic_low: no recording can be used"):
        train(opened(copy, ema="none"), small(), workspace)


@pytest.mark.parametrize("rate", [250, 625])
def test_ema_at_a_wrong_rate_is_refused(demo, opened, small, workspace, rate):
    layout = replace(EmaLayout.named("mocha"), rate=rate)
    with pytest.raises(DataError, match=r"Set ema\.rate"):
        train(opened(demo, ema=layout), small(feature="emamcep"), workspace)


def test_too_many_components_are_refused(demo, opened, small, workspace):
    with pytest.raises(TrainingError, match=r"Use gmm\.M=\d+ or fewer"):
        train(opened(demo), small(gmm={"M": 2048}), workspace)


@pytest.mark.parametrize("limits", [None, [60, 500], [60, 170], [100, 200], [200, 400]], ids=str)
def test_a_wrong_pitch_range_is_pointed_out(demo, opened, small, workspace, caplog, limits):
    train(opened(demo), small("paper", f0={"target_range": limits}), workspace)
    assert ("at or past the limits" in caplog.text) == (limits not in (None, [60, 500]))


def test_the_callers_precision_does_not_reach_the_model(demo, opened, small, tmp_path, request):
    def model(name):
        train(opened(demo, train=4).split()[0], small(), Workspace("cpu", tmp_path / name)).save(
            path
        )
        return path.read_bytes()

    path = tmp_path / "model.safetensors"
    usual = model("first")
    request.addfinalizer(lambda: torch.set_float32_matmul_precision("highest"))
    request.addfinalizer(lambda: torch.set_default_dtype(torch.float32))
    torch.set_float32_matmul_precision("medium")
    torch.set_default_dtype(torch.float64)
    assert model("second") == usual
    assert torch.get_default_dtype() == torch.float64


def test_real_speech_converts_as_well_as_the_original_system(real_data, workspace):
    """FestVox's figure for these sentences is 5.06 dB, from 7.93 unconverted."""
    training, test = (
        open_corpus(source=folder / "bdl", target=folder / "slt")
        for folder in (real_data / "data/arctic/train", real_data / "data/arctic/test")
    )
    paper = train(training, Settings.create("paper"), workspace).score(test, workspace, "mlpg")
    assert paper.mcd_unconverted == pytest.approx(7.93, abs=0.02)
    assert paper.mcd < 5.06 + 0.08
    unsounded = Settings.create(analysis="baseline", synthesis="mixed", room={"steps": 0})
    default = train(training, unsounded, workspace)
    assert default.score(test, workspace, "mlpg").mcd < paper.mcd - 0.5


def test_equal_bad_files_are_each_named(copy, opened, small, workspace):
    for path in (empty := files(copy, "low")[:2]):
        path.write_bytes(b"")
    with pytest.raises(DataError) as caught:
        train(opened(copy), small(), workspace)
    assert [str(caught.value).count(path.name) for path in empty] == [1, 1]


def test_a_score_names_what_it_left_out(copy, opened, voice, workspace):
    test = opened(copy).split()[1]
    soundfile.write(test.pairs[0].source.audio, np.zeros(30000), 16000)
    score = voice("paper").score(test, workspace)
    assert (list(score.left_out), len(score.sentences)) == ([test.pairs[0].name], 2)


def test_scoring_refuses_a_typo_and_missing_ema(demo, opened, voice, held_out, workspace):
    with pytest.raises(SettingsError, match="generation=mlgp"):
        voice("paper").score(held_out, workspace, "mlgp")
    with pytest.raises(SettingsError, match="needs the source's EMA"):
        voice("paper_best").score(opened(demo, ema="none"), workspace)


def test_training_works_under_inference_mode(demo, opened, small, workspace):
    with torch.inference_mode():
        converter = train(opened(demo, train=4).split()[0], small(net={"steps": 5}), workspace)
    assert converter.voice.mapper.neural.shortcut.weight.any()
