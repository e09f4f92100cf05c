"""The small network that the cleaner and the learned vocoder are made of."""

from collections.abc import Sequence

from torch import Tensor, nn
from torch.nn.functional import gelu

from vtorch.batch import Batch


class Convolutions(nn.Module):
    """Residual layers over time, each of which sees a frame and two others, `dilation` away.

    It starts by giving zeros, and no sequence reaches into its neighbours.
    """

    def __init__(self, inputs: int, outputs: int, units: int, dilations: Sequence[int]) -> None:
        super().__init__()
        self.dilations = dilations
        self.input = nn.Linear(inputs, units)
        self.hidden = nn.ModuleList(nn.Linear(3 * units, units) for _ in dilations)
        self.output = nn.Linear(units, outputs)
        nn.init.zeros_(self.output.weight)
        nn.init.zeros_(self.output.bias)

    def forward(self, frames: Batch) -> Tensor:
        """(N, outputs) from (N, inputs)."""
        hidden = self.input(frames.values)
        for layer, dilation in zip(self.hidden, self.dilations, strict=True):
            around = frames.neighbours([-dilation, 0, dilation]).flatten()
            hidden = hidden + layer(gelu(hidden).index_select(0, around).view(len(hidden), -1))
        return self.output(gelu(hidden))
