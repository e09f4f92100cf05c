"""The pieces of a stream, each against an oracle."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from vtorch.analysis.grid import Grid
from vtorch.batch import Batch
from vtorch.live.front_end import FrontEnd
from vtorch.live.resampling import Resampler
from vtorch.live.synthesis import Sounds, Synthesiser
from vtorch.model.network import Network
from vtorch.settings import LearnedSettings
from vtorch.synthesize.learned import Learned

RATES = st.sampled_from([16000, 22050, 44100, 48000, 96000])
CUTS = st.lists(st.integers(0, 2000), max_size=8).map(sorted)


@given(RATES, RATES, CUTS, st.floats(100, 6000))
def test_a_resampled_sine_is_the_same_sine_a_millisecond_later(rate, new_rate, cuts, hertz):
    resampler = Resampler(rate, new_rate, 0.001)
    wave = np.sin(2 * np.pi * hertz * np.arange(2000) / rate).astype(np.float32)
    found = np.concatenate([resampler(block) for block in np.split(wave, cuts)])
    times = np.arange(-(-2000 * new_rate // rate)) / new_rate
    expected = np.sin(2 * np.pi * hertz * (times - 0.001))
    np.testing.assert_allclose(found[times > 0.002], expected[times > 0.002], atol=3e-3)


def test_downsampling_removes_what_would_alias():
    wave = np.sin(2 * np.pi * 10_000 * np.arange(4800) / 48000).astype(np.float32)
    assert abs(Resampler(48000, 16000, 0.001)(wave)[40:]).max() < 3e-3


@given(st.lists(st.integers(1, 9), min_size=1, max_size=8))
def test_a_causal_network_gives_the_same_in_blocks(device, sizes):
    torch.manual_seed(0)
    net = Network(3, 2, 8, (1, 2, 0, 4), lookahead=0)
    torch.nn.init.normal_(net.output.weight)
    net, rows, past = net.to(device), torch.randn(sum(sizes), 3).to(device), []
    blocks = [net(Batch.of([block]), past=past) for block in rows.split(sizes)]
    torch.testing.assert_close(torch.cat(blocks), net(Batch.of([rows])))


@pytest.mark.parametrize("rate", [16000, 44100])
def test_the_correlations_of_a_sine_are_cosines_of_the_lag(device, tensor, rate):
    front_end = FrontEnd(Grid("world", rate)).to(device)
    wave = tensor(np.sin(2 * np.pi * 250 * np.arange(front_end.span) / rate)[None])
    lags = np.arange(72, 0, -1) / 4000
    found = front_end(wave)[0, -72:].cpu()
    np.testing.assert_allclose(found, np.cos(2 * np.pi * 250 * lags), atol=0.02)


def test_gain_changes_only_the_first_feature(device, tensor, rng):
    front_end = FrontEnd(Grid("world", 16000)).to(device)
    windows = tensor(rng.normal(size=(4, front_end.span)))
    change = (front_end(windows) - front_end(windows / 100)).cpu()
    np.testing.assert_allclose(change[:, 0], np.log(100**2), atol=1e-3)
    np.testing.assert_allclose(change[:, 1:], 0, atol=1e-3)


def test_a_steady_vowel_has_its_harmonics_at_the_filters_gain(device, tensor):
    grid, vocoder = Grid("world", 16000), Learned(LearnedSettings(8, 1))
    vocoder.mean = torch.zeros(1)
    vocoder.pulse_phase = torch.zeros(grid.fft_size // 2 + 1)
    synthesiser = Synthesiser(vocoder.to(device), grid, 0)
    mcep = np.zeros((110, 35))
    mcep[:, :3] = -2, 0.8, -0.4
    frames = Sounds(*map(tensor, (mcep, [200.0] * 110, [True] * 110, np.zeros((110, 128)))))
    wave = torch.cat([synthesiser(frames), synthesiser(frames)]).detach().cpu().numpy()[-16000:]
    harmonics = np.arange(200, 4000, 200)
    delay = np.exp(-2j * np.pi * harmonics / 16000)
    warped = (delay - grid.alpha) / (1 - grid.alpha * delay)
    gains = abs(np.exp(-2 + 0.8 * warped - 0.4 * warped**2))
    # A pulse train of unit power shares it among its 40 harmonics.
    amplitudes = abs(np.fft.rfft(wave))[harmonics] / 8000
    np.testing.assert_allclose(amplitudes, gains * (2 / 40) ** 0.5, rtol=0.04)
