"""A mapper, a feature and a vocoder, added to vtorch from outside.

vtorch train plugins=examples/my_parts.py mapper=ridge ridge.penalty=10 feature=crossings
"""

from dataclasses import dataclass

import torch

import vtorch
from vtorch.analysis.extractor import Extractor
from vtorch.features import Feature
from vtorch.model.frames import Prediction
from vtorch.model.mappers import Mapper
from vtorch.synthesize import Vocoder
from vtorch.synthesize.mlsa import mlsa_filter


@vtorch.register("ridge")
class Ridge(Mapper):
    """One linear regression from the source's vector to the target's."""

    @dataclass(frozen=True)
    class Settings:
        penalty: float = 1.0

    def fit(self, frames):
        x, y = frames.pairs()  # (K, len(self.inputs)) and (K, len(self.outputs))
        self.x_mean, self.y_mean = x.mean(0), y.mean(0)  # tensors are saved with the model
        x, y = x - self.x_mean, y - self.y_mean
        penalty = self.settings.penalty * torch.eye(x.shape[1], device=x.device)
        self.weight = torch.linalg.solve(x.T @ x + penalty, x.T @ y)
        self.variances = (y - x @ self.weight).var(0) + 1e-6

    def forward(self, source):
        means = (source.values - self.x_mean) @ self.weight + self.y_mean
        return Prediction(source.like(means), source.like(self.variances.expand_as(means)))


@dataclass(frozen=True)
class ZeroCrossings(Extractor):
    """A new stream, measured in the waveform and kept in the cache."""

    samples: int

    def __call__(self, waves):
        signs = waves.windows(self.samples) > 0  # (N, samples), around each frame
        return {"crossings": (signs[:, 1:] != signs[:, :-1]).float().mean(1)}


@vtorch.register("crossings")
class Crossings(Feature):
    """Models that stream beside the mel-cepstra."""

    @dataclass(frozen=True)
    class Settings:
        samples: int = 320

    @classmethod
    def extractor(cls, settings):
        return ZeroCrossings(settings.samples)

    def columns(self):
        return ["rate"]

    def forward(self, streams):
        return streams["crossings"][:, None]


@vtorch.register("whisper")
class Whisper(Vocoder):
    """The converted spectrum, on noise alone."""

    def forward(self, converted, source, waves):
        noise = waves.like(torch.randn_like(waves.tape))
        return mlsa_filter(noise, converted["mcep"])
