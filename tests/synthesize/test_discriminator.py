import numpy as np
import pytest
import torch

from vtorch.analysis.grid import Grid
from vtorch.model.learning import optimise
from vtorch.runtime import seeded
from vtorch.synthesize.discriminator import Discriminator

GRID = Grid("world", 16000)
CHANCE = 4 * np.log(2)  # two cross-entropies for each of two windows


@pytest.fixture
def breathy(tensor, rng):
    """Pulses at 200 Hz, with new noise of that amplitude at each call."""
    pulses = tensor(9.0 * (np.arange(2048) % 80 == 0))
    return lambda amplitude: pulses + amplitude * tensor(rng.normal(size=(4, 2048)))


@pytest.fixture
def trained(breathy, device):
    def against(made):
        with seeded(0, device):
            part = Discriminator().to(device)
        optimise(part, lambda step: part(breathy(0.3), breathy(made), GRID), 40, 0.02)
        return part

    return against


def test_it_tells_a_buzz_from_a_breathy_voice_but_not_like_from_like(trained, breathy):
    assert trained(0.03)(breathy(0.3), breathy(0.03), GRID).item() < 0.3 * CHANCE
    assert trained(0.3)(breathy(0.3), breathy(0.3), GRID).item() > 0.95 * CHANCE


@pytest.mark.parametrize(("amplitude", "direction"), [(0.15, 1), (0.6, -1)])
def test_a_generator_that_descends_the_same_loss_nears_the_real_noise(
    trained, breathy, tensor, amplitude, direction
):
    part, noise = trained(amplitude), tensor(np.array(amplitude)).requires_grad_()
    with torch.enable_grad():
        [slope] = torch.autograd.grad(part(breathy(0.3), breathy(noise), GRID), noise)
    assert np.sign(-slope.item()) == direction
