"""The same speech, as people save it, trains and converts as the clean files do."""

import numpy as np
import pytest
import soundfile
from scipy import signal

from vtorch import Settings, open_corpus, train
from vtorch.errors import DataError


def resampled(wave, rate):
    """By a filter that dips just under 8 kHz, as resamplers do."""
    up, down = rate // np.gcd(rate, 16000), 16000 // np.gcd(rate, 16000)
    taps = signal.firwin(200 * up + 1, 0.96 / up, window=("kaiser", 12))
    return signal.resample_poly(wave, up, down, window=taps)


def telephone(wave):
    return signal.resample_poly(
        signal.resample_poly(wave, 1, 2, window=("kaiser", 9)), 2, 1, window=("kaiser", 9)
    )


# Samples, rate, subtype and suffix.
FORMS = {
    "44.1 kHz stereo": lambda x: (
        resampled(x, 44100)[:, None] * [0.9, 0.6],
        44100,
        "PCM_24",
        ".WAV",
    ),
    "48 kHz": lambda x: (resampled(x, 48000), 48000, "FLOAT", ".wav"),
    "quiet": lambda x: (x * 10**-1.5, 16000, "PCM_24", ".flac"),
    "offset": lambda x: (x + 0.2, 16000, "FLOAT", ".wav"),
    "digital silence": lambda x: (np.pad(x, 32000), 16000, "PCM_16", ".wav"),
}


def save_as(form, source, folder):
    samples, rate, subtype, suffix = FORMS[form](soundfile.read(source)[0])
    folder.mkdir(exist_ok=True)
    soundfile.write(path := folder / (source.stem + suffix), samples, rate, subtype)
    return path


@pytest.mark.parametrize("form", FORMS)
def test_conversion(voice, sentence, tmp_path, form):
    clean, found = voice().convert(sentence), voice().convert(save_as(form, sentence, tmp_path))
    speech = clean.f0 > 0
    frames = found.mcep[400 * (form == "digital silence") :][: len(speech)]
    decibels = 10 / np.log(10) * np.sqrt(2 * ((frames - clean.mcep)[speech, 1:] ** 2).sum(1))
    assert decibels.mean() < 0.15


@pytest.mark.parametrize("form", FORMS)
def test_training_on_real_speech(real_data, workspace, tmp_path, form):
    def mcd(folder):
        training, test = open_corpus(source=folder / "bdl", target=folder / "slt").split(test=5)
        settings = Settings.create(mapper="gmm", gmm={"M": 4}, synthesis="mixed", room={"steps": 0})
        return train(training, settings, workspace).score(test, workspace).mcd

    for speaker in "bdl", "slt":
        (clean := tmp_path / "clean" / speaker).mkdir(parents=True)
        for path in sorted((real_data / "data/arctic/train" / speaker).iterdir())[:15]:
            (clean / path.name).symlink_to(path)
            save_as(form, path, tmp_path / speaker)
    assert mcd(tmp_path) == pytest.approx(mcd(tmp_path / "clean"), abs=0.15)


def test_the_speech_is_taken_from_the_chosen_channel(voice, sentence, wav):
    speech, _ = soundfile.read(sentence)
    both = wav(np.c_[0.5 * np.sin(np.arange(len(speech)) / 20), speech])
    assert np.allclose(voice().convert(both, channel=2).mcep, voice().convert(sentence).mcep)


@pytest.mark.parametrize("rate", [8000, 16000])
def test_a_wideband_model_refuses_telephone_speech(voice, sentence, wav, rate):
    path = wav(telephone(soundfile.read(sentence)[0])[:: 16000 // rate], rate)
    with pytest.raises(DataError, match=r"made.wav: holds nothing above [45]\.\d kHz.*with rate="):
        voice().convert(path)


@pytest.mark.parametrize("rate", [8000, 16000])
def test_a_telephone_model_takes_both_kinds(copy, opened, small, workspace, sentence, rate):
    for path in copy.glob("*/*.wav"):
        soundfile.write(path, telephone(soundfile.read(path)[0])[::2], 8000)
    training, test = opened(copy).split()
    converter = train(training, small(rate=rate, mapper="gmm"), workspace)
    score = converter.score(test, workspace)
    assert score.mcd < score.mcd_unconverted - 1
    narrow, wide = converter.convert(test.pairs[0].source.audio), converter.convert(sentence)
    assert np.abs(narrow.mcep - wide.mcep)[narrow.f0 > 0, 1:].mean() < 0.03


@pytest.mark.parametrize(
    ("method", "rate"), [("default", 22050), ("default", 48000), ("paper", 44100)]
)
def test_a_model_at_a_high_rate_keeps_its_bandwidth(copy, opened, small, workspace, method, rate):
    def top_share(wave):
        hertz, power = signal.welch(wave, rate)
        return power[hertz > 0.35 * rate].sum() / power.sum()

    for path in copy.glob("*/*.wav"):  # rectifying adds sound all the way up
        wave = resampled(soundfile.read(path)[0], rate)
        soundfile.write(path, wave + 0.3 * np.abs(wave), rate, "FLOAT")
    training, test = opened(copy, train=6).split()
    made = train(training, small(method, rate=rate, mapper="gmm"), workspace).convert(
        test.pairs[0].source.audio
    )
    assert made.audio.rate == rate
    assert len(made.audio.samples) == soundfile.info(test.pairs[0].source.audio).frames
    target, _ = soundfile.read(test.pairs[0].target.audio)
    assert abs(10 * np.log10(top_share(made.audio.samples) / top_share(target))) < 6
