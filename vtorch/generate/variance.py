"""Global variance (GV) compensation of over-smoothed trajectories, by linear transforms.

`source` is the input's spectrum, as `SpeakerModel.spectrum` gives it.
"""

import torch
from torch import Tensor

from vtorch.analysis.streams import Streams
from vtorch.batch import Batch
from vtorch.generate.mlpg import smooth
from vtorch.part import Part

_LARGEST_STRETCH = 4.0
_SHORTFALL = 0.5  # standard deviations
# Tuned on held-out training sentences of ARCTIC and VCC 2016.
_SHARPENING = 1.0
_BLUR_PASSES = 6
_CARRIED, _CARRIED_IN_ROOM, _RIDGE = 0.3, 0.6, 1e-3
_COARSE_COEFFICIENTS = 7
NEW_SPEECH = 1.02, 1.14  # it comes out flatter than training's, above all its formants
_SHRINKAGE = 0.15  # of correlations, which a few dozen sentences tell only roughly


class SentenceVariance(Part):
    """The paper's (section 3.2): each utterance gets the variance of a target's sentence.

    FestVox's gradient ascent amounts to stretching each trajectory about its mean, and it stops
    some way short of the sentences' average variance. We take that stretch in one step.
    """

    goal: Tensor  # (D,)

    def fit(self, target: Batch, audible: Tensor) -> None:
        """Here and below, frames count only where `audible` (N,) is true."""
        deviation, mean = torch.std_mean(target.variance(audible[:, None]), 0, correction=0)
        self.goal = (mean - _SHORTFALL * deviation).maximum(mean / 2)

    def forward(self, trajectory: Batch, audible: Tensor, source: Streams | None = None) -> Batch:
        extra = _stretch(self.goal, trajectory.variance(audible[:, None]))[trajectory.owner] - 1
        centred = trajectory.centred(audible[:, None])
        return smooth(trajectory.like(trajectory.values + extra * centred.values))


class SpeechVariance(Part):
    """A fixed linear transform that restores the target's covariance.

    Neither an utterance's length nor its pauses then matter. Over-smoothing flattens quick
    movements most, so those are first sharpened by unsharp masking.
    """

    centre: Tensor  # (D,)
    stretch: Tensor  # (D, D)

    def fit(
        self,
        converted: Batch,
        speech: Tensor,
        target: Batch,
        spoken: Tensor,
        source: Streams | None,
    ) -> None:
        """From the same sentences of both. `speech` and `spoken` (N,) mark their speech."""
        frames = self._with_detail(converted, source)[speech]
        self.centre, self.stretch = frames.mean(0), transport(frames, target.values[spoken])

    def forward(self, trajectory: Batch, audible: Tensor, source: Streams | None = None) -> Batch:
        frames = self._with_detail(trajectory, source)
        return trajectory.like(self.centre + (frames - self.centre) @ self.stretch)

    def _with_detail(self, trajectory: Batch, source: Streams | None) -> Tensor:
        sharp = blurred = smooth(trajectory)
        for _ in range(_BLUR_PASSES):
            blurred = smooth(blurred)
        return sharp.values + _SHARPENING * (sharp.values - blurred.values)


class DetailVariance(SpeechVariance):
    """The same, after mixing in a linear map of the source's mel-cepstra.

    That map is far from the target's voice, but keeps the phonetic detail that the mapper loses.
    """

    carried: Tensor  # (D, D)
    offset: Tensor  # (D,)

    def fit(
        self,
        converted: Batch,
        speech: Tensor,
        target: Batch,
        spoken: Tensor,
        source: Streams | None,
    ) -> None:
        if source:
            # Orthogonal Procrustes between the two, when both have been whitened.
            x, y = source["mcep"][speech].double(), converted.values[speech].double()
            joint, width = torch.cat([x, y], 1).T.cov(correction=0), x.shape[1]
            ridge = _RIDGE * torch.eye(width, device=x.device)
            white = _power(joint[:width, :width] + ridge, -0.5)
            colour = _power(joint[width:, width:], 0.5)
            left, _, right = torch.linalg.svd(white @ joint[:width, width:] @ colour)
            carried = white @ left @ right @ colour
            self.carried, self.offset = carried.float(), (y.mean(0) - x.mean(0) @ carried).float()
        super().fit(converted, speech, target, spoken, source)
        self.stretch = widened(self.stretch, *NEW_SPEECH)

    def _with_detail(self, trajectory: Batch, source: Streams | None) -> Tensor:
        frames = smooth(trajectory).values
        if not source:
            return frames
        # The mapper loses the most words where a room has left them unclear.
        share = _CARRIED + (_CARRIED_IN_ROOM - _CARRIED) * source["degradation"][:, None]
        mapped = self.offset.addmm(smooth(smooth(source.batch("mcep"))).values, self.carried)
        return frames.lerp_(mapped, share)


KINDS: dict[str, type[SentenceVariance | SpeechVariance]] = {
    "sentence": SentenceVariance,
    "speech": SpeechVariance,
    "detail": DetailVariance,
}


def transport(frames: Tensor, wanted: Tensor) -> Tensor:
    """(D, D) the optimal transport map from the covariance of `frames` to that of `wanted`.

    Stretching each coefficient alone would pile their changes up into false peaks.
    """
    goal, present = _covariance(wanted), _covariance(frames)
    root, inverse_root = _power(present, 0.5), _power(present, -0.5)
    stretch = inverse_root @ _power(root @ goal @ root, 0.5) @ inverse_root
    return _power(stretch, 1, _LARGEST_STRETCH).to(frames.dtype)


def widened(stretch: Tensor, coarse: float, fine: float) -> Tensor:
    """(..., D) with one factor for the spectrum's tilt and outline, and one for its formants."""
    orders = torch.arange(stretch.shape[-1], device=stretch.device)
    return stretch * torch.where(orders < _COARSE_COEFFICIENTS, coarse, fine)


def _covariance(frames: Tensor) -> Tensor:
    covariance = torch.atleast_2d(frames.double().T.cov(correction=0))
    return covariance.lerp(torch.diag(covariance.diagonal()), _SHRINKAGE)


def _power(symmetric: Tensor, exponent: float, most: float | None = None) -> Tensor:
    values, vectors = torch.linalg.eigh(symmetric)
    return vectors * values.clamp(1e-20, most) ** exponent @ vectors.T


def _stretch(goal: Tensor, variance: Tensor) -> Tensor:
    return (goal / variance.clamp_min(1e-20)).sqrt().clamp(1, _LARGEST_STRETCH)
