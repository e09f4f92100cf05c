"""A duration model for `timing=target`: how long the target takes over each frame of the source.

It is a ridge regression of the slope of training's DTW paths. Its features were chosen by
cross-validation on VCC 2016's training sentences.
"""

import torch
from torch import Tensor

from vtorch.analysis.level import active
from vtorch.analysis.streams import Streams
from vtorch.batch import Batch
from vtorch.part import Part
from vtorch.rendering.timing import path_durations, spectral_change

_SCALES = 10, 60  # frames to either side: errors count over sounds, and over words
_RIDGE = 1e-4
_PHRASE_GAP = 30  # frames to either side that a pause between phrases has
_FINAL_FRAMES = 60  # of phrase-final lengthening
_SHORTEST, _LONGEST = 0.3, 3.0
_MOST_SENTENCES = 200


class Pace(Part):
    weights: Tensor  # (F,)

    def fit(self, source: Streams, steps: Tensor, step_counts: Tensor) -> None:
        """`steps` (K, 2) are the paths' frames within each sentence, which has `step_counts`."""
        source, counts = source.part(slice(_MOST_SENTENCES)), step_counts[:_MOST_SENTENCES].tolist()
        frames, paths = source.batch("f0"), Batch(steps[: sum(counts)].long(), tuple(counts))
        durations = path_durations(
            frames, paths.values[:, 0] + frames.starts[paths.owner], paths.values[:, 1]
        )
        both = frames.like(torch.cat([_features(source), durations[:, None] - 1], 1))
        averages = torch.cat([both.moving_average(reach, reach)[::4] for reach in _SCALES]).double()
        x, y = averages[:, :-1], averages[:, -1]
        ridge = _RIDGE * len(x) * torch.eye(x.shape[1], device=x.device)
        self.weights = torch.linalg.solve(x.T @ x + ridge, x.T @ y).float()

    def forward(self, source: Streams) -> Tensor:
        """(N,) the output's frames for each of the input's."""
        change = Batch((_features(source) @ self.weights)[:, None], source.lengths)
        return (1 + change.moving_average(2, 2)[:, 0]).clamp(_SHORTEST, _LONGEST)


def _features(source: Streams) -> Tensor:
    """(N, F) A long silence has none, so that it keeps its length."""
    speech = Batch(active(source), source.lengths)
    before, after = speech.true_on_either_side()
    row = torch.arange(len(before), device=source.device)
    leading, trailing = before > row, after < row
    pause = ~speech.values & ~leading & ~trailing
    gap = (pause & (after - before > 2 * _PHRASE_GAP)) | leading | trailing
    gap.index_fill_(0, torch.cat([speech.starts, speech.starts + speech.sizes - 1]), True)
    start, end = speech.like(gap).true_on_either_side()
    near = (-torch.minimum((row - before).abs(), (after - row).abs()) / 200).exp()
    spoken = [
        torch.ones_like(near),
        (source["f0"] > 0).float(),
        source["periodicity"],
        spectral_change(source.batch("mcep")),
        (-(row - start) / _FINAL_FRAMES).exp(),
        (-(end - row) / _FINAL_FRAMES).exp(),
    ]
    silent = [pause & ~gap, pause & gap, leading, trailing]
    return torch.stack([*(each * speech.values for each in spoken), *(near * s for s in silent)], 1)
