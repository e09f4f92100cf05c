"""A continuum between made vowels, whose formants are read off with SPTK."""

import numpy as np
import pysptk
import pytest
from scipy import signal

from vtorch.batch import Batch
from vtorch.rendering.morphing import morphed

HERTZ = np.linspace(0, 8000, 1025)
MAN, WOMAN = np.array([520, 1450, 2500, 3500]), np.array([660, 1780, 2900, 4000])


def vowel(formants):
    """(20, 34) c1 upwards."""
    poles = np.exp((-np.pi * 110 + 2j * np.pi * np.r_[formants, 5200, 6800]) / 16000)
    response = signal.freqz(1, np.poly(np.r_[poles, poles.conj()]), HERTZ, fs=16000)[1]
    return np.tile(pysptk.sp2mc(np.abs(response) ** 2, 34, 0.42)[1:], (20, 1))


def peaks(mcep):
    decibels = 10 * np.log10(pysptk.mc2sp(np.r_[0, mcep[10]], 0.42, 2048))
    places, found = signal.find_peaks(decibels, prominence=2)
    return HERTZ[places[:2]], found["prominences"][:2]


@pytest.mark.parametrize("strength", [0.25, 0.5, 0.75])
def test_formants_move_and_stay_as_sharp(tensor, strength):
    ends = vowel(MAN), vowel(WOMAN)
    made = morphed(Batch.of([tensor(ends[0])]), tensor(ends[1]), strength).cpu().double().numpy()
    (low, low_peaks), (high, high_peaks), (hertz, sharpness) = map(peaks, (*ends, made))
    np.testing.assert_allclose((hertz - low) / (high - low), strength, atol=0.15)
    assert np.all(sharpness > 0.8 * np.minimum(low_peaks, high_peaks))


def test_the_ends_are_reached_smoothly(tensor):
    source, target = tensor(vowel(MAN)), tensor(vowel(WOMAN))
    for strength, end in (0, source), (1, target):
        assert morphed(Batch.of([source]), target, strength).equal(end)
        assert (morphed(Batch.of([source]), target, abs(strength - 1e-3)) - end).abs().max() < 0.01
