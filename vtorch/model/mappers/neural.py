"""What the neural mappers share: standardised inputs and outputs, and training that can resume."""

import torch
from torch import Tensor

from vtorch.analysis.grid import FRAME_SECONDS
from vtorch.model.frames import AlignedFrames
from vtorch.model.mappers import Mapper
from vtorch.runtime import generator

_STATISTICS_FRAMES = 50_000


class NeuralMapper(Mapper):
    """Statistics are fitted once and apart from the weights, so a second `fit` fine-tunes."""

    handles_missing = True
    input_width: int  # the leading columns of each vector that the network reads,
    output_width: int  # and that it predicts
    input_mean: Tensor
    input_scale: Tensor
    output_mean: Tensor
    output_scale: Tensor

    @property
    def lookahead(self) -> int | None:
        """In frames."""
        milliseconds = self.settings.lookahead_ms
        return None if milliseconds is None else int(milliseconds / (1000 * FRAME_SECONDS))

    def fit(self, frames: AlignedFrames) -> None:
        self.fine_tuning = hasattr(self, "input_mean")
        if not self.fine_tuning:
            self.fit_statistics(frames)
        self.fit_weights(frames, generator(torch.initial_seed(), type(self).__name__))

    def fit_statistics(self, frames: AlignedFrames) -> None:
        source, target = frames.thinned(_STATISTICS_FRAMES).pairs()
        deviation, self.input_mean = torch.std_mean(source[:, : self.input_width], 0, correction=0)
        # An encoder's principal components keep their sizes, which tell how much each matters.
        self.input_scale = deviation.clamp_min(1e-6).masked_fill(self.input_mask("encoder"), 1)
        spread, self.output_mean = torch.std_mean(target[:, : self.output_width], 0, correction=0)
        self.output_scale = spread.clamp_min(1e-4)

    def fit_weights(self, frames: AlignedFrames, draws: torch.Generator) -> None:
        raise NotImplementedError

    def input_mask(self, *streams: str) -> Tensor:
        """(input_width,) true for the columns of those streams."""
        mask = self.inputs.mask(*streams, device=self.input_mean.device)
        return mask.repeat(2)[: self.input_width]
