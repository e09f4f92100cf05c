"""The oracle is SciPy's spectrogram, on sounds whose upper band follows from their lower one."""

import numpy as np
import pytest
import soundfile
import torch
from scipy import signal

from vtorch import Converter, Settings, Workspace, open_corpus, train
from vtorch.corpus.demo import write_demo_corpus
from vtorch.runtime import CPU, full_precision, seeded
from vtorch.synthesize import upper_band
from vtorch.synthesize.upper_band import UpperBand


def syllables(rng, rate, count):
    """Dull stretches and bright ones, at random levels."""
    parts = []
    for bright in rng.random(count) < 0.4:
        noise = rng.normal(size=rate // 8) * rng.uniform(0.01, 0.1)
        parts.append(signal.lfilter([1, -0.5] if bright else [0.1], [1, -0.9 * ~bright], noise))
    return np.concatenate(parts)


def band(samples, rate, low, high):
    """dB, every 1/8 s."""
    hertz, _, power = signal.spectrogram(samples, rate, "hann", rate // 8, 0)
    return 10 * np.log10(power[(hertz >= low) & (hertz < high)].sum(0))


@pytest.fixture
def trained(tensor, device, rng, monkeypatch):
    def make(rate):
        monkeypatch.setattr(upper_band, "_STEPS", 60)
        with seeded(0, CPU), full_precision():
            part = UpperBand(16000, rate).to(device)
            part.learn([tensor(syllables(rng, rate, 60))])
        return part.requires_grad_(False)

    return make


@pytest.mark.parametrize("rate", [44100, 48000])
def test_the_band_follows_the_original_and_the_rest_is_kept(trained, rng, rate):
    part, original = trained(rate), syllables(rng, rate, 24)
    narrow = signal.resample_poly(original, 16000, rate, window=("kaiser", 9))
    made = part(torch.tensor(narrow).float()).numpy()
    assert abs(len(made) - len(original)) <= 3
    for low, high, most_db in (100, 6000, 0.1), (8500, 12000, 2), (12000, 20000, 2):
        errors = band(made, rate, low, high) - band(original, rate, low, high)
        assert np.abs(errors).mean() < most_db


def test_gain_silence_and_blocks_make_no_difference(trained, rng, shrink_chunks):
    part, wave = trained(32000), torch.tensor(syllables(rng, 16000, 24)).float()
    whole = part(wave)
    torch.testing.assert_close(100 * part(wave / 100), whole, atol=2e-3, rtol=0)
    assert part(torch.zeros(4000)).abs().max() < 1e-5 and len(part(wave[:3])) == 6
    shrink_chunks(2**18)
    torch.testing.assert_close(part(wave), whole, atol=1e-4, rtol=0)


@pytest.mark.parametrize(("recorded", "expected"), [(16000, 16000), (44100, 44100), (96000, 48000)])
def test_a_voice_has_its_targets_rate(tmp_path, monkeypatch, device, rng, recorded, expected):
    monkeypatch.setattr(upper_band, "_STEPS", 5)
    write_demo_corpus(tmp_path, sentences=4)
    source, target = tmp_path / "synthetic_low", tmp_path / "synthetic_high"
    for path in target.glob("*.wav"):
        samples = signal.resample_poly(soundfile.read(path)[0], recorded, 16000)
        soundfile.write(path, samples + 1e-3 * rng.normal(size=len(samples)), recorded, "FLOAT")
    quick = {"mapper": "gmm", "gmm.M": 2, "learned.steps": 2, "room.steps": 0}
    corpus = open_corpus(source=source, target=target)
    train(corpus, Settings.create(**quick), Workspace(device)).save(tmp_path / "m.safetensors")
    voice, sentence = Converter.load(tmp_path / "m.safetensors", device), min(source.glob("*.wav"))
    made = voice.convert(sentence)
    assert made.audio.rate == expected
    assert made.audio.seconds == pytest.approx(soundfile.info(sentence).duration, abs=1e-4)
    assert voice.convert(sentence, synthesis="mixed").audio.rate == 16000

    made.save(tmp_path / "narrow.wav", out_rate=16000)
    voice.voice.upper_band = None
    without = voice.convert(sentence).audio.samples
    difference = soundfile.read(tmp_path / "narrow.wav")[0] - without
    assert difference.std() < 0.01 * without.std()


def test_an_encoders_voice_gives_the_band_its_share_of_the_power(
    tmp_path, monkeypatch, tiny_encoder, device, rng
):
    monkeypatch.setattr(upper_band, "_STEPS", 5)
    write_demo_corpus(tmp_path, sentences=6)
    paths = sorted((target := tmp_path / "synthetic_high").glob("*.wav"))
    for path in paths:
        samples = signal.resample_poly(soundfile.read(path)[0], 3, 1)
        soundfile.write(path, samples + 1e-3 * rng.normal(size=len(samples)), 48000, "FLOAT")
    quick = {"encoder.name": str(tiny_encoder()), "encoder.copies": 0}
    settings = Settings.create("encoder", **quick, **{"neighbours.steps": 5, "learned.steps": 2})
    voice = train(open_corpus(target=target), settings, Workspace(device))

    def share(waves):
        hertz, power = signal.welch(np.concatenate(waves), 48000)
        return 10 * np.log10(power[(hertz > 9000) & (hertz < 20000)].sum() / power.sum())

    made = [voice.convert(path).audio.samples for path in paths]
    assert share(made) == pytest.approx(share([soundfile.read(p)[0] for p in paths]), abs=0.5)
