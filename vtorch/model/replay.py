"""CUDA graphs. A small network's step is hundreds of tiny kernels, each quicker than its launch."""

from collections.abc import Callable

import torch
from torch import Tensor

_WARM_UP_CALLS = 2  # libraries make their plans and workspaces in these, which a graph can't hold


class Replayed:
    """`function`, which on a GPU is recorded once and then replayed with a single launch.

    Its arguments keep their shapes, and nothing else that it reads may be replaced. It must not
    wait for the GPU, as `item()` and boolean indexing do. Each call overwrites the last's results.
    """

    def __init__(self, function: Callable[..., list[Tensor]]) -> None:
        self.function, self.calls = function, 0

    def __call__(self, *arguments: Tensor) -> list[Tensor]:
        if not (arguments[0].is_cuda and torch.cuda.is_initialized()):
            return self.function(*arguments)
        self.calls += 1
        with torch.cuda.device(arguments[0].device):
            if self.calls <= _WARM_UP_CALLS:
                return self.function(*arguments)
            if self.calls == _WARM_UP_CALLS + 1:
                self._record(arguments)
            for kept, given in zip(self.arguments, arguments, strict=True):
                kept.copy_(given)
            self.graph.replay()
            return self.results

    def _record(self, arguments: tuple[Tensor, ...]) -> None:
        self.arguments = [each.clone() for each in arguments]
        self.graph = torch.cuda.CUDAGraph()
        # Other threads, such as a user's, may go on using the GPU meanwhile.
        with torch.cuda.graph(
            self.graph, stream=torch.cuda.Stream(), capture_error_mode="thread_local"
        ):
            self.results = self.function(*self.arguments)
