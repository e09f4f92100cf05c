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


def vowel(rng, rate=16000, hertz=120, breath=0.02, seconds=1.5):
    """Jittering pulses and noise through two resonances, and the places of the pulses."""
    periods = rate / hertz * (1 + 0.005 * rng.normal(size=round(seconds * hertz)))
    places = np.cumsum(periods).round().astype(int)
    source = breath * rng.normal(size=places[-1] + 1)
    source[places] += (rate / hertz) ** 0.5
    for centre in 600, 1700:
        radius = np.exp(-np.pi * 150 / rate)
        poles = [1, -2 * radius * np.cos(2 * np.pi * centre / rate), radius**2]
        source = signal.lfilter([1, -0.5], poles, source)
    return 0.1 * source / source.std(), places


def repetition(samples, rate, hertz=120):
    """How like itself the band from 2 to 3.5 kHz is, a period later."""
    band = signal.sosfiltfilt(
        signal.butter(4, [2000, 3500], "band", fs=rate, output="sos"), samples
    )
    lags = range(round(0.95 * rate / hertz), round(1.05 * rate / hertz))
    return max(np.corrcoef(band[lag:], band[:-lag])[0, 1] for lag in lags)


def copied(waves, steps):
    streams = Analyser(waves.grid).analyse(waves)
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
    (hertz, ours), (_, theirs) = (
        signal.welch(x, rate, nperseg=rate // 125) for x in (made, samples)
    )
    assert np.abs(10 * np.log10(ours / theirs))[(hertz > 300) & (hertz < 3500)].max() < 3


def test_it_learns_how_breathy_the_voice_is(tape, rng):
    clear, breathy = (vowel(rng, breath=breath)[0] for breath in (0.02, 0.55))
    grid = Grid("world", 16000)
    made = [repetition(copied(tape(each, grid=grid), 40)[0], 16000) for each in (clear, breathy)]
    untrained = repetition(copied(tape(breathy, grid=grid), 1)[0], 16000)
    assert made[1] < min(made[0], untrained) - 0.08


def test_chunks_leave_no_trace(tape, rng, shrink_chunks):
    waves = tape(vowel(rng)[0], vowel(rng, hertz=200)[0], grid=Grid("world", 16000))
    whole = copied(waves, steps=1)
    shrink_chunks(2**16)
    for found, expected in zip(copied(waves, steps=1), whole, strict=True):
        assert np.abs(found - expected).max() < 0.02 * np.abs(expected).max()
