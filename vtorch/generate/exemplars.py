"""k-nearest-neighbour regression on the target's own frames, by their spectra in context.

A mapper's mean blurs formants that real frames have sharp, and no linear transform mends that.
"""

import torch
from torch import Tensor

from vtorch.batch import Batch
from vtorch.generate.mlpg import smooth
from vtorch.part import Part
from vtorch.runtime import chunks

# Tuned on held-out training sentences of ARCTIC and VCC 2016.
_NEAREST = 12
_CONTEXT = {-6: 0.5, -3: 0.8, 0: 1.0, 3: 0.8, 6: 0.5}  # frames, and their weights
_DIMENSIONS = 40
_STEP = 2  # frames that one search gives
_MOST_EXEMPLARS = 16_000


class Exemplars(Part):
    centre: Tensor  # (contexts * D,)
    axes: Tensor  # (contexts * D, dimensions) the contexts' principal components
    keys: Tensor  # (S, dimensions) in half precision, as is the next
    frames: Tensor  # (S, step * D)
    sentence: Tensor  # (S,)

    def fit(self, target: Batch) -> None:
        """From (N, D) mel-cepstra."""
        rows = target.every(_STEP).values
        rows = rows[:: -(-len(rows) // _MOST_EXEMPLARS)]
        contexts = _contexts(target, rows)
        self.centre = contexts.mean(0)
        axes = torch.linalg.eigh(contexts.double().T.cov(correction=0)).eigenvectors
        self.axes = axes[:, -_DIMENSIONS:].float()
        self.keys = ((contexts - self.centre) @ self.axes).half()
        self.frames = smooth(target).values[target.neighbours(range(_STEP), rows)].flatten(1).half()
        self.sentence = target.owner[rows].int()

    def forward(self, query: Batch, leave_out: bool = False) -> Tensor:
        """(N, D). With `leave_out`, sequence i does without the target's sentence i."""
        steps, keys = query.every(_STEP), self.keys.float()
        ours = (_contexts(query, steps.values) - self.centre) @ self.axes
        lengths, parts = keys.square().sum(1), []
        for rows in chunks(len(ours), len(keys) // 4, keys.device):
            distances = lengths.addmm(ours[rows], keys.T, alpha=-2)  # squared, but for a constant
            if leave_out:
                distances.add_(steps.owner[rows, None] == self.sentence, alpha=1e3)
            distances, nearest = distances.topk(min(_NEAREST + 1, len(keys)), largest=False)
            # The weights fall to zero, so rounding that swaps the last two changes nothing.
            weights = distances[:, -1:] - distances + 1e-9
            weights /= weights.sum(1, keepdim=True)
            parts.append((weights[:, None] @ self.frames[nearest].float())[:, 0])
        frames = Batch.counting(query.lengths, keys.device)
        found = torch.cat(parts).view(-1, query.values.shape[1])
        return smooth(query.like(found[_STEP * steps.starts[frames.owner] + frames.values])).values


def _contexts(frames: Batch, rows: Tensor) -> Tensor:
    """(rows, contexts * D)"""
    around = smooth(smooth(frames)).values[frames.neighbours(list(_CONTEXT), rows)]
    return (around * around.new_tensor(list(_CONTEXT.values()))[:, None]).flatten(1)
