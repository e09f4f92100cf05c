"""Voices that read their input through a tiny random encoder."""

import shutil
from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np
import pytest
import soundfile

from vtorch import Converter, Workspace, open_corpus, register, train
from vtorch.analysis.extractor import Extractor
from vtorch.errors import DataError, SettingsError
from vtorch.features import Feature
from vtorch.tasks import task_of


@pytest.fixture(scope="session")
def encoded(small, tiny_encoder):
    def settings(family="whisper", **changes):
        tiny = {"encoder.name": tiny_encoder(family), "encoder.layers": [1, 2], "encoder.copies": 0}
        return small("encoder", **tiny | {"synthesis": "mixed"} | changes)

    return settings


@pytest.fixture(scope="session")
def alone(demo):
    return open_corpus(target=demo / "synthetic_high", test=3).split()[0]


@pytest.mark.parametrize("family", ["whisper", "hubert"])
def test_the_target_alone_gives_a_voice_whose_file_is_whole(
    encoded, tiny_encoder, alone, held_out, sentence, workspace, tmp_path, family
):
    folder = shutil.copytree(tiny_encoder(family), tmp_path / "encoder")
    settings = encoded(**{"encoder.name": str(folder), "encoder.copies": 2})
    trained = train(alone, settings, workspace)
    trained.save(tmp_path / "model.safetensors")
    shutil.rmtree(folder)
    loaded = Converter.load(tmp_path, workspace.device)
    np.testing.assert_array_equal(loaded.convert(sentence).mcep, trained.convert(sentence).mcep)
    score = loaded.score(held_out, workspace, "mlpg")
    assert score.mcd < score.mcd_unconverted
    path = loaded.alignment(loaded.trained_on[-1])
    np.testing.assert_array_equal(path.source_times, path.target_times)


@pytest.mark.parametrize("mapper", ["neighbours", "gmm_net", "tree"])
def test_parallel_sentences_and_ema_serve_every_mapper(
    encoded, demo, opened, held_out, sentence, workspace, mapper
):
    voice = train(opened(demo).split()[0], encoded(mapper=mapper, feature="emamcep"), workspace)
    assert list(voice.voice.source.columns.streams) == ["encoder", "ema"]
    score = voice.score(held_out, workspace, "mlpg")
    assert score.mcd < 0.9 * score.mcd_unconverted
    if mapper != "tree":
        without = voice.convert(sentence, without_ema=True).mcep
        assert not np.allclose(without, voice.convert(sentence).mcep)


def test_a_target_alone_with_ema_predicts_it_and_reads_none(encoded, alone, sentence, workspace):
    voice = train(alone, encoded(feature="emamcep"), workspace)
    assert list(voice.voice.source.columns.streams) == ["encoder"]
    assert voice.convert(sentence).ema is not None


def test_the_encoder_serves_speech_to_ema(encoded, alone, workspace):
    voice = train(alone, encoded(task="speech_to_ema", mapper="gmm"), workspace).voice
    assert list(voice.source.columns.streams) == ["mcep", "prosody", "encoder"]
    assert list(voice.target.columns.streams) == ["ema"]


def test_unparallel_sentences_under_like_names(encoded, small, copy, opened, workspace):
    files = sorted((copy / "synthetic_low").glob("*.wav"))
    for file in files:
        soundfile.write(file, soundfile.read(file)[0][::-1], 16000)
    corpus = opened(copy, ema="none", test=0)
    with pytest.raises(DataError, match="method=encoder"):
        train(corpus, small(), workspace)
    voice = train(corpus, encoded(), workspace)
    assert voice.notes[0].startswith("Only synthetic_high's recordings are used")
    assert len(voice.trained_on) == len(files)


def test_the_default_method_points_here_when_given_one_speaker(small, alone, workspace):
    with pytest.raises(SettingsError, match="method=encoder"):
        train(alone, small(), workspace)


def test_recordings_without_a_partner_train_too(encoded, copy, opened, workspace):
    for file in sorted((copy / "synthetic_low").glob("*.wav"))[6:]:
        file.unlink()
    voice = train(opened(copy, ema="none", test=0), encoded(), workspace)
    assert len(voice.trained_on) == 6
    assert len(voice.voice.mapper.sentence.unique()) == 14


@pytest.fixture(scope="session")
def anyones(encoded, alone, cache_folder):
    return train(alone, encoded(), Workspace("cpu", cache_folder / "cpu"))


def tune(mean, seconds=3.0):
    """A buzz whose pitch swings about `mean` Hz, and its log F0 in each frame."""
    pitch = np.log(mean) + 0.15 * np.sin(np.arange(int(16000 * seconds)) / 2000)
    return 0.3 * (np.cumsum(np.exp(pitch)) / 16000 % 1 - 0.5), pitch[::80]


@pytest.mark.parametrize("hertz", [80, 330])
def test_pitch_goes_to_the_targets_range_from_the_inputs_own(anyones, hertz):
    wave, melody = tune(hertz)
    f0 = anyones.convert(wave, rate=16000, force=True).f0
    pitch, target = np.log(f0[f0 > 0]), anyones.voice.target.pitch
    assert pitch.mean() == pytest.approx(target.mean, abs=0.08)
    assert np.corrcoef(pitch, melody[f0 > 0])[0, 1] > 0.8
    for options in {"pitch": "melody"}, {"strength": 0}:
        kept = anyones.convert(wave, rate=16000, force=True, **options).f0
        assert np.median(abs(np.log(kept[kept > 0]) - melody[kept > 0])) < 0.01


def test_silence_stays_silent_and_gain_passes_through(anyones, sentence):
    wave = np.pad(soundfile.read(sentence)[0], 16000)
    loud, quiet = (anyones.convert(gain * wave, rate=16000).audio.samples for gain in (0.3, 0.003))
    assert abs(loud[:14000]).max() < 0.001 * loud.std()
    assert quiet.std() / loud.std() == pytest.approx(0.01, rel=0.05)
    assert abs(anyones.convert(np.zeros(8000), rate=16000, force=True).audio.samples).max() < 1e-4


def test_a_training_sentence_may_not_copy_its_own_frames(anyones, alone):
    voice, pair = anyones.voice, alone.pairs[0]
    before = anyones.convert(pair.target.audio).mcep
    spoken = voice.mapper.spoken
    try:
        voice.mapper.spoken = spoken + 0.1 * (voice.mapper.sentence == 0)[:, None]
        after = anyones.convert(pair.target.audio).mcep  # whose last frames are a pause, not kept
        np.testing.assert_allclose(after[:-40], before[:-40], atol=1e-4)
        voice.mapper.spoken = spoken + 0.1 * (voice.mapper.sentence == 1)[:, None]
        assert not np.allclose(anyones.convert(pair.target.audio).mcep, before)
    finally:
        voice.mapper.spoken = spoken


def test_a_large_corpus_is_thinned_and_says_so(encoded, alone, workspace, monkeypatch):
    monkeypatch.setattr("vtorch.training.training_set._MOST_MINUTES", 0.2)
    voice = train(alone, encoded(), workspace)
    assert 3 < len(voice.trained_on) < len(alone.pairs) and "evenly spread" in voice.notes[-1]


def test_the_voice_beats_predicting_the_targets_mean(anyones, demo, cache_folder):
    test, workspace = (
        open_corpus(target=demo / "synthetic_high", test=3).split()[1],
        Workspace("cpu", cache_folder / "cpu"),
    )
    for pair in test.pairs:
        real = workspace.analysed([pair.target], anyones.voice.target.analyser)[0]["mcep"].numpy()
        made = anyones.convert(pair.target.audio, generation="mlpg").mcep
        errors = [
            np.linalg.norm((each - real)[:, 1:], axis=1).mean() for each in (made, real.mean(0))
        ]
        assert errors[0] < 0.8 * errors[1]


def test_the_score_includes_the_inputs_detail(anyones, held_out, cache_folder):
    def mcd(detail):
        voice = deepcopy(anyones.voice)
        voice.settings = voice.settings.changed({"encoder.detail": detail})
        return (
            replace(anyones, voice=voice)
            .score(held_out, Workspace("cpu", cache_folder / "cpu"))
            .mcd
        )

    assert abs(mcd(0) - mcd(1)) > 0.02


def test_a_feature_that_reads_no_speech_says_that_no_encoder_is_used(encoded, alone, demo, opened):
    notes = task_of(encoded(feature="ema")).check_corpus(opened(demo))
    assert notes == ["No encoder is used: feature=ema reads no speech."]
    assert task_of(encoded(task="ema_to_speech")).check_corpus(alone) == notes
    with pytest.raises(SettingsError, match=r"feature=ema needs .* use task=ema_to_speech"):
        train(alone, encoded(feature="ema"))


def test_a_stream_with_ema_in_its_name_is_kept(encoded, alone, sentence, workspace):
    @dataclass(frozen=True)
    class Loudness(Extractor):
        def __call__(self, waves):
            return {"kinematics": waves.windows(160).std(1, keepdim=True)}

    @register("kinematic")
    class Kinematic(Feature):
        extractor = classmethod(lambda cls, settings: Loudness())

        def columns(self):
            return ["size"]

        def forward(self, streams):
            return streams["kinematics"]

    assert train(alone, encoded(feature="kinematic"), workspace).convert(sentence).f0.any()
