"""One speaker's side of a model: how their utterances become vectors, and vectors positions."""

from dataclasses import dataclass

import torch
from torch import Tensor

from vtorch.analysis.acoustics import Analyser, Utterance
from vtorch.analysis.bandwidth import without_edge
from vtorch.batch import Batch, neighbours_where
from vtorch.features.pitch import Pitch
from vtorch.features.sets import FeatureSet
from vtorch.files.ema import EmaLayout

# Prosody shares a vector with mel-cepstra, so it is brought to a like size.
_PITCH_SCALE = 0.2
_VOICING_SCALE = 0.5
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
    ignores_edge: bool = False  # of the spectrum, where resamplers and codecs differ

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

    def ema_columns(self, device: torch.device) -> Tensor:
        """(2D,) true for the statics and the deltas that come from EMA."""
        return (torch.arange(len(self.columns), device=device) >= self.acoustic_width).repeat(2)

    def statics(self, utterances: list[Utterance]) -> Batch:
        """(N, D). An utterance with no EMA gets zeros there."""
        return Batch.of([self._statics(utterance) for utterance in utterances])

    def prosody(self, statics: Tensor, level: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """(T,) each: c0 in a recording of that speech level, the pitch contour, and voicing."""
        energy, pitch, voicing = statics[:, self.acoustic_width - 3 : self.acoustic_width].unbind(1)
        return energy + 0.5 * level.log(), pitch / _PITCH_SCALE, voicing / _VOICING_SCALE

    def _statics(self, utterance: Utterance) -> Tensor:
        mcep = utterance.mcep
        if self.ignores_edge:
            mcep = without_edge(mcep, self.analyser.grid)
        acoustic = mcep[:, 1:] if self.has_mcep else mcep[:, :0]
        if self.has_prosody:
            energy = mcep[:, 0] - 0.5 * utterance.level.log()
            pitch = _PITCH_SCALE * self.pitch.contour(utterance.f0)
            voicing = _VOICING_SCALE * (utterance.periodicity + (utterance.f0 > 0)) / 2
            acoustic = torch.cat([acoustic, torch.stack([energy, pitch, voicing], 1)], 1)
            # Digital silence is like nothing in training, and would upset its neighbours.
            acoustic = acoustic[_nearest(utterance.audible())]
        if self.ema is None:
            return acoustic
        if utterance.ema is None:
            return torch.nn.functional.pad(acoustic, (0, len(self.ema.mean)))
        return torch.cat([acoustic, self.ema.encode(utterance.ema)], 1)


def _nearest(usable: Tensor) -> Tensor:
    """(T,) for each frame, the nearest where `usable` (T,) is true."""
    before, after = neighbours_where(usable)
    frame = torch.arange(len(usable), device=usable.device)
    return torch.where(frame - before <= after - frame, before, after)
