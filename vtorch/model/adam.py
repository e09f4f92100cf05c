"""AdamW with a short warm-up and a linear decay. `torch.optim` takes a second to import."""

from collections.abc import Callable

import torch
from torch import Tensor

_LEARNING_RATE = 3e-3
_WEIGHT_DECAY = 0.2
_WARM_UP = 0.05  # of the steps
_GRADIENT_MEMORY, _SQUARE_MEMORY = 0.9, 0.99


def minimise(loss: Callable[[int], Tensor], parameters: list[Tensor], steps: int) -> None:
    """Change `parameters` in place so as to lower `loss(step)`."""
    means = [torch.zeros_like(parameter.requires_grad_()) for parameter in parameters]
    squares = [torch.zeros_like(parameter) for parameter in parameters]
    for step in range(steps):
        with torch.enable_grad():
            gradients = torch.autograd.grad(loss(step), parameters)
        rate = _LEARNING_RATE * min((step + 1) / (_WARM_UP * steps), 1 - step / steps)
        unbiased = (1 - _SQUARE_MEMORY ** (step + 1)) ** 0.5 / (1 - _GRADIENT_MEMORY ** (step + 1))
        with torch.no_grad():
            for value, gradient, mean, square in zip(
                parameters, gradients, means, squares, strict=True
            ):
                mean.lerp_(gradient, 1 - _GRADIENT_MEMORY)
                square.lerp_(gradient.square(), 1 - _SQUARE_MEMORY)
                value.mul_(1 - rate * _WEIGHT_DECAY)
                value.addcdiv_(mean, square.sqrt().add_(1e-9), value=-rate * unbiased)
    for parameter in parameters:
        parameter.requires_grad_(False)
