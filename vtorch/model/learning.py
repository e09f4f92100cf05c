"""The one training loop of every learned part."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from vtorch.model.replay import Replayed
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
    loss: Callable[..., Tensor],
    steps: int,
    learning_rate: float,
    weight_decay: float = 0.0,
    orthogonal: bool = False,
    minibatch: Callable[[int], tuple[Tensor, ...]] | None = None,
    adversary: nn.Module | None = None,
) -> None:
    """Lower `loss(step)` by AdamW, with a short warm-up and then a linear decay of its rate.

    With `minibatch` it is `loss(*minibatch(step))`, which a GPU replays: see `Replayed`.
    With `orthogonal`, the weights of layers called `hidden` move by Muon (Jordan et al., 2024),
    which needs fewer steps. The weights of an `adversary` are trained by the same steps.
    """
    label = f"Training {type(module).__name__}"
    module = nn.ModuleList([module, adversary]) if adversary else module
    matrices = {
        each: torch.zeros_like(each)
        for name, each in module.named_parameters()
        if orthogonal and "hidden" in name and each.dim() == 2 and each.requires_grad
    }
    others = [each for each in module.parameters() if each.requires_grad and each not in matrices]
    moments = [[torch.zeros_like(each) for each in others] for _ in _BETAS]
    counts = [each.new_zeros(()) for each in others]
    fixed = {"beta1": _BETAS[0], "beta2": _BETAS[1], "eps": 1e-9, "weight_decay": weight_decay}

    def directions(*given: Tensor | int) -> list[Tensor]:
        """The gradients of the others, and then Muon's directions for the matrices."""
        with torch.enable_grad():
            found = torch.autograd.grad(loss(*given), [*others, *matrices], materialize_grads=True)
        muon = map(_muon_direction, found[len(others) :], matrices.values())
        return [*(each.contiguous() for each in found[: len(others)]), *muon]

    replayed = Replayed(directions)
    module.train()
    for step in progress.get()(range(steps), label):
        rate = learning_rate * min((step + 1) / (_WARM_UP * steps), 1 - step / steps)
        found = replayed(*minibatch(step)) if minibatch else directions(step)
        with torch.no_grad():
            # torch.optim's class would first import the compiler, which takes seconds.
            state = others, found[: len(others)], *moments, [], counts
            adamw(*state, fused=True, amsgrad=False, maximize=False, lr=rate, **fixed)  # type: ignore
            for weight, direction in zip(matrices, found[len(others) :], strict=True):
                size = 0.2 * max(weight.shape) ** 0.5  # that of AdamW's steps: one rate serves both
                weight.mul_(1 - rate * weight_decay).sub_(direction, alpha=rate * size)
    module.eval()


def _muon_direction(gradient: Tensor, momentum: Tensor) -> Tensor:
    """torch's own Muon works in bfloat16, which most processors take many times as long over."""
    direction = gradient.lerp(momentum.lerp_(gradient, 1 - _MOMENTUM), _MOMENTUM)
    direction /= direction.norm() + 1e-12
    linear, cubic, quintic = _NEWTON_SCHULZ
    for _ in range(_PASSES):  # each brings the singular values nearer to 1
        gram = direction @ direction.T
        polynomial = gram.addmm(gram, gram, beta=cubic, alpha=quintic)
        direction = direction.addmm(polynomial, direction, beta=linear)
    return direction
