"""The one neural network of every learned part: a temporal convolutional network (TCN)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, layer_norm

from vtorch.batch import Batch, take_rows


class Network(nn.Module):
    """Dilated convolutions over time, of kernel size 3. A dilation of 0 gives a dense layer.

    It starts by giving zeros, and no sequence reaches into its neighbours. In frames:

    `dilations`  one for each hidden layer
    `lookahead`  the most that it reads of the future, or None; 0 makes it causal
    `pooling`    how far to either side the middle layer also reads a moving average
    """

    def __init__(
        self,
        inputs: int,
        outputs: int,
        units: int,
        dilations: Sequence[int],
        *,
        lookahead: int | None = None,
        pooling: int = 0,
        residual: bool = True,
        normalised: bool = False,
    ) -> None:
        super().__init__()
        self.taps = _taps(dilations, lookahead)
        self.pooled_frames = pooling, pooling if lookahead is None else 0
        self.residual, self.normalised = residual, normalised
        self.input = nn.Linear(inputs, units)
        self.hidden = nn.ModuleList(nn.Linear(len(taps) * units, units) for taps in self.taps)
        self.pooled = nn.Linear(units, units) if pooling else None
        self.output = nn.Linear(units, outputs)
        nn.init.zeros_(self.output.weight)
        nn.init.zeros_(self.output.bias)

    def forward(
        self,
        rows: Batch,
        stride: int = 1,
        dropout: Tensor | None = None,
        past: list[Tensor] | None = None,
    ) -> Tensor:
        """(N, outputs) from (N, inputs), whose rows are `stride` frames apart.

        `dropout` (layers, N, units) multiplies the activations in training. With `past`, a list
        that starts empty, a causal network without pooling takes one sequence a block at a time.
        """
        hidden = self.input(rows.values)
        for number, (layer, taps) in enumerate(zip(self.hidden, self.taps, strict=True)):
            active = gelu(layer_norm(hidden, hidden.shape[1:]) if self.normalised else hidden)
            if dropout is not None:
                active = active * dropout[number]
            if self.pooled and number == len(self.hidden) // 2:
                before, after = (frames // stride for frames in self.pooled_frames)
                hidden = hidden + self.pooled(rows.like(active).moving_average(before, after))
            if past is not None:
                active = _continued(active, taps, past, number)
            elif len(taps) > 1:
                around = rows.neighbours([tap // stride for tap in taps]).flatten()
                active = take_rows(active, around).view(len(hidden), -1)
            hidden = hidden + layer(active) if self.residual else layer(active)
        return self.output(gelu(hidden))


def _continued(active: Tensor, taps: tuple[int, ...], past: list[Tensor], layer: int) -> Tensor:
    """(N, taps * units) from a block's (N, units). `past` keeps the rows that the next needs."""
    if layer == len(past):  # the first row is held, as at the start of a whole sequence
        past.append(active[:1].expand(-taps[0], -1))
    rows, count = torch.cat([past[layer], active]), active.shape[0]
    past[layer] = rows[count:]
    if count == 1:  # a live block's usual size: the taps are evenly spaced rows
        return rows[:: max(1, -taps[0] // 2)].reshape(1, -1)
    return torch.cat([rows[tap - taps[0] : tap - taps[0] + count] for tap in taps], 1)


def _taps(dilations: Sequence[int], lookahead: int | None) -> list[tuple[int, ...]]:
    """Each layer's offsets: centred while the look-ahead lasts, and causal after that."""
    taps: list[tuple[int, ...]] = []
    left = sum(dilations) if lookahead is None else lookahead
    for dilation in dilations:
        ahead = dilation if dilation <= left else 0
        taps.append((ahead - 2 * dilation, ahead - dilation, ahead) if dilation else (0,))
        left -= ahead
    return taps
