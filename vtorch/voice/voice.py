"""What training learns, and how it maps the source's streams to the target's."""

from dataclasses import dataclass
from typing import get_args

import torch
from torch import Tensor

from vtorch.analysis.level import audible
from vtorch.analysis.streams import Streams
from vtorch.batch import Batch
from vtorch.encoder.encoder import Encoder
from vtorch.errors import SettingsError
from vtorch.features.speaker import Profile, SpeakerModel
from vtorch.generate.mlpg import mlpg, smooth
from vtorch.generate.variance import KINDS
from vtorch.model.frames import Prediction
from vtorch.model.mappers import Mapper
from vtorch.part import Part
from vtorch.room.domain import DomainCheck
from vtorch.room.enhancer import Enhancer
from vtorch.settings import Generation, Settings, parts
from vtorch.settings.config import require, require_choice
from vtorch.synthesize import Vocoder

_WILDEST = 8.0  # deviations of an EMA feature


@dataclass(frozen=True)
class Record:
    """What a voice was trained on."""

    source: Profile
    target: Profile
    synthetic: bool
    trained_on: tuple[str, ...]  # names of sentences
    left_out: dict[str, str]  # names of others, and why
    notes: tuple[str, ...] = ()
    alone: bool = False  # whether it learned from the target's recordings only


class Voice(Part):
    """Everything that a model file holds. It is made untrained."""

    settings: Settings
    steps: Tensor  # (K, 2) the source's and the target's frames that training matched
    step_counts: Tensor  # how many of those each sentence has
    ema_calibration: Tensor  # (S, 2) for speech_to_ema: from the mapper's deviations to mm

    def __init__(self, settings: Settings, record: Record) -> None:
        super().__init__(settings)
        self.record = record
        self.encoder = Encoder(settings.encoder) if settings.uses_encoder else None
        self.source = SpeakerModel(settings, "source", record.source, self.encoder)
        self.target = SpeakerModel(settings, "target", record.target, self.encoder)
        self.grid = self.source.analyser.grid
        mapper = parts.named("mapper", settings.mapper)
        columns = self.source.columns, self.target.columns
        self.mapper: Mapper = mapper(mapper.own_settings(settings), *columns)
        self.variance = KINDS[settings.gv]()
        vocoder = parts.named("synthesis", settings.synthesis)
        self.vocoder: Vocoder = vocoder(vocoder.own_settings(settings))
        self.cleaner = Enhancer(settings.room) if settings.room.steps else None
        self.familiarity = DomainCheck()

    @property
    def needs_ema(self) -> str | None:
        """Why the voice can't do without EMA, if it can't."""
        if "ema" not in self.source.columns.streams:
            return None
        if not self.source.feature.uses_mcep:
            return f"This model (feature={self.settings.feature}) predicts from EMA alone"
        if not self.mapper.handles_missing:
            return f"This model's mapper ({self.settings.mapper}) can't do without EMA"
        return None

    def vocoder_for(self, synthesis: str | None) -> Vocoder:
        if synthesis in (None, self.settings.synthesis):
            return self.vocoder
        kind = parts.named("synthesis", synthesis)
        if kind.learns():
            raise SettingsError(
                f"synthesis={synthesis} learns from the target's recordings, and this model was "
                f"trained without it. Train again with synthesis={synthesis}."
            )
        return kind(kind.own_settings(self.settings.changed({"synthesis": synthesis}))).eval()

    def forward(self, measured: Streams, generation: Generation | None = None) -> Streams:
        """The target's modelled streams, from the source's measured ones."""
        generation = generation or self.settings.generation
        require_choice("generation", generation, get_args(Generation))
        prediction = self.predict(measured)
        if generation == "means":
            return self.target.columns.unpack(prediction.means)
        trajectory = mlpg(prediction.means, prediction.variances)
        streams = self.target.columns.unpack(smooth(trajectory))
        if generation == "mlpg" or "mcep" not in streams:
            return streams
        mcep = self.target.columns.unpack(trajectory).batch("mcep")
        restored = self.variance(mcep, audible(measured), self.source.spectrum(measured))
        return streams.adding(mcep=restored.values)

    def predict(self, measured: Streams) -> Prediction:
        """Each frame's distribution. Where EMA is absent or not trusted, it is marginalised."""
        if "f0" in measured:
            measured = measured.adding(f0=self.source.pitch.as_usual(measured.batch("f0")))
        statics = self.source(measured)
        if "ema" not in self.source.columns.streams or self.needs_ema:
            return self._map(statics)
        ema = self.source.columns.mask("ema", device=measured.device)
        if "ema" not in measured:
            return self._map(statics, ~ema.repeat(2))
        trusted = measured["ema_trusted"]
        if self.source.profile.ema_statistics is None:  # format 1 kept none
            trusted = trusted & ((statics.values * ema).abs().amax(1) < _WILDEST)
        if trusted.all():
            return self._map(statics)
        statics.values.masked_fill_(~trusted[:, None] & ema, 0)
        full, without = self._map(statics), self._map(statics, ~ema.repeat(2))
        return Prediction(
            statics.like(full.means.values.where(trusted[:, None], without.means.values)),
            statics.like(full.variances.values.where(trusted[:, None], without.variances.values)),
        )

    def _map(self, statics: Batch, *known: Tensor) -> Prediction:
        prediction = self.mapper(statics.with_deltas(), *known)
        both = prediction.means, prediction.variances  # a user's mapper may give plain tensors
        means, variances = (each.values if isinstance(each, Batch) else each for each in both)
        shape = len(statics.values), len(self.target.columns)
        require(
            means.shape == variances.shape == shape
            and bool(torch.all((means + variances).isfinite() & (variances > 0))),
            f"mapper={self.settings.mapper} must predict finite means and positive variances, "
            f"of shape {shape}. It gave {tuple(means.shape)} and {tuple(variances.shape)}.",
        )
        return Prediction(statics.like(means.float()), statics.like(variances.float()))
