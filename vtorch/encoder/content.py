"""From the encoder's wide vectors to the columns that a mapper reads."""

import torch
from torch import Tensor

from vtorch.analysis.level import active
from vtorch.analysis.streams import Streams
from vtorch.batch import Batch, spans
from vtorch.encoder.encoder import STEP, unfolded
from vtorch.part import Part

# A recording's mean tells of its speaker and its room, but in a short one also of its words.
_PRIOR_VECTORS = 150
_FRAMES_AT_ONCE = 20_000
_MOST_FRAMES = 100_000  # to find the axes from


class Content(Part):
    """Principal components of the z-scored vectors.

    For `any_speaker`, each recording is mean-normalised, and the components are half whitened.
    """

    mean: Tensor  # (width,) of the training speech
    axes: Tensor  # (width, K)

    def __init__(self, dimensions: int, any_speaker: bool) -> None:
        super().__init__()
        self.dimensions, self.any_speaker = dimensions, any_speaker

    def fit(self, measured: Streams) -> None:
        if hasattr(self, "axes"):  # a trained mapper depends on them
            return
        every = sum(measured.lengths) // _MOST_FRAMES + 1
        some = measured.chosen(range(0, len(measured.lengths), every))
        vectors, speech = _vectors(some)
        self.mean = (vectors.values * speech).sum(0) / speech.sum().clamp_min(1)
        centred = self._centred(vectors, speech).values
        covariance = (centred.T @ centred).double() / len(centred)
        scale = covariance.diagonal().clamp_min(1e-12).rsqrt()
        powers, axes = torch.linalg.eigh(covariance * scale * scale[:, None])
        powers, axes = powers.flip(0)[: self.dimensions], axes.flip(1)[:, : self.dimensions]
        # Their signs are arbitrary, and would differ between devices.
        axes = axes * axes.sum(0).sign() * scale[:, None]
        wanted = powers.clamp_min(1e-4) ** (0.5 if self.any_speaker else 1)
        self.axes = (axes * (wanted / wanted.mean() / powers.clamp_min(1e-4)).sqrt()).float()

    def forward(self, measured: Streams) -> Tensor:
        """(N, K) with a mean variance of 1, interpolated linearly between the vectors."""
        parts = []
        for span in spans(measured.lengths, _FRAMES_AT_ONCE):
            vectors = self._centred(*_vectors(measured.part(span)))
            frames = Batch.counting(measured.lengths[span], measured.device)
            before = (frames.values // STEP).minimum(vectors.sizes[frames.owner] - 1)
            ends = vectors.neighbours([0, 1], before + vectors.starts[frames.owner])
            first, second = (vectors.values @ self.axes)[ends].unbind(1)
            parts.append(first.lerp(second, (frames.values % STEP / STEP)[:, None]))
        return torch.cat(parts)

    def _centred(self, vectors: Batch, speech: Tensor) -> Batch:
        if not self.any_speaker:
            return vectors.like(vectors.values - self.mean)
        count = vectors.like(speech).mean() * vectors.sizes[:, None]
        means = self.mean.lerp(vectors.mean(speech), count / (count + _PRIOR_VECTORS))
        return vectors.like(vectors.values - means[vectors.owner])


def _vectors(measured: Streams) -> tuple[Batch, Tensor]:
    """(V, width), and (V, 1) how much of each is speech."""
    speech = unfolded(Batch(active(measured)[:, None], measured.lengths))
    return unfolded(measured.batch("encoder")), speech.values.mean(1, keepdim=True)
