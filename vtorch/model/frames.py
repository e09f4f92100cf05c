"""What mappers learn from, and what they predict."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from vtorch.batch import Batch
from vtorch.runtime import chunks

if TYPE_CHECKING:
    from vtorch.model.gmm.em import GMM


@dataclass(frozen=True)
class AlignedFrames:
    """K matched frames of two speakers. Their vectors are statics, then deltas."""

    source: Batch  # (Nx, Dx) whole utterances
    target: Batch  # (Ny, Dy)
    source_rows: Tensor  # (K,)
    target_rows: Tensor  # (K,)
    weight: Tensor  # (K,) how many times each match counts
    partner: Tensor  # (Dy,) the source's column for the same feature, or -1 if it has none
    mixture: "GMM | None" = None  # that made these matches, for a mapper to go on from
    # With an encoder and two speakers: the target's recordings, each paired with itself.
    self_paired: "AlignedFrames | None" = None
    imputed: Tensor | None = None  # (Ny, Dy / 2) true for the statics that were not measured

    @classmethod
    def matched(cls, source: Tensor, target: Tensor) -> "AlignedFrames":
        """From two (K, D) tensors whose rows and columns already correspond."""
        rows = torch.arange(len(source), device=source.device)
        partner = torch.arange(source.shape[1], device=source.device)
        weight = source.new_ones(len(rows))
        x, y = Batch.of([source]), Batch.of([target])
        return cls(x, y, rows, rows, weight, partner)

    def __len__(self) -> int:
        return len(self.weight)

    @property
    def source_width(self) -> int:
        return self.source.values.shape[1]

    def thinned(self, most: int) -> "AlignedFrames":
        """At most that many of the matches, evenly spread."""
        some = slice(None, None, -(-len(self) // most))
        source, target, weight = self.source_rows[some], self.target_rows[some], self.weight[some]
        return replace(self, source_rows=source, target_rows=target, weight=weight)

    def pairs(self, matches: slice | Tensor = slice(None)) -> tuple[Tensor, Tensor]:
        """(matches, Dx) and (matches, Dy): the source's and the target's vectors."""
        source = self.source.values.index_select(0, self.source_rows[matches])
        return source, self.target.values.index_select(0, self.target_rows[matches])

    def known(self, rows: Tensor) -> Tensor:
        """(rows, Dy / 2) true where those of the target's frames were measured."""
        if self.imputed is None:
            return rows.new_ones(len(rows), self.target.values.shape[1] // 2, dtype=torch.bool)
        return ~self.imputed[rows]

    def joint(self, matches: slice | Tensor) -> Tensor:
        """(matches, Dx + Dy) both vectors side by side."""
        return torch.cat(self.pairs(matches), 1)

    @cached_property
    def mean(self) -> Tensor:
        """(Dx + Dy,) close to that of the joint vectors; sums are taken about it."""
        return torch.cat([self.source.values.mean(0), self.target.values.mean(0)])

    def chunks(self, width: int) -> list[slice]:
        return chunks(len(self), width, self.weight.device)


@dataclass(frozen=True)
class Prediction:
    """Each frame's distribution over the target's vector."""

    means: Batch  # (N, Dy)
    variances: Batch  # (N, Dy)
