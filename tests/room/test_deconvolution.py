import numpy as np
import pytest
from scipy import signal

from vtorch.room.deconvolution import deconvolved


def syllables(rng, seconds, rate):
    """Bursts of noise through random resonances, with pauses between them."""
    parts = []
    while sum(map(len, parts)) < seconds * rate:
        length, pole = int(rng.uniform(0.05, 0.2) * rate), 0.9 * np.exp(1j * rng.uniform(0.2, 2.5))
        burst = signal.lfilter([1], np.poly([pole, pole.conjugate()]), rng.normal(size=length))
        parts += [burst * np.hanning(length), np.zeros(int(rng.uniform(0, 0.15) * rate))]
    return 0.02 * np.concatenate(parts)[: int(seconds * rate)]


def reverberant(rng, wave, rate, echo=0.7):
    times = np.arange(rate // 2) / rate
    tail = rng.normal(size=len(times)) * 1000 ** (-times / 0.5) * (times > 0.015)
    return signal.fftconvolve(wave, (times == 0) + echo * tail / np.linalg.norm(tail))[: len(wave)]


def envelope_error(wave, clean):
    """In dB. A minimum-phase filter leaves the room's all-pass part, so the waveforms differ."""
    powers = [signal.spectrogram(x / x.std(), nperseg=512)[2].sum(0) for x in (wave, clean)]
    return np.abs(np.diff(10 * np.log10(np.add(powers, 1e-2)), axis=0)).mean()


@pytest.mark.parametrize("rate", [8000, 16000])
def test_reverberation_is_removed_at_the_same_power(tensor, rng, rate):
    clean = syllables(rng, 4, rate)
    wet = reverberant(rng, clean, rate)
    dry = deconvolved(tensor(wet), rate).cpu().numpy()
    assert envelope_error(dry, clean) < 0.65 * envelope_error(wet, clean)
    assert dry.std() == pytest.approx(wet.std(), rel=0.01)


@pytest.mark.parametrize("seconds", [0.1, 0.7, 4])
def test_noise_alone_is_not_taken_for_a_room(tensor, rng, seconds):
    clean = syllables(rng, seconds, 16000)
    noisy = clean + 0.2 * clean.std() * rng.normal(size=len(clean))
    assert (deconvolved(tensor(noisy), 16000).cpu().numpy() - noisy).std() < 0.1 * noisy.std()


@pytest.mark.parametrize("level", [0, 0.1])
def test_a_held_vowel_and_silence_are_left_alone(tensor, rng, level):
    vowel = signal.sawtooth(2 * np.pi * 120 * np.arange(32000) / 16000)
    wave = tensor(level * (reverberant(rng, vowel, 16000) + 0.03 * rng.normal(size=32000)))
    assert deconvolved(wave, 16000).equal(wave)
