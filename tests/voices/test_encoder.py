"""Voices that hear their input through a tiny random encoder."""

import shutil

import numpy as np
import pytest

from vtorch import Converter, open_corpus, train


@pytest.fixture(scope="session")
def heard(small, tiny_encoder):
    def settings(family="whisper", **changes):
        tiny = {"encoder.name": tiny_encoder(family), "encoder.layers": [1, 2], "encoder.copies": 0}
        tiny |= {"neighbours.units": 16, "neighbours.steps": 20, "synthesis": "mixed"}
        return small("encoder", **tiny | changes)

    return settings


@pytest.fixture(scope="session")
def alone(demo):
    return open_corpus(target=demo / "synthetic_high", test=3).split()[0]


@pytest.mark.parametrize("family", ["whisper", "hubert"])
def test_the_target_alone_gives_a_voice_whose_file_is_whole(
    heard, tiny_encoder, alone, held_out, sentence, workspace, tmp_path, family
):
    folder = shutil.copytree(tiny_encoder(family), tmp_path / "encoder")
    settings = heard(**{"encoder.name": str(folder), "encoder.copies": 2})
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
    heard, demo, opened, held_out, sentence, workspace, mapper
):
    voice = train(opened(demo).split()[0], heard(mapper=mapper, feature="emamcep"), workspace)
    assert list(voice.voice.source.columns.streams) == ["encoder", "ema"]
    score = voice.score(held_out, workspace, "mlpg")
    assert score.mcd < 0.9 * score.mcd_unconverted
    if mapper != "tree":
        without = voice.convert(sentence, without_ema=True).mcep
        assert not np.allclose(without, voice.convert(sentence).mcep)


def test_a_target_alone_with_ema_predicts_it_and_reads_none(heard, alone, sentence, workspace):
    voice = train(alone, heard(feature="emamcep"), workspace)
    assert list(voice.voice.source.columns.streams) == ["encoder"]
    assert voice.convert(sentence).ema is not None


def test_the_encoder_serves_speech_to_ema(heard, alone, workspace):
    voice = train(alone, heard(task="speech_to_ema", mapper="gmm"), workspace).voice
    assert list(voice.source.columns.streams) == ["mcep", "prosody", "encoder"]
    assert list(voice.target.columns.streams) == ["ema"]
