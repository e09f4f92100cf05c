"""`gv=full`: what over-smoothing takes from a spectrum is restored, each part in its own way.

Formants come from the target's nearest real frames, and phonetic detail from the source's own
spectrum. A linear transform then restores the variance, and the post-filter the quick movements.
"""

import torch
from torch import Tensor

from vtorch.analysis.grid import Grid
from vtorch.analysis.mcep import warping
from vtorch.analysis.streams import Streams
from vtorch.batch import Batch
from vtorch.generate.exemplars import Exemplars
from vtorch.generate.mlpg import smooth
from vtorch.generate.modulation import PostFilter
from vtorch.generate.variance import for_new_speech, transport
from vtorch.part import Part

# Tuned on held-out training sentences of ARCTIC and VCC 2016.
_EXEMPLAR_SHARE, _DETAIL_SHARE = 0.6, 0.4
_WARPS, _MOST_WARP = 21, 0.2
_KEPT, _REGULAR, _RIDGE = 20, 16, 0.01  # coefficients of the detail, and of what explains it
_TREND_FRAMES = 60  # to either side


class FullVariance(Part):
    """`source` is None for a voice that reads no mel-cepstra, which takes the last two steps alone.

    An encoder's voice has the first two of its own.
    """

    detail: Tensor  # (2 D, D) from the source's frames and the converted ones
    query: Tensor  # (D + 1, D) affine, as is the next: to a mean of 0 and the target's covariance
    stretch: Tensor
    centre: Tensor  # (D,) the target's mean

    def __init__(self, grid: Grid) -> None:
        super().__init__()
        self.exemplars, self.post_filter = Exemplars(), PostFilter(grid)

    def fit(
        self,
        converted: Batch,
        speech: Tensor,
        target: Batch,
        spoken: Tensor,
        source: Streams | None = None,
    ) -> None:
        """From the same sentences of both. `speech` and `spoken` (N,) mark their speech."""
        wanted = target.values[spoken]
        self.centre = wanted.mean(0)
        if source:
            self.exemplars.fit(target)
            self.detail = _residual_map(source["mcep"][speech], converted.values[speech])
            self.query = _matching(self._with_detail(converted, source).values[speech], wanted)
        # Each sentence does without its own exemplars, as a new one must.
        blend = self._blend(converted, source, leave_out=True)
        self.stretch = _matching(blend.values[speech], wanted)
        if not source:
            self.stretch = for_new_speech(self.stretch)
        self.post_filter.fit(_affine(blend, self.stretch), speech, target, spoken)

    def forward(self, trajectory: Batch, audible: Tensor, source: Streams | None = None) -> Batch:
        centred = _affine(self._blend(trajectory, source), self.stretch)
        return trajectory.like(self.centre + self.post_filter(centred))

    def _blend(self, frames: Batch, source: Streams | None, leave_out: bool = False) -> Batch:
        if source:
            query = self.centre + _affine(self._with_detail(frames, source), self.query).values
            nearest = self.exemplars(frames.like(query), leave_out)
            blend = frames.like(frames.values.lerp(nearest, _EXEMPLAR_SHARE))
            frames = self._with_detail(blend, source)
        return smooth(frames)

    def _with_detail(self, frames: Batch, source: Streams) -> Batch:
        detail = torch.cat([source["mcep"], frames.values], 1) @ self.detail
        # What lasts longer than a syllable is the speaker, the microphone or the room.
        weight, reach = source["active"][:, None] + 1e-3, (_TREND_FRAMES, _TREND_FRAMES)
        trend = frames.like(detail * weight).moving_average(*reach)
        detail -= trend / frames.like(weight).moving_average(*reach)
        return frames.like(frames.values + _DETAIL_SHARE * smooth(frames.like(detail)).values)


def _residual_map(source: Tensor, converted: Tensor) -> Tensor:
    """(2 D, D) to their difference after vocal tract length normalisation of the source.

    What the converted frames explain of it, by ridge regression, is the speaker's and is dropped.
    """
    width, device = source.shape[1], source.device
    covariance = torch.cat([source, converted], 1).T.cov(correction=0)
    identity = torch.eye(width, device=device)
    warps = warping(torch.linspace(-_MOST_WARP, _MOST_WARP, _WARPS, device=device), width + 1)
    maps = torch.cat([warps[:, 1:, 1:], -identity.expand(_WARPS, -1, -1)], 1)
    maps[..., _KEPT:] = 0
    best = maps[(maps * (covariance @ maps)).sum((1, 2)).argmin()]
    causes = slice(width, width + _REGULAR)
    gram = covariance[causes, causes] + _RIDGE * identity[:_REGULAR, :_REGULAR]
    best[causes] -= torch.linalg.solve(gram, covariance[causes] @ best)
    return best


def _matching(frames: Tensor, wanted: Tensor) -> Tensor:
    """(D + 1, D) centres `frames`, and gives them the covariance of `wanted`."""
    stretch = transport(frames, wanted)
    return torch.cat([stretch, -frames.mean(0, keepdim=True) @ stretch])


def _affine(frames: Batch, transform: Tensor) -> Batch:
    return frames.like(transform[-1].addmm(frames.values, transform[:-1]))
