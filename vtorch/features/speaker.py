"""One speaker's side of a model: how their utterances become vectors, and vectors positions."""

from dataclasses import dataclass

import torch
from torch import Tensor

from vtorch.analysis.acoustics import Analyser, Utterance
from vtorch.batch import Batch
from vtorch.features.pitch import Pitch
from vtorch.features.sets import FeatureSet
from vtorch.files.ema import EmaLayout

# Prosody shares a vector with mel-cepstra, so it is brought to a like size.
PITCH_SCALE = 0.2
VOICING_SCALE = 0.5
PROSODY = ("energy", "pitch", "voicing")


@dataclass(frozen=True)
class EmaFeatures:
    """Z-scored features of a speaker's sensors."""

    layout: EmaLayout
    sensors: tuple[str, ...]
    derived: FeatureSet
    mean: Tensor  # (K,)
    deviation: Tensor  # (K,)
    drift: dict[str, Tensor]  # (S, 2) mm for each known EMA file's digest

    @classmethod
    def fit(
        cls,
        kind: type[FeatureSet],
        tracks: list[Tensor],
        layout: EmaLayout,
        sensors: tuple[str, ...],
        drift: dict[str, Tensor],
    ) -> "EmaFeatures":
        derived = kind.fit(torch.cat(tracks), sensors, layout.lips)
        values = torch.cat([derived.extract(positions) for positions in tracks])
        deviation, mean = torch.std_mean(values, 0, correction=0)
        return cls(layout, sensors, derived, mean, deviation.where(deviation > 1e-6, 1), drift)

    def encode(self, positions: Tensor) -> Tensor:
        """(T, K) from (T, S, 2) mm."""
        return (self.derived.extract(positions) - self.mean) / self.deviation

    def positions(self, scores: Tensor) -> Tensor | None:
        """(T, S, 2) mm from (T, K), if the features tell them."""
        return self.derived.positions(self.mean + self.deviation * scores)


@dataclass(frozen=True)
class SpeakerModel:
    """A frame's statics are c1 upwards, then prosody, then EMA, each where it is modelled."""

    name: str
    analyser: Analyser
    pitch: Pitch
    has_mcep: bool
    has_prosody: bool
    ema: EmaFeatures | None

    @property
    def columns(self) -> list[str]:
        """The name of each static."""
        order = self.analyser.grid.order if self.has_mcep else 0
        mcep = [f"c{index}" for index in range(1, order + 1)]
        ema = self.ema.derived.names(self.ema.sensors) if self.ema else []
        return [*mcep, *(PROSODY if self.has_prosody else ()), *(f"ema {name}" for name in ema)]

    @property
    def acoustic_width(self) -> int:
        """How many statics come before those of EMA."""
        return len(self.columns) - (len(self.ema.mean) if self.ema else 0)

    def statics(self, utterances: list[Utterance]) -> Batch:
        """(N, D). An utterance with no EMA gets zeros there."""
        return Batch.of([self._statics(utterance) for utterance in utterances])

    def _statics(self, utterance: Utterance) -> Tensor:
        parts = [utterance.mcep[:, 1:]] if self.has_mcep else []
        if self.has_prosody:
            energy = utterance.mcep[:, 0] - 0.5 * utterance.level.log()
            pitch = PITCH_SCALE * self.pitch.contour(utterance.f0)
            parts.append(torch.stack([energy, pitch, VOICING_SCALE * utterance.periodicity], 1))
        if self.ema and utterance.ema is not None:
            parts.append(self.ema.encode(utterance.ema))
        elif self.ema:
            parts.append(utterance.mcep.new_zeros(len(utterance), len(self.ema.mean)))
        return torch.cat(parts, 1)
