"""`speed=`, `timing=target` and `timing=reference`, on the synthetic demo corpus."""

from dataclasses import replace

import numpy as np
import pytest
import soundfile
from scipy import signal

from vtorch import Converter, Workspace, open_corpus, train
from vtorch.conversion import inputs, pieces
from vtorch.corpus.demo import acoustics, gestures
from vtorch.corpus.demo.voices import VOICES
from vtorch.errors import DataError, SettingsError
from vtorch.files.labels import read_tiers


def envelope(samples):
    """dB every 5 ms, down to 30 under the mean."""
    power = signal.fftconvolve(samples**2, np.hanning(640), "same")[::80]
    return 10 * np.log10(np.maximum(power, 1e-3 * power.mean()))


def likeness(one, other):
    frames = min(len(one), len(other)) // 80
    return np.corrcoef(envelope(one)[:frames], envelope(other)[:frames])[0, 1]


def median_f0(conversion):
    return np.median(conversion.f0[conversion.f0 > 0])


@pytest.mark.parametrize("speed", [0.5, 1.3, 4])
def test_speed_changes_the_duration_and_not_the_pitch(voice, sentence, speed):
    converter = voice(feature="emamcep")
    usual, made = converter.convert(sentence), converter.convert(sentence, speed=speed)
    assert made.audio.seconds == pytest.approx(usual.audio.seconds / speed, abs=0.015)
    assert median_f0(made) == pytest.approx(median_f0(usual), rel=0.03)
    assert len(made.mcep) == len(made.times) == len(made.ema.times) == len(made.source_times)
    assert np.all(np.diff(made.source_times) >= 0)
    assert np.abs(made.source_times - speed * made.times).max() < 0.06
    tip = np.interp(made.source_times, usual.times, usual.ema.positions[:, 3, 1])
    np.testing.assert_allclose(made.ema.positions[:, 3, 1], tip, atol=1e-2)


def test_a_long_recording_is_retimed_in_pieces(voice, sentence, monkeypatch):
    samples = np.tile(soundfile.read(sentence)[0], 4)
    whole = voice("paper").convert(samples, rate=16000, speed=0.7)
    monkeypatch.setattr(pieces, "LONGEST_FRAMES", 700)
    cut = voice("paper").convert(samples, rate=16000, speed=0.7)
    assert cut.audio.seconds == pytest.approx(whole.audio.seconds, abs=0.03)
    assert likeness(cut.audio.samples, whole.audio.samples) > 0.9
    assert np.all(np.diff(cut.source_times) >= 0)


@pytest.fixture(scope="module")
def slow_target(tmp_path_factory, small):
    """A voice whose target is a much slower speaker, and its test set."""
    folder, rng = tmp_path_factory.mktemp("slow"), np.random.default_rng(0)
    low, high = VOICES["synthetic_low"], VOICES["synthetic_high"]
    for number in range(10):
        sentence = gestures.make_sentence(rng)
        for name, each in ("ann", low), ("bob", replace(high, tempo=1.4)):
            (folder / name).mkdir(exist_ok=True)
            samples = acoustics.speak(gestures.articulate(sentence, each, rng), each, rng)
            soundfile.write(folder / name / f"{name}_{number}.wav", samples, 16000)
    training, test = open_corpus(source=folder / "ann", target=folder / "bob").split(test=3)
    workspace = Workspace("cpu", folder / "cache")
    converter = train(training, small(mapper="gmm", synthesis="mixed"), workspace)
    return converter, test, converter.score(test, workspace)


def test_the_targets_pace_is_learned_and_its_gain_reported(slow_target):
    converter, test, score = slow_target
    assert score.duration_errors[1] < 0.4 * score.duration_errors[0]
    for pair in test.pairs:
        wanted = soundfile.info(pair.target.audio).duration
        kept, half, made = (
            converter.convert(pair.source.audio, timing="target", timing_strength=strength)
            for strength in (0, 0.5, 1)
        )
        assert kept.audio.seconds == pytest.approx(
            soundfile.info(pair.source.audio).duration, abs=0.005
        )
        assert abs(made.audio.seconds - wanted) < 0.4 * abs(kept.audio.seconds - wanted)
        assert half.audio.seconds == pytest.approx(
            (kept.audio.seconds + made.audio.seconds) / 2, abs=0.01
        )
        assert median_f0(made) == pytest.approx(median_f0(kept), rel=0.03)


def test_each_file_takes_the_timing_of_its_namesake(slow_target):
    converter, test, _ = slow_target
    options = {"timing": "reference", "reference": test.pairs[0].target.audio.parent}
    results = converter.convert_all([pair.source for pair in test.pairs], **options)
    for pair, (_, made) in zip(test.pairs, results, strict=True):
        wanted = soundfile.read(pair.target.audio)[0]
        assert made.audio.seconds == pytest.approx(len(wanted) / 16000, abs=0.006)
        assert likeness(made.audio.samples, wanted) > 0.95
    untouched = converter.convert(pair.source.audio, **options, strength=0, timing_strength=1)
    np.testing.assert_allclose(untouched.source_times, made.source_times, atol=0.011)


def test_a_wrong_missing_or_overlong_reference_is_refused(slow_target, wav, monkeypatch):
    converter, (first, second, _) = slow_target[0], slow_target[1].pairs
    with pytest.raises(DataError, match=f"{second.target.audio.name} doesn't sound like the same"):
        converter.convert(first.source.audio, timing="reference", reference=second.target.audio)
    word = soundfile.read(first.source.audio)[0][4000:14000]
    with pytest.raises(DataError, match="doesn't sound like the same"):
        converter.convert(word, rate=16000, timing="reference", reference=wav(np.zeros(30000)))
    other = wav(soundfile.read(first.source.audio)[0], name="unknown.wav")
    with pytest.raises(DataError, match=r"unknown\.wav: has no namesake"):
        converter.convert(other, timing="reference", reference=first.target.audio.parent)
    monkeypatch.setattr(inputs, "LONGEST_ALIGNED_SECONDS", 1)
    with pytest.raises(DataError, match="too long for timing=reference"):
        converter.convert(first.source.audio, timing="reference", reference=first.target.audio)


def test_a_reference_is_read_by_the_inputs_channel(slow_target, wav):
    converter, (first, second, _) = slow_target[0], slow_target[1].pairs
    sounds = [np.resize(soundfile.read(pair.target.audio)[0], 50000) for pair in (second, first)]
    options = {"timing": "reference", "reference": wav(np.stack(sounds, 1)), "force": True}
    samples = np.tile(soundfile.read(first.source.audio)[0], (2, 1)).T
    made = converter.convert(samples, rate=16000, channel=2, **options).audio.samples
    assert likeness(made, sounds[1]) > likeness(made, sounds[0]) + 0.2


def test_labels_follow_the_timing(slow_target, tmp_path):
    converter, test, _ = slow_target
    made = converter.convert(test.pairs[0].source.audio, speed=0.5)
    (labels := tmp_path / "a.lab").write_text("0.2 0.5 a\n0.5 1.0 ʃ\n", encoding="utf-8")
    made.save_labels(tmp_path / "a.TextGrid", labels)
    [(_, moved)] = read_tiers(tmp_path / "a.TextGrid")
    assert [each.phone for each in moved] == ["a", "ʃ"]
    np.testing.assert_allclose([each[:2] for each in moved], [(0.4, 1), (1, 2)], atol=0.06)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"timing": "reference"}, "go together"),
        ({"timing_strength": 0.5}, "does nothing with timing=source"),
        ({"speed": 2, "synthesis": "world"}, "keeps the timing"),
        ({"speed": 0}, "must be from"),
        ({"shift": {"tt_y": 1}}, "does nothing for this model"),
    ],
)
def test_options_that_cannot_work_are_refused(slow_target, sentence, options, message):
    with pytest.raises(SettingsError, match=message):
        slow_target[0].convert(sentence, **options)


@pytest.mark.parametrize(
    ("name", "cause"), [("3-encoder", "no parallel"), ("3-default", "earlier")]
)
def test_a_model_without_a_pace_points_to_speed(sentence, name, cause, request):
    converter = Converter.load(request.path.with_name("released") / f"{name}.safetensors")
    with pytest.raises(SettingsError, match=f"{cause}.* speed="):
        converter.convert(sentence, timing="target")
    assert converter.convert(sentence, speed=2, without_ema=True).audio.seconds < 2


def test_pitch_and_spectrum_change_apart(voice, sentence):
    source, full, pitch_only, spectrum_only = (
        voice().convert(sentence, spectrum_strength=spectrum, pitch_strength=pitch)
        for spectrum, pitch in ((0, 0), (1, 1), (0, 1), (1, 0))
    )
    for made, f0, spectrum in (pitch_only, full, source), (spectrum_only, source, full):
        np.testing.assert_array_equal(made.f0, f0.f0)
        np.testing.assert_array_equal(made.mcep, spectrum.mcep)
    np.testing.assert_array_equal(
        source.audio.samples, voice().convert(sentence, strength=0).audio.samples
    )
