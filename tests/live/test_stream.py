import numpy as np
import pytest
import pyworld
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import resample_poly

from vtorch import Converter, VtorchError
from vtorch.files.ema import EmaLayout, read_ema


def through(stream, wave, cuts=()):
    blocks = np.split(wave, cuts) if len(cuts) else [wave]
    outputs = [stream(block) for block in blocks]
    assert stream.columns or list(map(len, outputs)) == list(map(len, blocks))
    return np.concatenate(outputs)


def rms(wave):
    return np.sqrt(np.mean(np.square(wave)))


def median_f0(wave):
    f0, _ = pyworld.dio(wave.astype(float), 16000)
    return np.median(f0[f0 > 0])


@pytest.mark.parametrize(
    ("delay_ms", "rate"), [(None, 16000), (None, 44100), (20, 48000), (80, 48000)]
)
def test_an_onset_comes_out_after_the_delay(model, speech, delay_ms, rate):
    voice = Converter.load(model(delay_ms), "cpu")
    loudest = np.convolve(speech**2, np.ones(1600), "valid").argmax()
    vowel = resample_poly(speech[loudest : loudest + 1600], rate, 16000)
    for silence in 0.2, 0.203, 0.207:  # wherever it falls in a block
        stream, onset = voice.stream(rate), round(silence * rate)
        assert stream.delay == (delay_ms or 30) * rate // 1000
        wave = np.r_[np.zeros(onset), vowel, np.zeros(rate // 5)]
        sounds = wave, stream(wave)
        starts = [np.argmax(abs(each) > abs(each).max() / 2) for each in sounds]
        assert abs(starts[1] - starts[0] - stream.delay) <= 0.005 * rate


@pytest.mark.parametrize("rate", [16000, 44100])
def test_a_files_conversion_is_the_streams_less_its_delay(voice, speech, rate):
    wave, stream = resample_poly(speech, rate, 16000), voice.stream(rate, pitch_shift=2)
    heard = through(stream, np.r_[wave, np.zeros(stream.delay)], range(441, len(wave), 441))
    conversion = voice.convert(wave, rate=rate, live=True, pitch_shift=2)
    assert conversion.audio.rate == rate and rms(heard) > 0.01
    np.testing.assert_allclose(conversion.audio.samples, heard[stream.delay :], atol=2e-3)
    assert conversion.mcep.shape == (len(conversion.times), 35)
    assert conversion.times[-1] == pytest.approx(len(wave) / rate, abs=0.015)


@given(st.sampled_from([16000, 44100]), st.lists(st.integers(0, 900), max_size=30))
def test_block_sizes_change_nothing(voice, speech, rate, sizes):
    wave = speech[4000:16000]
    found = through(voice.stream(rate), wave, np.cumsum(sizes))
    np.testing.assert_allclose(found, voice.stream(rate)(wave), atol=5e-4)


def test_streams_share_a_model_without_meeting(voice, speech):
    first, second = voice.stream(16000), voice.stream(16000)
    blocks = np.split(speech[:16000], 20)
    found = [(first(block), second(block[::-1]))[0] for block in blocks]
    alone = through(voice.stream(16000), speech[:16000], range(800, 16000, 800))
    np.testing.assert_array_equal(np.concatenate(found), alone)


def test_the_pitch_is_the_voices_and_can_shift_between_blocks(voice, speech):
    stream = voice.stream(16000)
    plain = median_f0(stream(speech))
    stream.pitch_shift = -5
    assert 12 * np.log2(median_f0(stream(speech)) / plain) == pytest.approx(-5, abs=0.4)
    taught = median_f0(voice.convert(speech, rate=16000).audio.samples)
    assert plain == pytest.approx(taught, rel=0.06) and plain > 1.3 * median_f0(speech)
    with pytest.raises(VtorchError, match="from -24 to 24"):
        stream.pitch_shift = np.nan


def test_a_pause_stays_quiet(voice, speech, rng):
    hum = rng.normal(0, rms(speech) / 30, 48000)
    heard = voice.stream(16000)(np.r_[speech, hum, 0 * hum])
    assert rms(heard[-80000:-48000]) < rms(hum)
    assert abs(heard[-32000:]).max() < 2**-16


@settings(max_examples=15)
@given(st.lists(st.floats(), min_size=1, max_size=40), st.integers(1, 200))
def test_no_input_is_too_loud_or_spoils_what_follows(voice, speech, values, repeats):
    bad = np.resize(np.repeat(values, repeats), 3200)
    spoiled, clean = (voice.stream(16000)(np.r_[first, speech]) for first in (bad, np.zeros(3200)))
    assert abs(spoiled).max() <= 1
    # The glottal phase differs from then on, so the two are compared by their loudness.
    ours, theirs = (each[12000:28000].reshape(10, -1).std(1) for each in (spoiled, clean))
    np.testing.assert_allclose(ours, theirs, rtol=0.15)


@pytest.mark.parametrize("block", [np.zeros((80, 2)), np.zeros(80, np.int16), 0.5])
def test_a_block_of_another_kind_is_refused(voice, block):
    with pytest.raises(VtorchError, match="one channel of floats"):
        voice.stream(16000)(block)


def test_what_cannot_be_streamed_is_refused(voice, teacher, speech):
    with pytest.raises(VtorchError, match="init=RUN live=true"):
        Converter.load(teacher, "cpu").stream(16000)
    with pytest.raises(VtorchError, match="from 16000 to"):
        voice.stream(8000)
    with pytest.raises(VtorchError, match=r"speed=2\.0 can't be done live"):
        voice.convert(speech, rate=16000, live=True, speed=2)


def test_a_file_is_checked_as_for_any_conversion(voice, speech, rng):
    times = np.arange(16000) / 16000
    tail = rng.normal(size=16000) * 1000**-times
    hall = np.convolve(speech, np.r_[1, 3 * tail / np.linalg.norm(tail)])[: len(speech)]
    for wave, cause in (0.1 * np.sin(2000 * times), "no speech"), (0.1 * hall, "echo"):
        with pytest.raises(VtorchError, match=f"{cause}.*force=true"):
            voice.convert(wave, rate=16000, live=True)
        assert len(voice.convert(wave, rate=16000, live=True, force=True).audio.samples) == len(
            wave
        )


def test_positions_follow_the_sensors_and_are_never_older_than_the_delay(ema_model, device):
    model, recording = ema_model
    voice = Converter.load(model, device)
    conversion = voice.convert(recording.audio, live=True)
    wave, stream = conversion.audio.samples, voice.stream(16000)
    assert stream.delay == 1280 and stream.columns == ["time", *conversion.tracks]
    rows = np.zeros((0, len(stream.columns)))
    for end in range(16, len(wave), 16):
        rows = np.concatenate([rows, stream(wave[end - 16 : end])])
        assert end <= stream.delay or rows[-1, 0] >= (end - stream.delay) / 16000
    np.testing.assert_allclose(rows[:, 0], 0.005 * np.arange(len(rows)), atol=1e-9)
    positions = conversion.ema.positions[: len(rows)].reshape(len(rows), -1)
    np.testing.assert_allclose(rows[:, 1:], positions, atol=1e-3)

    truth = read_ema(recording.ema, EmaLayout.named("auto"))
    columns = truth.positions.reshape(len(truth.times), -1).T
    measured = np.stack([np.interp(rows[:, 0], truth.times, each) for each in columns], 1)
    assert rms(positions - measured) < 0.8 * rms(measured - measured.mean(0))
