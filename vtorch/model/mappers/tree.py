"""One regression tree for the whole target vector (paper, section 5.4).

scikit-learn grows it. It tries every threshold, where the paper's wagon tries ten a feature.
"""

import numpy as np
import torch
from torch import Tensor

from vtorch.batch import Batch
from vtorch.model.frames import AlignedFrames, Prediction
from vtorch.model.gmm.mixture import TINY_VARIANCE, VARIANCE_FLOOR
from vtorch.model.mappers import Mapper


class Tree(Mapper):
    handles_missing = True
    branches: Tensor  # (nodes, 2) left, for values up to the threshold, and right; -1 at a leaf
    column: Tensor  # (nodes,)
    threshold: Tensor  # (nodes,)
    counts: Tensor  # (nodes,) frames
    means: Tensor  # (nodes, Dy)
    variances: Tensor  # (nodes, Dy)

    def fit(self, frames: AlignedFrames) -> None:
        from sklearn.tree import DecisionTreeRegressor

        # It is grown on the CPU, where its sums also come out the same every time.
        x, y, weight = (each.cpu() for each in (*frames.pairs(), frames.weight))
        grower = DecisionTreeRegressor(
            min_samples_leaf=self.settings.leaf, random_state=torch.initial_seed()
        )
        # The splits serve the spectrum, if there is one. Z-scored EMA would otherwise outweigh it.
        served = self.outputs.unpack(Batch.of([y])).get("mcep", y.chunk(2, 1)[0])
        tree = grower.fit(x.numpy(), served.numpy(), weight.numpy()).tree_
        leaf = torch.from_numpy(grower.apply(x.numpy()))
        counts = torch.from_numpy(tree.weighted_n_node_samples).float()
        share, empty = (weight / counts[leaf])[:, None], y.new_zeros(len(counts), y.shape[1])
        means = empty.index_add(0, leaf, share * y)
        variances = empty.index_add(0, leaf, share * (y - means[leaf]).square())
        floor = (VARIANCE_FLOOR * y.var(0)).clamp_min(TINY_VARIANCE)
        self.branches = torch.from_numpy(np.stack([tree.children_left, tree.children_right], 1))
        self.column = torch.from_numpy(tree.feature.clip(0))
        self.threshold = torch.from_numpy(tree.threshold.copy())
        self.counts, self.means, self.variances = counts, means, variances.maximum(floor)
        self.to(frames.weight.device)

    def forward(self, source: Batch, known: Tensor | None = None) -> Prediction:
        """A frame that lacks a node's column goes down both sides, as training frames did."""
        values = source.values
        rows = torch.arange(len(values), device=values.device)
        node, share = torch.zeros_like(rows), values.new_ones(len(rows))
        table = torch.cat([self.means, self.variances], 1)
        result = values.new_zeros(len(rows), table.shape[1])
        while len(rows):
            leaf = self.branches[node, 0] < 0
            result.index_add_(0, rows[leaf], share[leaf, None] * table[node[leaf]])
            rows, node, share = rows[~leaf], node[~leaf], share[~leaf]
            right = values[rows, self.column[node]] > self.threshold[node]
            sides = torch.stack([~right, right], 1).to(share.dtype)
            if known is not None:
                usual = self.counts[self.branches[node]] / self.counts[node, None]
                sides = torch.where(known[self.column[node], None], sides, usual)
            parent, side = sides.nonzero().unbind(1)
            rows, share = rows[parent], share[parent] * sides[parent, side]
            node = self.branches[node[parent], side]
        return Prediction(*map(source.like, result.chunk(2, 1)))
