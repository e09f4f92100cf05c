"""The one training loop of every learned part."""

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from torch import Tensor, nn

_WARM_UP = 0.05  # of the steps
_BETAS = 0.9, 0.99

# Wraps the steps of a loop, given its label. The commands put a progress bar here.
progress: ContextVar[Callable[[range, str], Iterable[int]]] = ContextVar(
    "progress", default=lambda steps, label: steps
)


def optimise(
    module: "nn.Module",
    loss: Callable[[int], "Tensor"],
    steps: int,
    learning_rate: float,
    weight_decay: float = 0.0,
) -> None:
    """Lower `loss(step)` by AdamW, with a short warm-up and then a linear decay of its rate."""
    import torch

    optimiser = torch.optim.AdamW(module.parameters(), 0, _BETAS, 1e-9, weight_decay, fused=True)
    module.train()
    for step in progress.get()(range(steps), f"Training {type(module).__name__}"):
        share = min((step + 1) / (_WARM_UP * steps), 1 - step / steps)
        optimiser.param_groups[0]["lr"] = share * learning_rate
        with torch.enable_grad():
            loss(step).backward()
        optimiser.step()
        optimiser.zero_grad()
    module.eval()
