"""Neither speech nor movement is made from sound that holds no speech."""

import numpy as np
import pytest
import soundfile
from scipy import signal

from vtorch import Workspace, open_corpus, train
from vtorch.errors import DataError

TIMES = np.arange(48000) / 16000
SOUNDS = {
    "silence": 0 * TIMES,
    "tone": 0.2 * np.sin(2 * np.pi * 440 * TIMES),
    "noise": signal.lfilter([0.02], [1, -0.9], np.random.default_rng(0).normal(size=48000)),
}


@pytest.fixture(scope="module")
def corpus(demo):
    return open_corpus(target=demo / "synthetic_low", test=0)


@pytest.fixture(scope="module")
def models(corpus, demo, opened, small, tiny_encoder, cache_folder):
    workspace, pairs = Workspace("cpu", cache_folder / "cpu"), opened(demo).split()[0]
    encoder = {"name": tiny_encoder(), "layers": [1, 2], "copies": 0}
    return {
        "paper": train(pairs, small("paper"), workspace),
        "encoder": train(corpus, small("encoder", encoder=encoder, synthesis="mixed"), workspace),
        "ema": train(corpus, small(task="speech_to_ema", **{"conv.members": 1}), workspace),
    }


@pytest.fixture
def speech(sentence):
    return soundfile.read(sentence)[0]


@pytest.mark.parametrize("model", ["paper", "encoder", "ema"])
def test_files_without_speech_are_refused_and_the_others_go_on(models, wav, speech, model):
    paths = [wav(sound, name=f"{name}.wav") for name, sound in (SOUNDS | {"said": speech}).items()]
    results = {each.name: made for each, made in models[model].convert_all(paths[0].parent)}
    assert not isinstance(results.pop("said"), DataError)
    for name, error in results.items():
        assert f"{name}.wav holds no speech" in str(error) and "force=true" in str(error)
    assert len(models[model].convert(paths[1], force=True).audio.samples) == len(TIMES)


@pytest.mark.parametrize("model", ["paper", "encoder"])
@pytest.mark.parametrize("sound", ["tone", "noise"])
def test_such_a_stretch_within_speech_is_muted_and_named(models, speech, caplog, model, sound):
    made = models[model].convert(np.r_[speech, SOUNDS[sound], SOUNDS[sound], speech], rate=16000)
    before, inside = np.split(made.audio.samples, [len(speech), len(speech) + 96000])[:2]
    assert inside[24000:-24000].std() < 0.001 * before.std()
    assert before.std() > 0.3 * speech.std() and "holds no speech from" in caplog.text


@pytest.mark.parametrize("sound", SOUNDS)
def test_such_a_stretch_gives_a_still_track_with_wide_deviations(models, speech, sound):
    made = models["ema"].convert(np.r_[speech, SOUNDS[sound], SOUNDS[sound]], rate=16000)
    spoken, inside = slice(len(speech) // 80), slice(len(speech) // 80 + 300, None)
    assert np.ptp(made.ema.positions[inside], axis=0).max() < 0.01
    assert np.ptp(made.ema.positions[spoken], axis=0).max() > 3
    assert made.ema_sd[inside].mean() > 1.2 * made.ema_sd[spoken].mean()


def test_deviations_grow_for_a_speaker_unlike_the_training_one(models, held_out):
    pair = held_out.pairs[0]
    own, other = (models["ema"].convert(each.audio).ema_sd for each in (pair.source, pair.target))
    assert other.mean() > 1.2 * own.mean()


def test_whisper_and_breath_keep_their_character_under_an_encoder(models, speech, rng):
    breath = signal.lfilter([1], [1, -0.5], rng.normal(size=8000)) * signal.windows.tukey(8000)
    breath *= 0.15 * speech.std() / breath.std()
    pause = rng.normal(0, 1e-3 * speech.std(), 6000)
    made = models["encoder"].convert(np.r_[speech, pause, breath, pause, speech], rate=16000)
    start = len(speech) + len(pause)
    assert abs(20 * np.log10(made.audio.samples[start:][:8000].std() / breath.std())) < 5
    assert not made.f0[start // 80 :][:100].any()


def test_under_eight_seconds_make_no_voice(corpus, small, tiny_encoder, workspace):
    settings = small("encoder", encoder={"name": tiny_encoder(), "layers": [1]})
    with pytest.raises(DataError, match=r"synthetic_low: has \d\.\d s .* needs 8 s"):
        train(corpus.with_pairs(corpus.pairs[:2]), settings, workspace)
