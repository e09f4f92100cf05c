"""`gv=full`: what over-smoothing takes from a spectrum is restored, each part in its own way.

Formants come from the target's nearest real frames, and phonetic detail from the source's own
spectrum. A linear transform then restores the variance, and the post-filter the quick movements.
"""

import torch
from torch import Tensor

from vtorch.analysis.grid import Grid
from vtorch.analysis.level import in_room
from vtorch.analysis.streams import Streams
from vtorch.batch import Batch
from vtorch.generate.exemplars import Exemplars
from vtorch.generate.mlpg import smooth
from vtorch.generate.modulation import PostFilter
from vtorch.generate.residual import residual_map
from vtorch.generate.variance import (
    KINDS,
    NEW_SPEECH,
    SentenceVariance,
    SpeechVariance,
    transport,
    widened,
)
from vtorch.part import Part

# Tuned on held-out training sentences of ARCTIC and VCC 2016.
_EXEMPLAR_SHARE, _DETAIL_SHARE = 0.6, 0.4
_EXEMPLAR_SHARE_IN_ROOM, _DETAIL_SHARE_IN_ROOM = 0.68, 0.33  # the source's detail is then blurred
_EXEMPLAR_SHARE_OF_ANYONE = 0.4
# Of the coarse and the fine coefficients' stretch. These leave room for the post-filter's gain.
_KNOWN_SOURCE, _ANY_SPEAKER = (0.96, 0.96), (0.99, 1.04)
_RIDGE = 0.01
_TREND_FRAMES = 60  # to either side
_TINY = 1e-4  # beside a coefficient's variance in speech


class FullVariance(Part):
    """A voice that reads no mel-cepstra has no `source`, and takes the last two steps alone."""

    widening = NEW_SPEECH  # without a source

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
        source: Streams | None,
    ) -> None:
        """From the same sentences of both. `speech` and `spoken` (N,) mark their speech."""
        wanted = target.values[spoken]
        self.centre = wanted.mean(0)
        if source:
            self.exemplars.fit(target)
            both = torch.cat([source["mcep"], converted.values], 1)[speech]
            [self.detail] = residual_map(both.T.cov(correction=0)[None], _RIDGE)
            self.query = _matching(self._with_detail(converted, source).values[speech], wanted)
        # Each sentence does without its own exemplars, as a new one must.
        blend = self._blend(converted, source, leave_out=True)
        widening = _KNOWN_SOURCE if source else self.widening
        self.stretch = widened(_matching(blend.values[speech], wanted), *widening)
        self.post_filter.fit(_affine(blend, self.stretch), speech, target, spoken)

    def forward(self, trajectory: Batch, audible: Tensor, source: Streams | None = None) -> Batch:
        centred = _affine(self._blend(trajectory, source), self.stretch)
        return trajectory.like(self.centre + self.post_filter(centred))

    def _blend(self, frames: Batch, source: Streams | None, leave_out: bool = False) -> Batch:
        if source:
            query = self.centre + _affine(self._with_detail(frames, source), self.query).values
            nearest = self.exemplars(frames.like(query), leave_out)
            share = _by_room(source, _EXEMPLAR_SHARE, _EXEMPLAR_SHARE_IN_ROOM)
            blend = frames.like(frames.values.lerp(nearest, share))
            frames = self._with_detail(blend, source)
        return smooth(frames)

    def _with_detail(self, frames: Batch, source: Streams) -> Batch:
        detail = torch.cat([source["mcep"], frames.values], 1) @ self.detail
        # What lasts longer than a syllable is the speaker, the microphone or the room.
        weight, reach = source["active"][:, None] + 1e-3, (_TREND_FRAMES, _TREND_FRAMES)
        trend = frames.like(detail * weight).moving_average(*reach)
        detail -= trend / frames.like(weight).moving_average(*reach)
        share = _by_room(source, _DETAIL_SHARE, _DETAIL_SHARE_IN_ROOM)
        return frames.like(frames.values + share * smooth(frames.like(detail)).values)


class AnySpeakerVariance(FullVariance):
    """For an encoder's voice. An unknown speaker's detail can't be learned, so it comes last."""

    widening = _ANY_SPEAKER

    def fit(
        self,
        converted: Batch,
        speech: Tensor,
        target: Batch,
        spoken: Tensor,
        source: Streams | None,
    ) -> None:
        self.exemplars.fit(target)
        super().fit(converted, speech, target, spoken, source)

    def with_detail(self, restored: Batch, detail: Tensor, speech: Tensor, share: Tensor) -> Tensor:
        """(N, D) with that `detail`, made like the target's frames by a `share` (N,) of the usual.

        Both steps average, so each recording's `speech` (N,) then gets back the variance it had.
        """
        frames, weight = restored.like(restored.values + detail), speech[:, None]
        share = _EXEMPLAR_SHARE_OF_ANYONE * share[:, None]
        frames = frames.like(frames.values.lerp(self.exemplars(frames), share))
        lost = (restored.variance(weight) + _TINY) / (frames.variance(weight) + _TINY)
        return frames.values + (lost.sqrt() - 1)[frames.owner] * frames.centred(weight).values


def variance_for(
    gv: str, grid: Grid, any_speaker: bool
) -> FullVariance | SpeechVariance | SentenceVariance:
    if gv != "full":
        return KINDS[gv]()
    return AnySpeakerVariance(grid) if any_speaker else FullVariance(grid)


def _by_room(source: Streams, clean: float, reverberant: float) -> Tensor:
    """(N, 1)"""
    return clean + (reverberant - clean) * in_room(source)[:, None]


def _matching(frames: Tensor, wanted: Tensor) -> Tensor:
    """(D + 1, D) centres `frames`, and gives them the covariance of `wanted`."""
    stretch = transport(frames, wanted)
    return torch.cat([stretch, -frames.mean(0, keepdim=True) @ stretch])


def _affine(frames: Batch, transform: Tensor) -> Batch:
    return frames.like(transform[-1].addmm(frames.values, transform[:-1]))
