"""Converting a batch of recordings at a time: analyse, map, generate, vocode, and join pieces."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from torch import Tensor

from vtorch.analysis.bandwidth import band_problem, in_band
from vtorch.analysis.streams import Streams
from vtorch.analysis.waveform import on_tape
from vtorch.analysis.waves import Waves
from vtorch.batch import in_batches
from vtorch.conversion.inputs import Input, read_input
from vtorch.conversion.peaks import limit_peaks
from vtorch.conversion.pieces import Piece, cut, whole_level
from vtorch.conversion.prosody import vocoder_input
from vtorch.conversion.result import Conversion
from vtorch.conversion.settings import ConversionSettings
from vtorch.conversion.unheard import as_predicted, steady_streams
from vtorch.corpus import Recording
from vtorch.errors import DataError, attempt
from vtorch.features.tracks import with_tracks
from vtorch.files.audio import Audio
from vtorch.files.ema import Articulation
from vtorch.room.domain import REMEDY
from vtorch.runtime import batch_seconds, full_precision, read_ahead, seeded
from vtorch.settings.config import require
from vtorch.synthesize import Vocoder
from vtorch.voice.movements import predict_movements
from vtorch.voice.voice import Voice

logger = logging.getLogger(__name__)


@dataclass
class _Work:
    """One recording on its way through."""

    given: Input
    wave: Tensor
    pieces: list[Piece]
    level: float  # of the speech; NaN if there is one piece, which can tell it itself
    output: Tensor  # on the CPU
    frames: list[Streams] = field(default_factory=list)  # each piece's mcep, f0 and ema
    doubt: str | None = None  # why the first piece that is beyond the model is so


class Pipeline:
    """A voice with the options of a conversion, which are checked once."""

    def __init__(self, voice: Voice, options: ConversionSettings, device: torch.device) -> None:
        self.voice, self.options, self.device = voice, options, device
        options.require_fitting(voice.settings)
        self.vocoder: Vocoder = voice.vocoder_for(options.synthesis).to(device)
        require(
            not (self.vocoder.keeps_pitch and options.pitch_shift),
            f"synthesis={options.synthesis or voice.settings.synthesis} keeps the pitch. "
            "Shift it with another synthesis.",
        )
        require(
            not (options.ignores_ema and voice.needs_ema), f"{voice.needs_ema}, so it needs EMA."
        )
        if self.vocoder.keeps_pitch:
            self.options = replace(options, pitch="melody")

    def files(self, recordings: Sequence[Recording]) -> Iterator[Conversion | DataError]:
        """Each one's conversion or its problem, in order."""

        def seconds(given: Input | DataError) -> float:
            return given.audio.seconds if isinstance(given, Input) else 0

        inputs = (attempt(read_input, self.voice, each, self.options) for each in recordings)
        for batch in read_ahead(in_batches(inputs, seconds, batch_seconds(self.device))):
            readable = [given for given in batch if isinstance(given, Input)]
            results = iter(self.convert(readable) if readable else [])
            yield from (given if isinstance(given, DataError) else next(results) for given in batch)

    @full_precision()
    def convert(self, inputs: Sequence[Input]) -> list[Conversion | DataError]:
        """The inputs lose their audio, so that an hour of it is not held twice."""
        source, grid = self.voice.source, self.voice.grid
        waves = on_tape([given.audio for given in inputs], grid, self.device)
        waves, widths = in_band(waves, source.analyser.band)
        works: list[_Work | DataError] = []
        for given, wave, hertz in zip(inputs, waves.split(), widths, strict=True):
            del given.audio
            problem = band_problem(hertz, source.profile.bandwidth)
            if problem and "mcep" in source.columns.streams:
                works.append(DataError(f"{given.name}: {problem}."))
                continue
            alone = given.track if self.voice.settings.needs_no_audio else None
            pieces = cut(wave, grid, alone.positions if alone else None)
            level = whole_level(wave, pieces, grid) if len(pieces) > 1 else np.nan
            works.append(_Work(given, wave, pieces, level, torch.empty(len(wave), device="cpu")))
        todo = [(work, piece) for work in works if isinstance(work, _Work) for piece in work.pieces]
        limit = batch_seconds(self.device) / grid.frame_seconds + len(inputs)
        for batch in in_batches(todo, lambda each: each[1].stop - each[1].start, limit):
            self._convert_pieces(batch)
        return [w if isinstance(w, DataError) else attempt(self._finish, w) for w in works]

    def _convert_pieces(self, batch: list[tuple[_Work, Piece]]) -> None:
        voice, grid = self.voice, self.voice.grid
        waves = Waves.of([work.wave[piece.samples(grid)] for work, piece in batch], grid)
        levels = torch.tensor([work.level for work, _ in batch], device=self.device)
        if voice.settings.needs_no_audio:
            measured = steady_streams(waves)
        else:
            heard, room = waves, {}
            if voice.cleaner:
                waves, room["spoiled"] = voice.cleaner(waves, levels)
            measured = voice.source.analyser.analyse(waves, levels).adding(**room)
            doubts = voice.familiarity(voice.source, measured, heard)
            for (work, piece), doubt in zip(batch, doubts, strict=True):
                place = f"from {piece.start * grid.frame_seconds:.0f} s, it " if piece.start else ""
                work.doubt = work.doubt or (doubt and place + doubt)
        tracks = [w.given.track.at(np.r_[piece.frames]) for w, piece in batch if w.given.track]
        if tracks:
            measured = with_tracks(measured, tracks)
        with seeded(voice.settings.seed, self.device):
            converted, tape = self._converted(measured, waves)
        converted, outputs = converted.to("cpu"), replace(waves, tape=tape.float().cpu()).split()
        for index, (work, piece) in enumerate(batch):
            piece.paste(work.output, outputs[index], grid)
            own = {k: v[piece.own] for k, v in converted.part(slice(index, index + 1)).items()}
            work.frames.append(Streams(own, (piece.stop - piece.start,)))

    def _converted(self, measured: Streams, waves: Waves) -> tuple[Streams, Tensor]:
        """The streams of the result, and its tape."""
        voice, options = self.voice, self.options
        if voice.settings.task == "speech_to_ema":  # the speech stays as it is
            movements = predict_movements(voice, measured, options.generation)
            return movements.adding(mcep=measured["mcep"], f0=measured["f0"]), waves.tape
        predicted = voice(measured, options.generation)
        if voice.settings.needs_no_audio:
            converted = as_predicted(voice, measured, predicted, options)
        else:
            converted = vocoder_input(voice, measured, predicted, options)
        tape = self.vocoder(converted, measured, waves)
        require(
            tape.shape == waves.tape.shape,
            f"{type(self.vocoder).__name__}.forward must give a tape like that of its waves.",
        )
        if (positions := voice.target.positions(predicted)) is not None:
            converted = converted.adding(ema=positions)
        return converted, tape

    def _finish(self, work: _Work) -> Conversion:
        voice, samples = self.voice, work.output.numpy()
        if not np.isfinite(samples.sum(dtype=np.float64)):
            raise DataError(f"{work.given.name}: its conversion holds NaN. Try another synthesis.")
        if work.doubt:
            logger.warning("%s: %s. %s", work.given.name, work.doubt, REMEDY)
        sounded = voice.settings.task != "speech_to_ema"
        if sounded and (decibels := limit_peaks(samples, voice.grid.rate)):
            logger.info("%s: lowered by %.1f dB so as not to clip", work.given.name, -decibels)
        frames = {name: each.numpy() for name, each in Streams.joined(work.frames).items()}
        times, ema = np.arange(len(frames["f0"])) * voice.grid.frame_seconds, None
        if "ema" in frames and (layout := voice.target.profile.layout):
            # The model predicts cleaned EMA, which may be a frame late or early.
            delay = {"keep": 0, "repeat": 1, "delete": -1}[voice.settings.cleanup.first_frame]
            shifted = times - delay * voice.grid.frame_seconds
            ema = Articulation(layout.sensors, frames["ema"].astype(float), shifted)
        return Conversion(
            Audio(samples, voice.grid.rate),
            frames["mcep"],
            frames["f0"],
            times,
            ema,
            voice.record.synthetic,
            ema_sd=frames.get("ema_sd"),
            ema_only=not sounded,
            doubt=work.doubt,
        )
