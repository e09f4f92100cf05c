import numpy as np
import pytest
import torch
from scipy import signal

from vtorch.analysis.analyser import Analyser
from vtorch.analysis.grid import Grid
from vtorch.runtime import seeded
from vtorch.settings import LearnedSettings
from vtorch.synthesize.glottis import find_pulses
from vtorch.synthesize.learned import Learned


def vowel(rng, rate=16000, hertz=120, seconds=1.5):
    """Jittering pulses and noise through two resonances, and the places of the pulses."""
    periods = rate / hertz * (1 + 0.005 * rng.normal(size=round(seconds * hertz)))
    places = np.cumsum(periods).round().astype(int)
    source = 0.02 * rng.normal(size=places[-1] + 1)
    source[places] += (rate / hertz) ** 0.5
    for centre in 600, 1700:
        radius = np.exp(-np.pi * 150 / rate)
        poles = [1, -2 * radius * np.cos(2 * np.pi * centre / rate), radius**2]
        source = signal.lfilter([1, -0.5], poles, source)
    return 0.1 * source / source.std(), places


def misfit(made, samples, rate=16000):
    """The largest difference between their mean spectra, in dB."""
    hertz, powers = signal.welch(np.stack([made, samples]), rate, nperseg=rate // 125)
    return np.abs(10 * np.log10(powers[0] / powers[1]))[(hertz > 300) & (hertz < 3500)].max()


def copied(waves, steps, tilt=0):
    streams = Analyser(waves.grid).analyse(waves)
    streams["mcep"][:, 1] += tilt
    with seeded(0, streams.device), torch.no_grad():
        vocoder = Learned(LearnedSettings(16, steps)).to(streams.device)
        vocoder.learn(streams, waves)
        return [each.cpu().numpy() for each in waves.like(vocoder(streams, streams, waves)).split()]


@pytest.mark.parametrize("polarity", [1, -1])
@pytest.mark.parametrize("hertz", [95, 210])
def test_the_pulses_are_found_where_they_were_put(tape, rng, hertz, polarity):
    samples, places = vowel(rng, hertz=hertz)
    waves = tape(polarity * samples, grid=Grid("world", 16000))
    phase, _ = find_pulses(Analyser(waves.grid).analyse(waves), waves)
    found = waves.like(phase).split()[0].cpu().numpy()[places[5:-5]]
    assert abs(np.exp(2j * np.pi * found).mean()) > 0.99


@pytest.mark.parametrize("rate", [8000, 16000, 44100])
def test_a_copy_has_the_spectrum_and_the_level_of_the_recording(tape, rng, rate):
    samples, _ = vowel(rng, rate)
    [made] = copied(tape(samples, grid=Grid("world", rate)), steps=2)
    assert misfit(made, samples, rate) < 3


def test_it_learns_what_the_features_get_wrong(tape, rng):
    samples, _ = vowel(rng)
    waves = tape(samples, grid=Grid("world", 16000))
    untrained, trained = (misfit(copied(waves, steps, tilt=0.7)[0], samples) for steps in (1, 60))
    assert trained < untrained - 1.5


def test_chunks_leave_no_trace(tape, rng, shrink_chunks):
    waves = tape(vowel(rng)[0], vowel(rng, hertz=200)[0], grid=Grid("world", 16000))
    whole = copied(waves, steps=1)
    shrink_chunks(2**16)
    for found, expected in zip(copied(waves, steps=1), whole, strict=True):
        assert np.abs(found - expected).max() < 0.02 * np.abs(expected).max()
