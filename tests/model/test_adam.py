import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy.optimize import least_squares

from vtorch.model.adam import minimise


def visited(tensor, start, loss, steps):
    """The parameter before each step, and after the last."""
    parameter, seen = tensor(start, torch.float64), []

    def recorded(step):
        seen.append(parameter.tolist())
        return loss(parameter, step)

    minimise(recorded, [parameter], steps)
    return np.array([*seen, parameter.tolist()])


def test_steps_are_adamws_under_a_warm_up_and_a_decay(tensor, rng):
    # Probes reveal the tuning. A steady gradient moves a value by the rate, no gradient leaves
    # only the weight decay, and a gradient that stops dies away by the two memories.
    steps = 100
    probes = visited(tensor, [0.0, 1, 0], lambda p, step: p[0] + (step == 0) * p[2], steps)
    shrinking = probes[1:, 1] / probes[:-1, 1]
    moves = probes[:-1] * shrinking[:, None] - probes[1:]
    rates, decay = moves[:, 0], (1 - shrinking[0]) / moves[0, 0]
    peak = rates.argmax()
    assert 0 < peak < steps / 2 and rates[-1] < rates[peak] / 10

    def fading(betas):
        (first, second), t = betas, np.arange(1, steps + 1)
        mean, square = ((1 - b) * b ** (t - 1) / (1 - b**t) for b in (first, second))
        return mean / np.sqrt(square) - moves[:, 2] / rates

    betas = least_squares(fading, [0.9, 0.999], bounds=(0.1, 0.99999), gtol=1e-14).x
    start, goals = rng.normal(size=5), tensor(rng.normal(size=(steps, 5)), torch.float64)

    def loss(parameter, step):
        return (parameter - goals[step]).pow(4).sum()

    parameter = tensor(start, torch.float64).requires_grad_()
    optimiser = torch.optim.AdamW([parameter], betas=tuple(betas.tolist()), weight_decay=decay)
    for step, rate in enumerate(rates):
        optimiser.param_groups[0]["lr"] = rate
        optimiser.zero_grad()
        loss(parameter, step).backward()
        optimiser.step()
    assert_allclose(visited(tensor, start, loss, steps)[-1], parameter.tolist(), atol=1e-6)


def test_a_minimum_is_found_with_gradients_turned_off_outside(tensor):
    first, second = tensor([0.0]), tensor([[0.0]])
    with torch.no_grad():
        minimise(lambda _: ((first - 0.1) ** 2 + (second + 0.05) ** 2).sum(), [first, second], 300)
    assert (first.item(), second.item()) == pytest.approx((0.1, -0.05), abs=0.005)
    assert not first.requires_grad and not second.requires_grad
