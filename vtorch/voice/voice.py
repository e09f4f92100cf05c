"""All that a model learns, and its steps: analyse, predict, generate, render."""

from typing import get_args

import torch
from torch import Tensor

from vtorch.analysis.level import audible
from vtorch.analysis.mcep import log_energy
from vtorch.analysis.streams import Streams
from vtorch.analysis.waves import Waves
from vtorch.batch import Batch
from vtorch.checks.speech import detect_speech, non_speech
from vtorch.encoder.encoder import Encoder
from vtorch.errors import SettingsError
from vtorch.features.speaker import SpeakerModel
from vtorch.generate.mlpg import mlpg, smooth
from vtorch.generate.restoration import variance_for
from vtorch.live.part import PROSODY, Live
from vtorch.model.frames import Prediction
from vtorch.model.mappers import Mapper
from vtorch.model.mappers.independent import SpeakerIndependent
from vtorch.part import Part
from vtorch.rendering.ema_to_speech import steady_level
from vtorch.rendering.pace import Pace
from vtorch.rendering.reference import reference_durations
from vtorch.rendering.settings import ConversionSettings
from vtorch.rendering.speech import sounding
from vtorch.rendering.timing import retimed, sparing_transients, timeline
from vtorch.room.domain import DomainCheck
from vtorch.room.enhancer import Enhancer
from vtorch.runtime import CPU, seeded
from vtorch.settings import Generation, Settings, parts
from vtorch.settings.config import require, require_choice
from vtorch.synthesize import Vocoder
from vtorch.synthesize.learned import Learned
from vtorch.synthesize.upper_band import UpperBand
from vtorch.tasks import task_of
from vtorch.voice.record import Record

_LARGEST_Z_SCORE = 8.0  # of an EMA feature


class Voice(Part):
    """Everything that a model file holds, whatever its task. It is made untrained."""

    settings: Settings
    steps: Tensor  # (K, 2) the source's and the target's frames that training matched
    step_counts: Tensor  # how many of those each sentence has
    calibration: Tensor  # for predicted tracks: from the mapper's deviations to true ones
    new_speaker_std: Tensor  # their deviations for a new speaker, if it was trained on several

    def __init__(self, settings: Settings, record: Record) -> None:
        super().__init__(settings)
        self.record, self.task = record, task_of(settings)
        self.encoder = Encoder(settings.encoder) if settings.uses_encoder else None
        self.source = SpeakerModel(self.task, "source", record.source, self.encoder)
        self.target = SpeakerModel(self.task, "target", record.target, self.encoder)
        self.grid = self.source.analyser.grid
        mapper = parts.named("mapper", settings.mapper)
        columns = self.source.columns, self.target.columns
        self.mapper: Mapper = mapper(mapper.own_settings(settings), *columns)
        adds = settings.mapper == "conv" and settings.conv.independent and self.task.many_speakers
        self.independent = SpeakerIndependent(settings.conv, *columns) if adds else None
        self.variance = variance_for(settings.gv, self.grid, self.task.any_speaker)
        vocoder = parts.named("synthesis", settings.synthesis)
        # Runs share these two, so their first weights must not depend on any other part.
        with seeded(settings.seed, CPU):
            self.vocoder: Vocoder = vocoder(vocoder.own_settings(settings))
        with seeded(settings.seed, CPU):
            self.enhancer = Enhancer(settings.room) if settings.room.steps else None
        with seeded(settings.seed, CPU):
            rates = settings.rate, record.out_rate or 0
            self.upper_band = UpperBand(*rates) if record.out_rate else None
        self.domain, self.pace = DomainCheck(), Pace()
        self.live = self.new_live_part() if settings.live else None

    def new_live_part(self) -> Live:
        speech = self.task.makes_speech
        require(
            self.task.reads_audio and not self.needs_ema,
            f"live=true converts from a microphone alone, and feature={self.settings.feature} "
            "needs EMA here. Leave one of them out.",
        )
        require(
            isinstance(self.vocoder, Learned) or not speech,
            f"live=true needs synthesis=learned, and not {self.settings.synthesis}. "
            "Train the voice with that.",
        )
        if speech and isinstance(self.vocoder, Learned):
            outputs = PROSODY + self.grid.order + self.vocoder.net.output.out_features
        else:
            outputs = len(self.target.track_names)
        with seeded(self.settings.seed, CPU):
            return Live(self.settings.stream, self.grid, outputs, speech)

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

    def analyse(self, waves: Waves, levels: Tensor | None = None) -> tuple[Streams, Waves]:
        """The input's measured streams and its waves, both after any speech enhancement.

        For pieces of longer recordings, `levels` (B,) are those of the wholes, or else NaN.
        """
        measured = self.source.analyser.analyse(waves, levels)
        # Speech is detected first, since the enhancer would make music more like speech.
        found, absent = detect_speech(measured, self.grid)
        checks = {"holds_speech": found[waves.frames.owner], "non_speech": absent}
        if self.enhancer and self.task.reads_audio:
            recorded, (waves, checks["degradation"]) = waves, self.enhancer(waves, levels)
            if waves is not recorded:
                measured = self.source.analyser.analyse(waves, levels)
        return measured.adding(**checks), waves

    def render(
        self, measured: Streams, options: ConversionSettings, reference: Streams | None = None
    ) -> Streams:
        """The final frames, on the output's timeline. Conversion and scoring both take these.

        For `timing=reference`, `reference` is the analysis of another reading of each recording.
        """
        absent = torch.zeros(sum(measured.lengths), device=measured.device)
        if not self.task.reads_audio:
            measured = measured.adding(**steady_level(measured))
        elif not options.force:
            cached = "non_speech" not in measured
            absent = non_speech(measured, self.grid) if cached else measured["non_speech"]
        # A long pause is not speech either, but there is nothing in it to mute.
        muted = absent * sounding(measured)
        frames = self.task.render(self, measured.adding(non_speech=absent, muted=muted), options)
        return self._timed(frames.adding(muted=muted), measured, options, reference)

    def _timed(
        self,
        frames: Streams,
        measured: Streams,
        options: ConversionSettings,
        reference: Streams | None,
    ) -> Streams:
        if not options.changes_timing:
            return frames.adding(
                source_frame=Batch.counting(frames.lengths, frames.device).values.float()
            )
        durations, streams = torch.ones_like(frames["f0"]), self._timing_streams(frames, measured)
        if options.timing == "target":
            durations = self.pace(measured)
        elif reference:
            durations, other = reference_durations(streams, reference)
            other |= ~detect_speech(reference, self.grid)[0][streams.batch("mcep").owner]
            frames = frames.adding(other_sentence=other)
        durations = (1 + options.strength_of("timing") * (durations - 1)).clamp_min(
            0
        ) / options.speed
        spectrum = streams.batch("mcep")
        return retimed(frames, timeline(spectrum.like(sparing_transients(durations, spectrum))))

    def _timing_streams(self, frames: Streams, measured: Streams) -> Streams:
        """What the timing is worked out from. No strength changes it, so a grid keeps in step."""
        energy = measured["mcep"] if self.task.reads_audio else frames["mcep"]
        power = (2 * log_energy(energy, self.grid)).exp()
        mcep = torch.cat([0.5 * power.log()[:, None], frames["predicted"]], 1)
        return Streams({"mcep": mcep, "power": power, "level": measured["level"]}, frames.lengths)

    def forward(self, measured: Streams, generation: Generation | None = None) -> Streams:
        """The target's modelled streams, from the source's measured ones.

        Beside them are `mlpg`, the mel-cepstra as MLPG gave them, and `feature_variance`.
        """
        generation = generation or self.settings.generation
        require_choice("generation", generation, get_args(Generation))
        prediction, unpack = self.predict(measured), self.target.columns.unpack
        streams = unpack(prediction.means)
        if generation != "means":
            trajectory = mlpg(prediction.means, prediction.variances)
            streams = unpack(smooth(trajectory))
        if generation != "means" and "mcep" in streams:
            streams = streams.adding(mlpg=unpack(trajectory)["mcep"])
        if generation == "mlpg_gv" and "mcep" in streams:
            spectrum = self.source.spectrum(measured)
            restored = self.variance(streams.batch("mlpg"), audible(measured), spectrum)
            streams = streams.adding(mcep=restored.values)
        if feature := self.target.feature_stream:
            variances = unpack(prediction.variances).batch(feature)
            streams = streams.adding(feature_variance=smooth(variances).values)
        return streams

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
        if self.source.profile.ema_statistics is None:  # some models of format 1 have none
            trusted = trusted & ((statics.values * ema).abs().amax(1) < _LARGEST_Z_SCORE)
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
