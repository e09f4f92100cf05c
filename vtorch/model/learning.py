"""The one training loop of every learned part."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn

from vtorch.progress import progress

_WARM_UP = 0.05  # of the steps
_BETAS = 0.9, 0.99
_MOMENTUM, _NEWTON_SCHULZ, _PASSES = 0.9, (3.4445, -4.775, 2.0315), 4


class Noise:
    """Normal random numbers, as slices of one store. Drawing afresh would cost half a step."""

    def __init__(self, shape: tuple[int, ...], draws: torch.Generator, device: torch.device):
        self.shape, self.draws, self.size = shape, draws, math.prod(shape)
        self.store = torch.randn(8 * self.size, generator=draws, device="cpu").to(device)

    def draw(self) -> Tensor:
        start = int(torch.randint(7 * self.size, (), generator=self.draws, device="cpu"))
        return self.store[start : start + self.size].view(self.shape)


def optimise(
    module: nn.Module,
    loss: Callable[[int], Tensor],
    steps: int,
    learning_rate: float,
    weight_decay: float = 0.0,
    orthogonal: bool = False,
) -> None:
    """Lower `loss(step)` by AdamW, with a short warm-up and then a linear decay of its rate.

    With `orthogonal`, the weights of layers called `hidden` move by Muon (Jordan et al., 2024),
    which needs fewer steps.
    """
    matrices = {
        each: torch.zeros_like(each)
        for name, each in module.named_parameters()
        if orthogonal and "hidden" in name and each.dim() == 2
    }
    others = [each for each in module.parameters() if each not in matrices]
    optimiser = torch.optim.AdamW(others, 0, _BETAS, 1e-9, weight_decay, fused=True)
    module.train()
    for step in progress.get()(range(steps), f"Training {type(module).__name__}"):
        share = min((step + 1) / (_WARM_UP * steps), 1 - step / steps)
        optimiser.param_groups[0]["lr"] = share * learning_rate
        with torch.enable_grad():
            loss(step).backward()
        optimiser.step()
        with torch.no_grad():
            for weight, momentum in matrices.items():
                _muon_step(weight, momentum, share * learning_rate, weight_decay)
        module.zero_grad()
    module.eval()


def _muon_step(weight: Tensor, momentum: Tensor, rate: float, weight_decay: float) -> None:
    """torch's own Muon works in bfloat16, which most processors take many times as long over."""
    assert weight.grad is not None
    direction = weight.grad.lerp(momentum.lerp_(weight.grad, 1 - _MOMENTUM), _MOMENTUM)
    direction /= direction.norm() + 1e-12
    linear, cubic, quintic = _NEWTON_SCHULZ
    for _ in range(_PASSES):  # each brings the singular values nearer to 1
        gram = direction @ direction.T
        polynomial = gram.addmm(gram, gram, beta=cubic, alpha=quintic)
        direction = direction.addmm(polynomial, direction, beta=linear)
    size = 0.2 * max(weight.shape) ** 0.5  # that of AdamW's steps, so that one rate serves both
    weight.mul_(1 - rate * weight_decay).sub_(direction, alpha=rate * size)
