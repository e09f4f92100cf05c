"""Converting a batch of recordings at a time: cut, analyse, render, vocode, and join the pieces."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from torch import Tensor

from vtorch.analysis.analyser import Analyser
from vtorch.analysis.bandwidth import band_problem, in_band
from vtorch.analysis.streams import Streams
from vtorch.analysis.waveform import on_tape
from vtorch.analysis.waves import Waves
from vtorch.batch import in_batches
from vtorch.checks.speech import no_speech
from vtorch.conversion.inputs import Input, Reader
from vtorch.conversion.live import streamed
from vtorch.conversion.peaks import limit_peaks
from vtorch.conversion.pieces import Joiner, Piece, cut, whole_level
from vtorch.conversion.result import Conversion
from vtorch.corpus import Recording
from vtorch.corpus.names import some_of
from vtorch.errors import DataError, SettingsError, attempt
from vtorch.features.tracks import with_tracks
from vtorch.files.audio import Audio
from vtorch.files.ema import Articulation
from vtorch.rendering.ema_to_speech import steady_level
from vtorch.rendering.settings import ConversionSettings
from vtorch.rendering.timing import retimed
from vtorch.room.domain import GARBLED
from vtorch.runtime import batch_seconds, full_precision, read_ahead, seeded
from vtorch.settings.config import require, require_choice
from vtorch.synthesize import Vocoder
from vtorch.voice.voice import Voice

logger = logging.getLogger(__name__)


@dataclass
class _Work:
    """One recording on its way through."""

    given: Input
    wave: Tensor
    pieces: list[Piece]
    level: float  # of the speech; NaN if there is one piece, which can tell it itself
    output: Joiner = field(default_factory=Joiner)
    holds_speech: bool = False
    warning: str | None = None  # why the first piece that is out of the model's domain is so
    garbled: str | None = None  # the same for the first whose words would be lost


class Pipeline:
    """A voice with the options of a conversion, which are checked once."""

    def __init__(self, voice: Voice, options: ConversionSettings, device: torch.device) -> None:
        voice.task.check_options(options)
        if options.speaker:
            names = voice.record.speakers or [voice.record.target.name]
            require_choice("speaker", options.speaker, names)
        self.vocoder: Vocoder = voice.vocoder_for(options.synthesis).to(device)
        synthesis = f"synthesis={options.synthesis or voice.settings.synthesis}"
        require(
            not self.vocoder.keeps_pitch
            or (not options.pitch_shift and options.pitch_strength is None),
            f"{synthesis} keeps the pitch. Change it with another synthesis.",
        )
        require(
            not (self.vocoder.reads_waves and options.changes_timing),
            f"{synthesis} keeps the timing. Change it with another synthesis.",
        )
        if options.timing == "target" and not hasattr(voice.pace, "weights"):
            cause = "had no parallel sentences" if voice.record.alone else "is of an earlier vtorch"
            again = "" if voice.record.alone else "Train it again, or "
            raise SettingsError(
                f"timing=target needs the target's pace, and this model {cause}. "
                + f"{again}set speed=, or timing=reference.".capitalize()
            )
        require(
            not (options.ignores_ema and voice.needs_ema), f"{voice.needs_ema}, so it needs EMA."
        )
        self.options = replace(options, pitch="melody") if self.vocoder.keeps_pitch else options
        self.voice, self.device, self.reader = voice, device, Reader(voice, options)

    def files(self, recordings: Sequence[Recording]) -> Iterator[Conversion | DataError]:
        """Each one's conversion or its problem, in order."""

        def seconds(given: Input | DataError) -> float:
            return given.audio.seconds if isinstance(given, Input) else 0

        self.reader.pair(recordings)
        inputs = (attempt(self.reader.recording, each) for each in recordings)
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
            if not self.options.live:  # a stream reads it at its own rate
                del given.audio
            problem = band_problem(hertz, source.profile.bandwidth)
            if problem and "mcep" in source.columns.streams:
                works.append(DataError(f"{given.name}: {problem}."))
                continue
            movement = None if self.reader.has_audio else given.track
            pieces = cut(wave, grid, movement.positions if movement else None, bool(given.timing))
            level = whole_level(wave, pieces, grid) if len(pieces) > 1 else np.nan
            works.append(_Work(given, wave, pieces, level))
        todo = [(work, piece) for work in works if isinstance(work, _Work) for piece in work.pieces]
        # Slowing lengthens all that the vocoder works on.
        limit = min(self.options.speed, 1) * batch_seconds(self.device) / grid.frame_seconds + len(
            inputs
        )
        for batch in in_batches(todo, lambda each: each[1].stop - each[1].start, limit):
            self._convert_pieces(batch)
        return [w if isinstance(w, DataError) else attempt(self._finish, w) for w in works]

    def _convert_pieces(self, batch: list[tuple[_Work, Piece]]) -> None:
        voice = self.voice
        measured, waves = self._measured(batch)
        if self.options.live:  # a stream checks nothing, so it comes after the checks
            return
        with seeded(voice.settings.seed, self.device):
            frames = voice.render(measured, self.options, self._references(batch))
            if voice.task.makes_speech:
                waves = self._vocoded(frames, measured, waves)
            else:  # the speech stays as it is
                frames = frames.adding(mcep=measured["mcep"], f0=measured["f0"])
        frames = Streams({k: v for k, v in frames.items() if k != "predicted"}, frames.lengths)
        frames, samples = frames.to("cpu"), replace(waves, tape=waves.tape.float().cpu()).split()
        for index, (work, piece) in enumerate(batch):
            work.output.add(piece, frames.part(slice(index, index + 1)), samples[index], voice.grid)

    def _measured(self, batch: list[tuple[_Work, Piece]]) -> tuple[Streams, Waves]:
        """The pieces' streams and waves. What the checks find is noted in their `_Work`."""
        voice, grid = self.voice, self.voice.grid
        waves = Waves.of([work.wave[piece.samples(grid)] for work, piece in batch], grid)
        measured = Streams({"hop": waves.frames.values}, waves.frames.lengths)
        measured = measured.adding(**steady_level(measured))
        if self.reader.has_audio:
            levels = torch.tensor([work.level for work, _ in batch], device=self.device)
            recorded, (measured, waves) = waves, voice.analyse(waves, levels)
            warnings = voice.domain(voice.source, measured, recorded)
            spoken = measured["holds_speech"][waves.frames.starts].tolist()
            for (work, piece), speech, warning in zip(batch, spoken, warnings, strict=True):
                work.holds_speech |= speech
                place = f"from {piece.start * grid.frame_seconds:.0f} s, it " if piece.start else ""
                if warning and (speech or self.options.force):
                    work.warning = work.warning or place + warning
                if warning in GARBLED and speech and voice.task.makes_speech:
                    work.garbled = work.garbled or f"{place}{warning}"
        if tracks := [w.given.unedited.at(np.r_[p.frames]) for w, p in batch if w.given.unedited]:
            measured = measured.adding(reference_ema=with_tracks(measured, tracks)["ema"])
        if tracks := [w.given.track.at(np.r_[p.frames]) for w, p in batch if w.given.track]:
            measured = with_tracks(measured, tracks)
        return measured, waves

    def _references(self, batch: list[tuple[_Work, Piece]]) -> Streams | None:
        sounds = [work.given.timing[1] for work, _ in batch if work.given.timing]
        analyser = Analyser(self.voice.grid)
        return analyser.analyse(on_tape(sounds, analyser.grid, self.device)) if sounds else None

    def _vocoded(self, frames: Streams, measured: Streams, waves: Waves) -> Waves:
        """On the timeline of `frames`, to which the source's streams are brought too."""
        if self.options.changes_timing:
            silence = [waves.tape.new_zeros(length * waves.grid.hop) for length in frames.lengths]
            waves = Waves.of(silence, waves.grid)
            measured = retimed(measured, frames.batch("source_frame"))
        tape = self.vocoder(frames, measured, waves)
        require(
            tape.shape == waves.tape.shape,
            f"{type(self.vocoder).__name__}.forward must give a tape like that of its waves.",
        )
        return replace(waves, tape=tape)

    def _finish(self, work: _Work) -> Conversion:
        voice, name, seconds = self.voice, work.given.name, self.voice.grid.frame_seconds
        if self.reader.has_audio and not (work.holds_speech or self.options.force):
            raise DataError(f"{no_speech(name)} To convert it anyway, set force=true.")
        if work.garbled and not self.options.force:
            raise DataError(f"{name}: {work.garbled}. To convert it anyway, set force=true.")
        warning = work.warning if voice.task.makes_speech else None
        if warning:
            logger.warning("%s: %s.", name, warning)
        if self.options.live:
            heard = streamed(voice, name, work.given.audio, self.options.pitch_shift)
            return replace(heard, doubt=warning)
        frames, samples = work.output.joined()
        if work.given.timing and frames["other_sentence"].any() and not self.options.force:
            raise DataError(
                f"{name}: {work.given.timing[0]} doesn't sound like the same sentence. Check their "
                "names. To take its timing anyway, set force=true."
            )
        if not np.isfinite(samples.sum(dtype=np.float64)):
            raise DataError(f"{name}: its conversion holds NaN. Try another synthesis.")
        _tell_of_muting(name, frames["muted"], frames["source_frame"] * seconds)
        rate = voice.grid.rate
        if voice.upper_band and self.vocoder is voice.vocoder:
            samples = voice.upper_band(torch.from_numpy(samples)).numpy()
            rate = voice.upper_band.out_rate
        if voice.task.makes_speech and (decibels := limit_peaks(samples, rate)):
            logger.info("%s: lowered by %.1f dB so as not to clip", name, -decibels)
        times = np.arange(len(frames["f0"])) * seconds
        names, speaker = voice.target.track_names, self.options.speaker or ""
        tracks, sds = frames.get("tracks"), frames.get("tracks_sd")
        ema, positions = None, frames.get("ema", tracks)
        if positions is not None and (layout := voice.target.profile.layout):
            # The model predicts cleaned EMA, which may be a frame late or early.
            delay = {"keep": 0, "repeat": 1, "delete": -1}[voice.settings.cleanup.first_frame]
            positions = positions.reshape(len(times), -1, 2).astype(float)
            ema = Articulation(layout.sensors, positions, times - delay * seconds)
        if ema and tracks is not None and (own := voice.record.speakers.get(speaker)):
            places = [ema.sensors.index(sensor) for sensor in own.sensors]
            kept = [2 * place + axis for place in places for axis in (0, 1)]
            ema = Articulation(own.sensors, ema.positions[:, places], ema.times)
            names, tracks = [names[column] for column in kept], tracks[:, kept]
            sds = sds if sds is None else sds[:, kept]
        return Conversion(
            Audio(samples, rate),
            frames["mcep"],
            frames["f0"],
            times,
            frames["source_frame"] * seconds,
            ema,
            tracks={} if tracks is None else dict(zip(names, tracks.T, strict=True)),
            sd=sds,
            synthetic=voice.record.synthetic,
            doubt=warning,
        )


def _tell_of_muting(name: str, muted: np.ndarray, times: np.ndarray) -> None:
    edges = np.flatnonzero(np.diff(muted > 0.5, prepend=False, append=False)).reshape(-1, 2)
    if places := [f"{times[start]:.1f} to {times[stop - 1]:.1f} s" for start, stop in edges]:
        logger.warning(
            "%s: holds no speech from %s, so nothing is made there. force=true converts that too.",
            name,
            some_of(places, 3),
        )
