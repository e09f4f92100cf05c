"""Input from another room, microphone or speaker. The rooms here share no code with training's."""

import re

import numpy as np
import pytest
import soundfile
import torch
from scipy import signal

from vtorch import Converter, Workspace, train
from vtorch.batch import Batch
from vtorch.errors import DataError, SettingsError
from vtorch.evaluate.distortion import distortion
from vtorch.room.enhancer import Enhancer
from vtorch.synthesize.learned import Learned


def in_room(samples, seconds, echo, noise_db):
    rng, times = np.random.default_rng(3), np.arange(round(seconds * 16000)) / 16000
    tail = rng.normal(size=len(times)) * 1000 ** (-times / seconds)
    wet = signal.fftconvolve(samples, np.r_[1, echo * tail / np.linalg.norm(tail)])
    noise = signal.lfilter([1], [1, -0.8], rng.normal(size=len(samples)))
    return wet[: len(samples)] + noise * wet.std() / noise.std() * 10 ** (noise_db / 20)


def chords():
    rng, times = np.random.default_rng(0), np.arange(8000) / 16000
    notes = 130 * 2 ** (rng.integers(0, 24, (6, 3, 1, 1)) / 12)
    harmonics = np.arange(1, 14)[:, None]
    played = (np.sin(2 * np.pi * notes * harmonics * times) / harmonics).sum((1, 2)).ravel()
    return 0.05 * played + rng.normal(0, 1e-3, len(played))


@pytest.fixture(scope="module")
def voices(demo, opened, small, cache_folder):
    """Without an enhancer, and with one."""
    corpus, workspace = opened(demo).split()[0], Workspace("cpu", cache_folder / "cpu")
    return [train(corpus, small(room={"steps": steps}), workspace) for steps in (0, 300)]


def test_the_enhancer_brings_a_room_nearer_to_the_clean_result(voices, sentence):
    clean, errors, pauses = soundfile.read(sentence)[0], [], []
    for voice in voices:
        wanted, made = (
            voice.convert(x, rate=16000) for x in (clean, in_room(clean, 0.3, 0.4, -18))
        )
        errors.append(np.linalg.norm((made.mcep - wanted.mcep)[:, 1:], axis=1).mean())
        pauses.append(made.audio.samples[:800].std() / made.audio.samples.std())
    assert errors[1] < 0.8 * errors[0]
    assert pauses[1] < 0.03  # the input's noise is at 0.125


def test_digital_silence_around_a_noisy_recording_does_not_hide_the_noise(voices, sentence):
    noisy = in_room(soundfile.read(sentence)[0], 0.3, 0.4, -18)
    plain, padded = (voices[1].convert(np.pad(noisy, n), rate=16000) for n in (0, 32000))
    change = (plain.mcep - padded.mcep[400:][: len(plain.f0)])[plain.f0 > 0, 1:]
    assert np.median(np.linalg.norm(change, axis=1)) < 0.1


def test_clean_sentences_are_neither_enhanced_nor_warned_of(voices, held_out, caplog):
    for pair in held_out.pairs:
        plain, made = (voice.convert(pair.source.audio) for voice in voices)
        assert np.array_equal(made.audio.samples, plain.audio.samples)
        assert made.doubt is None
    assert "method=encoder" not in caplog.text


@pytest.mark.parametrize(
    ("kind", "cause"), [("speaker", "another speaker"), ("music", "music"), ("hall", "echo")]
)
def test_what_is_beyond_the_model_is_converted_and_named(
    voices, held_out, wav, caplog, kind, cause
):
    own, other = (
        soundfile.read(r.audio)[0] for r in (held_out.pairs[0].source, held_out.pairs[0].target)
    )
    samples = {"speaker": other, "music": chords(), "hall": in_room(own, 1.5, 2.5, -3)}[kind]
    made = voices[1].convert(wav(samples, name="odd.wav"), force=True)
    assert len(made.audio.samples) == len(samples) and cause in made.doubt
    assert f"odd.wav: {made.doubt}" in caplog.text and "method=encoder" in caplog.text


def test_what_would_be_garbled_is_refused_unless_forced(voices, sentence, wav):
    own = soundfile.read(sentence)[0]
    hall = in_room(own, 1.0, 2.5, -40)
    with pytest.raises(DataError, match=r"hall.wav: .*echo.*method=encoder.*force=true"):
        voices[1].convert(wav(0.5 * hall / abs(hall).max(), name="hall.wav"))
    assert len(voices[1].convert(hall, rate=16000, force=True).audio.samples) == len(own)


def test_the_score_is_of_the_frames_that_conversion_vocodes(voices, copy, opened):
    test = opened(copy, ema="none").split()[1]
    for pair in test.pairs:
        samples = in_room(soundfile.read(pair.source.audio)[0], 0.3, 0.4, -18)
        soundfile.write(pair.source.audio, samples, 16000, "FLOAT")
    workspace = Workspace("cpu", copy / "cache")
    plain, enhanced = (voice.score(test, workspace) for voice in voices)
    assert enhanced.mcd < plain.mcd - 0.3

    pair = test.pairs[0]
    ours = voices[1].convert(pair.source.audio).mcep[:, 1:]
    theirs = workspace.analysed([pair.target], voices[1].voice.target.analyser)[0]["mcep"][:, 1:]
    steps, _ = distortion(Batch.of([torch.from_numpy(ours)]), Batch.of([theirs]))
    assert enhanced.sentences[0].mcd == pytest.approx(steps.values.mean().item(), abs=0.01)


def test_a_long_recording_says_where(voices, held_out):
    own, other = (
        soundfile.read(r.audio)[0] for r in (held_out.pairs[0].source, held_out.pairs[0].target)
    )
    samples = np.r_[np.resize(own, 31 * 16000), np.resize(other, 31 * 16000)]
    place = re.match(
        r"from (\d+) s, it doesn't sound like", voices[0].convert(samples, rate=16000).doubt
    )
    assert 15 <= int(place[1]) <= 46  # the start of a piece that is mostly the other speaker's


def test_runs_share_a_vocoder_and_an_enhancer(demo, opened, small, tmp_path, monkeypatch):
    def trained(cache, **changes):
        settings = small(room={"steps": 2}, net={"steps": 2}, **changes)
        converter = train(opened(demo, train=3).split()[0], settings, Workspace("cpu", cache))
        converter.save(tmp_path / "model.safetensors")
        return (tmp_path / "model.safetensors").read_bytes()

    alone = trained(tmp_path / "one", mapper="net")
    trained(tmp_path / "other", mapper="gmm")
    for part in Learned, Enhancer:
        monkeypatch.setattr(part, "fit", lambda *given: pytest.fail("It was trained again."))
    assert trained(tmp_path / "other", mapper="net") == alone
    assert isinstance(Converter.load(tmp_path, "cpu").voice.vocoder, Learned)


def test_a_model_without_a_learned_vocoder_gives_the_remedy(voice, sentence):
    with pytest.raises(SettingsError, match="Train again with synthesis=learned"):
        voice("paper").convert(sentence, synthesis="learned")
