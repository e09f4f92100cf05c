import numpy as np
import pytest
import torch

from vtorch.analysis.grid import Grid
from vtorch.synthesize.world import world_synthesis


@pytest.fixture
def resynthesize():
    """A source at 200 Hz becomes a flat spectrum of the given level at 125 Hz."""

    def run(wave, rate=16000, level=0.1):
        grid = Grid("world", rate)
        ones = np.ones(grid.frames(len(wave)))
        mcep = np.outer(ones, np.r_[np.log(level), np.zeros(grid.order)])
        made = world_synthesis(*map(torch.Tensor, (wave, 200 * ones, mcep, 125 * ones)), grid)
        return made.cpu().numpy()

    return run


@pytest.mark.parametrize(
    ("samples", "rate"), [(1639, 16000), (1640, 16000), (2300, 22050), (4500, 44100)]
)
@pytest.mark.parametrize("amplitude", [0, 0.5])
def test_a_pure_tone_or_silence_gives_as_many_finite_samples(
    resynthesize, samples, rate, amplitude
):
    made = resynthesize(amplitude * np.sin(2 * np.pi * 200 * np.arange(samples) / rate), rate)
    assert made.shape == (samples,) and np.isfinite(made).all() and made.any()


@pytest.mark.parametrize("rate", [8000, 12000, 16000])
def test_the_result_has_the_new_pitch_and_level(resynthesize, rate):
    phase = 2 * np.pi * 200 * np.arange(rate // 2) / rate
    source = sum(np.sin(k * phase) / (4 * k) for k in range(1, rate // 400))
    made = resynthesize(source, rate, level=0.1)
    likeness = [made[:-lag] @ made[lag:] for lag in range(40, 200)]
    assert 40 + np.argmax(likeness) == rate / 125
    assert made.std() == pytest.approx(0.1, rel=0.15)
