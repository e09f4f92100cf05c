"""Converting recordings: read, cut into pieces, analyse, predict, synthesise, join."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from vtorch.analysis import native
from vtorch.analysis.acoustics import Utterance, speech_power
from vtorch.analysis.bandwidth import bandwidth, much_narrower, narrowed
from vtorch.analysis.ema import duration_problem, read_on_grid
from vtorch.analysis.pieces import Piece, cut, hop_power
from vtorch.analysis.waveform import highpass
from vtorch.batch import runs
from vtorch.corpus import Recording
from vtorch.errors import DataError, SettingsError, attempt
from vtorch.features.cleanup import clean
from vtorch.files.audio import Audio, declared_seconds, read_audio, write_audio
from vtorch.files.ema import Articulation
from vtorch.files.reading import file_digest
from vtorch.rendering import parameters, synthesize
from vtorch.runtime import full_precision
from vtorch.settings import ConversionSettings
from vtorch.voice import Voice

logger = logging.getLogger(__name__)

_BATCH_FRAMES = 25_000
_HIGHEST_PEAK = 0.98


@dataclass(frozen=True)
class Conversion:
    """A converted recording, at the model's rate and as long as its input."""

    audio: Audio
    mcep: np.ndarray  # (T, order + 1), c0 first
    f0: np.ndarray  # (T,) Hz, 0 if unvoiced
    ema: Articulation | None  # the target's, if the model predicts positions

    def save(self, path: Path | str) -> None:
        """Write the audio as a 16-bit WAV file."""
        write_audio(Path(path), self.audio)


@dataclass
class _Job:
    """One recording on its way through."""

    recording: Recording
    wave: Tensor
    ema: Tensor | None  # (T, S, 2)
    pieces: list[Piece]
    level: Tensor | None  # of the speech, if there are several pieces; one may be all pause
    output: Tensor
    frames: list[tuple[Tensor, Tensor, Tensor]] = field(default_factory=list)  # mcep, F0, EMA


def convert_all(
    voice: Voice, recordings: Sequence[Recording], options: ConversionSettings, device: torch.device
) -> Iterator[tuple[Recording, Conversion | DataError]]:
    """Each recording's conversion or its problem, in order, a batch of recordings at a time."""
    if (options.synthesis or voice.settings.synthesis) == "differential" and options.pitch_shift:
        raise SettingsError(
            "synthesis=differential keeps the pitch. Shift it with another synthesis."
        )
    if options.without_ema and not voice.source.has_mcep:
        raise SettingsError("This model (feature=ema) predicts from EMA alone, so it needs EMA.")
    period = voice.source.analyser.grid.frame_seconds
    sizes = [round(declared_seconds(recording.audio) / period) for recording in recordings]
    for run in runs(sizes, _BATCH_FRAMES):
        yield from zip(
            recordings[run], _convert(voice, recordings[run], options, device), strict=True
        )


@full_precision()
def _convert(
    voice: Voice, recordings: Sequence[Recording], options: ConversionSettings, device: torch.device
) -> list[Conversion | DataError]:
    jobs = [attempt(_read, voice, recording, options, device) for recording in recordings]
    pieces = [(job, piece) for job in jobs if isinstance(job, _Job) for piece in job.pieces]
    for run in runs([piece.stop - piece.start for _, piece in pieces], _BATCH_FRAMES):
        _convert_pieces(voice, pieces[run], options)
    return [job if isinstance(job, DataError) else _finish(voice, job) for job in jobs]


def _read(
    voice: Voice, recording: Recording, options: ConversionSettings, device: torch.device
) -> _Job:
    analyser, channel = voice.source.analyser, options.channel or recording.channel
    wave = analyser.wave(read_audio(recording.audio, channel), device)
    if voice.source.has_mcep:
        wave = _in_band(wave, voice, recording)
    grid = analyser.grid
    frames, pieces, level = grid.frames(len(wave)), cut(wave, grid), None
    ema = None if options.without_ema else _read_ema(voice, recording, frames, device)
    if len(pieces) > 1:
        parts = (highpass(wave[piece.samples(grid)], grid.rate) for piece in pieces)
        powers = [hop_power(part, grid)[p.own] for part, p in zip(parts, pieces, strict=True)]
        level = speech_power(torch.cat(powers))
    return _Job(recording, wave, ema, pieces, level, torch.empty_like(wave))


def _in_band(wave: Tensor, voice: Voice, recording: Recording) -> Tensor:
    """With the band that the model was trained on. It would take any other for another sound."""
    rate = voice.settings.rate
    hertz = bandwidth(wave, rate)
    if much_narrower(hertz, voice.bandwidth):
        raise DataError(
            f"{recording.audio}: holds nothing above {hertz / 1000:.1f} kHz, and this model needs "
            f"sound up to {voice.bandwidth / 1000:.1f} kHz. Convert a fuller recording, or train a "
            f"model with rate={max(8000, 2000 * int(hertz / 1000))}."
        )
    return narrowed(wave, rate, voice.bandwidth) if much_narrower(voice.bandwidth, hertz) else wave


def _read_ema(
    voice: Voice, recording: Recording, frames: int, device: torch.device
) -> Tensor | None:
    """(frames, S, 2), holding the last position where the EMA ends before the audio."""
    features, grid = voice.source.ema, voice.source.analyser.grid
    if features is None:
        return None
    if recording.ema is None:
        other = ", or set without_ema=true to do without" if voice.source.has_mcep else ""
        raise DataError(
            f"{recording.audio}: has no EMA file, which this model (feature="
            f"{voice.settings.feature}) reads. Put it beside the audio under the same name{other}."
        )
    positions = torch.as_tensor(
        read_on_grid(recording.ema, features.layout, grid)["positions"], device=device
    )
    if problem := duration_problem(len(positions), frames, grid):
        raise DataError(
            f"{recording.ema}: {problem}. Check that they belong together, and the rate."
        )
    # A recording from outside the training session has no known drift.
    positions = positions - features.drift.get(file_digest(recording.ema), 0)
    positions = clean(positions, voice.settings.cleanup, grid.frame_seconds)
    return positions[torch.arange(frames, device=device).clamp_max(len(positions) - 1)]


def _convert_pieces(
    voice: Voice, pieces: list[tuple[_Job, Piece]], options: ConversionSettings
) -> None:
    grid = voice.source.analyser.grid
    waves = [job.wave[piece.samples(grid)] for job, piece in pieces]
    sources = [
        _in_context(utterance, job, piece)
        for utterance, (job, piece) in zip(voice.source.analyser(waves), pieces, strict=True)
    ]
    statics = voice.predict(sources, options.generation).split()
    made = [parameters(voice, *each, options) for each in zip(sources, statics, strict=True)]
    synthesis = options.synthesis or voice.settings.synthesis
    render = partial(synthesize, synthesis, grid=grid, seed=voice.settings.seed)
    # Torch spreads its own work over the cores; WORLD needs threads for that.
    outputs = (native.on_all_cores if synthesis == "world" else map)(render, waves, sources, made)
    for (job, piece), output, frames, predicted in zip(pieces, outputs, made, statics, strict=True):
        piece.paste(job.output, output, grid)
        ema = predicted[piece.own, voice.target.acoustic_width :].clone()
        job.frames.append((frames.mcep[piece.own], frames.f0[piece.own], ema))


def _in_context(utterance: Utterance, job: _Job, piece: Piece) -> Utterance:
    """With its EMA, and with the level of its whole recording."""
    if job.level is not None:
        utterance = replace(utterance, level=job.level)
    return utterance if job.ema is None else utterance.with_ema(job.ema[piece.frames])


def _finish(voice: Voice, job: _Job) -> Conversion:
    grid = voice.target.analyser.grid
    peak = torch.linalg.vector_norm(job.output, torch.inf).item()
    if peak > _HIGHEST_PEAK:
        job.output.mul_(_HIGHEST_PEAK / peak)
        decibels = 20 * np.log10(peak / _HIGHEST_PEAK)
        logger.info("%s: lowered by %.1f dB so as not to clip", job.recording.name, decibels)
    mcep, f0, scores = (torch.cat(parts) for parts in zip(*job.frames, strict=True))
    articulation, features = None, voice.target.ema
    if features and (positions := features.positions(scores)) is not None:
        # The model predicts cleaned EMA, which may be a frame late or early.
        delay = {"keep": 0, "repeat": 1, "delete": -1}[voice.settings.cleanup.first_frame]
        times = (np.arange(len(positions)) - delay) * grid.frame_seconds
        articulation = Articulation(features.sensors, positions.double().cpu().numpy(), times)
    audio = Audio(job.output.cpu().numpy(), grid.rate)
    return Conversion(audio, mcep.cpu().numpy(), f0.cpu().numpy(), articulation)
