import copy
from functools import partial

import numpy as np
import pytest
import torch

from vtorch.model.learning import optimise, progress


def test_a_minimum_is_found_with_gradients_turned_off_outside(tensor):
    values = torch.nn.ParameterList([tensor([0.0, 0.0])])
    with torch.no_grad():
        optimise(values, lambda _: (values[0] - tensor([0.1, -0.05])).square().sum(), 300, 3e-3)
    assert values[0].tolist() == pytest.approx([0.1, -0.05], abs=0.005)
    assert not values.training


def test_the_rate_warms_up_and_then_decays_and_each_step_is_shown(tensor):
    values, seen, labels = torch.nn.ParameterList([tensor([0.0])]), [], []

    def loss(step):  # a steady gradient moves a value by the rate
        seen.append(values[0].item())
        return -values[0].sum()

    token = progress.set(lambda steps, label: labels.append(label) or steps)
    optimise(values, loss, 100, 0.01)
    progress.reset(token)
    rates = torch.tensor(seen).diff()[[0, 4, 50, 98]].tolist()
    assert rates == pytest.approx([0.002, 0.0096, 0.005, 0.0002], rel=0.01)
    assert labels == ["Training ParameterList"]


def test_an_orthogonal_step_moves_every_direction_about_equally(tensor, rng):
    module = torch.nn.ModuleDict({"hidden": torch.nn.Linear(12, 6)}).to(tensor([0.0]).device)
    slope, before = rng.normal(size=(6, 12)), module.hidden.weight.detach().cpu().numpy().copy()
    optimise(
        module, lambda _: (module.hidden.weight * tensor(slope)).sum(), 1, 0.1, orthogonal=True
    )
    left, _, right = np.linalg.svd(slope, full_matrices=False)
    moved = left.T @ (before - module.hidden.weight.detach().cpu().numpy()) @ right.T
    np.testing.assert_allclose(moved / (0.1 * 0.2 * 12**0.5), np.eye(6), atol=0.35)


def test_replayed_steps_learn_what_plain_steps_do(tensor, rng):
    inputs, goals = tensor(rng.normal(size=(20, 8, 5))), tensor(rng.normal(size=(20, 8, 3)))
    plain = torch.nn.ModuleDict({"hidden": torch.nn.Linear(5, 3)}).to(inputs.device)
    first, replayed = copy.deepcopy(plain), copy.deepcopy(plain)

    def loss(module, x, y):
        return (module.hidden(x) - y).square().mean()

    def minibatch(step):
        return inputs[step], goals[step]

    optimise(plain, lambda step: loss(plain, *minibatch(step)), 20, 0.05, orthogonal=True)
    optimise(replayed, partial(loss, replayed), 20, 0.05, orthogonal=True, minibatch=minibatch)
    torch.testing.assert_close(replayed.state_dict(), plain.state_dict())
    assert (plain.hidden.weight - first.hidden.weight).abs().max() > 0.05
