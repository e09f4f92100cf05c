"""`live=true`: the trained voice converts augmented copies of its source, for its student to learn.

Copies differ by speed perturbation (Ko et al., 2015). The voice converts them as they are, and the
student reads some of them in random rooms, or with gaps.
"""

import logging
import math
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn.functional import pad

from vtorch.analysis.bandwidth import in_band
from vtorch.analysis.f0 import bridged
from vtorch.analysis.mcep import log_energy
from vtorch.analysis.waveform import resample
from vtorch.analysis.waves import Waves
from vtorch.analysis.workspace import Workspace
from vtorch.augmentation.rooms import add_rooms
from vtorch.batch import Batch, in_batches
from vtorch.corpus import Corpus, Recording
from vtorch.errors import DataError
from vtorch.evaluate.distortion import DECIBELS
from vtorch.live.part import ENERGY_CHANGE, PROSODY, Live
from vtorch.rendering.settings import ConversionSettings
from vtorch.runtime import batch_seconds, generator
from vtorch.settings.config import require
from vtorch.synthesize.learned import Learned
from vtorch.tasks import Task
from vtorch.voice.voice import Voice

logger = logging.getLogger(__name__)

# Tuned on held-out training sentences of VCC 2016.
_SPEEDS = 100, 94, 106, 97, 103, 91, 109  # per cent
_PIECE_SECONDS, _LEAST_SECONDS = 8, 2
_HELD_OUT = 25  # one piece in so many
_IN_ROOMS, _WITH_GAPS = 0.35, 0.2  # shares of the pieces
_PAUSE_SECONDS, _WITH_PAUSE = 1, 0.3  # after a share of those in rooms, for the noise to fill
_GAP_SHARE = 0.25
_FAINT = -2.9  # nepers from the speech level, where a frame has half the weight
_LEAST_WEIGHT = 0.1
_PROSODY_WEIGHTS, _CONTROL_WEIGHT = (4.0, 4.0, 2.0), 0.05
_MOST_STRETCH = 1.5
_USEFUL = 0.9  # of the baseline's error

_NOTE = "The live part"


@dataclass(frozen=True)
class Recipe:
    seconds: float  # of all the copies; a larger corpus has fewer
    delta_weight: float
    input_noise: float


# Speech must not jitter. Tracks, tuned on STEM-E2VA, are smooth anyway and overfit sooner.
_SPEECH, _TRACKS = Recipe(800, 3.0, 0.0), Recipe(2000, 1.0, 0.3)


@dataclass(frozen=True)
class Examples:
    features: Batch  # (steps, FEATURES)
    frames: Tensor  # (steps * HOPS, outputs) the teacher's
    weights: Tensor  # of the same shape

    @classmethod
    def joined(cls, parts: list["Examples"]) -> "Examples":
        return cls(
            Batch.of([each for part in parts for each in part.features.split()]),
            torch.cat([part.frames for part in parts]),
            torch.cat([part.weights for part in parts]),
        )


def live_recordings(corpus: Corpus, task: Task) -> list[Recording]:
    """The training recordings of the person who will speak, paired or not."""
    unpaired = [p.source for p in corpus.singles if p.source.speaker != corpus.target.name]
    unpaired += corpus.non_parallel
    has_source = not corpus.alone or task.pairs == "unused"
    paired = [pair.source for pair in corpus.pairs if has_source]
    require(
        bool(paired or unpaired),
        "live=true learns from the person who will speak. Give their recordings as corpus.source.",
    )
    return paired + unpaired


def distil(voice: Voice, recordings: list[Recording], workspace: Workspace) -> None:
    """Fit `voice.live`, and note in the voice's record how well it does on held-out speech."""
    live, rate = voice.live, voice.grid.rate
    assert live
    logger.info("Training the live part, for a delay of %g ms", live.delay_ms)
    recipe = _SPEECH if live.speech else _TRACKS
    pieces = _pieces(recordings, recipe.seconds, voice, workspace)
    held_out = pieces[len(pieces) // 2 % _HELD_OUT :: _HELD_OUT]
    del pieces[len(pieces) // 2 % _HELD_OUT :: _HELD_OUT]
    copies = _SPEEDS[: max(1, round(recipe.seconds * rate / sum(map(len, pieces))))]
    speeded = [resample(each, 100 * speed, 100 * 100, 16) for speed in copies for each in pieces]
    taught = _examples(voice, live, speeded, augment=True)
    weights = taught.weights * _importance(live, taught.frames)
    schedule = live.settings.steps, recipe.delta_weight, recipe.input_noise
    live.student.learn(taught.features.values, taught.frames, weights, *schedule)

    error, baseline = _calibrate(live, _examples(voice, live, held_out, augment=False))
    seconds, unit = sum(map(len, held_out)) / rate, voice.task.measure.unit
    note = (
        f"{_NOTE} has a delay of {live.delay_ms:g} ms. On {seconds:.0f} s of "
        f"{recordings[0].speaker}'s speech that it did not learn from, it is {error:.2f} {unit} "
        f"from the whole model's output, and a constant would be {baseline:.2f} {unit}."
    )
    if not error < _USEFUL * baseline:
        note += " It has learned next to nothing. Raise stream.steps, or record more speech."
        logger.warning("%s", note)
    others = [each for each in voice.record.notes if not each.startswith(_NOTE)]
    voice.record = replace(voice.record, notes=(*others, note))


def _pieces(
    recordings: list[Recording], most: float, voice: Voice, workspace: Workspace
) -> list[Tensor]:
    """Of a few seconds each, and evenly spread if there are more than `most` seconds."""
    rate = voice.grid.rate
    pieces: list[Tensor] = []
    for recording in recordings:
        [wave] = workspace.waves([recording], voice.grid).split()
        pieces += wave.tensor_split(-(-len(wave) // (_PIECE_SECONDS * rate)))
    seconds = sum(map(len, pieces)) / rate
    if len(pieces) < 2 or seconds < _LEAST_SECONDS:
        raise DataError(
            f"{recordings[0].speaker}: {seconds:.1f} s of recordings is too little for live=true. "
            "Record a few minutes."
        )
    return pieces[:: int(seconds // most) + 1]


def _examples(voice: Voice, live: Live, pieces: list[Tensor], augment: bool) -> Examples:
    grid = voice.grid
    parts: list[Examples] = []
    limit = batch_seconds(pieces[0].device) * grid.rate
    for some in in_batches(pieces, len, limit):
        frames, weights = _taught(voice, Waves.of(some, grid))
        for wave, *taught in zip(some, frames.split(), weights.split(), strict=True):
            draws = generator(voice.settings.seed, f"live {len(parts)}")
            room, pause, gaps = torch.rand(3, generator=draws, device="cpu").tolist()
            if augment and room < _IN_ROOMS:
                wave = pad(wave, (0, _PAUSE_SECONDS * grid.rate * (pause < _WITH_PAUSE)))
                [wave] = add_rooms(wave[None], grid.rate, [draws])
            heard = _with_gaps(wave, grid.rate, draws) if augment and gaps < _WITH_GAPS else wave
            parts.append(_aligned(live, wave, heard, *taught))
    return Examples.joined(parts)


def _with_gaps(wave: Tensor, rate: int, draws: torch.Generator) -> Tensor:
    """Time masking. Speech seldom starts at once, so without it a sudden onset would come late."""
    period, start, depth = torch.rand(3, generator=draws, device="cpu").tolist()
    cycles = torch.arange(len(wave), device=wave.device) / (rate * (0.5 + period / 2)) + start
    return wave.where(cycles.frac() > _GAP_SHARE, wave * 1e-2 ** (1 + 2 * depth))


def _taught(voice: Voice, waves: Waves) -> tuple[Batch, Batch]:
    """(N, outputs) the voice's frames, with their own log energy first; and (N,) their weights."""
    measured = voice.source.analyser.analyse(in_band(waves, voice.source.analyser.band)[0])
    rendered = voice.render(measured, ConversionSettings())
    if not (voice.task.makes_speech and isinstance(vocoder := voice.vocoder, Learned)):
        return rendered.batch("tracks"), rendered.batch("muted").like(1 - rendered["muted"])
    mcep, f0, level = rendered["mcep"], rendered.batch("f0"), measured["level"]
    controls = vocoder.controls(mcep, f0, level)
    energy, pitch = log_energy(mcep, voice.grid), bridged(f0, math.exp(voice.target.pitch.mean))
    frames = torch.column_stack([energy, pitch.log(), f0.values > 0, mcep[:, 1:], controls])
    return f0.like(frames), f0.like(torch.sigmoid(2 * (energy - _FAINT) - level.log()))


def _aligned(live: Live, wave: Tensor, heard: Tensor, frames: Tensor, weight: Tensor) -> Examples:
    """The steps of `heard`, which is `wave` with any gaps, with the teacher's frames for each."""
    features, heard_energy = live.read(live.from_silence(heard))
    energy = heard_energy if heard is wave else live.read(live.from_silence(wave))[1]
    places = live.times(len(features), wave.device).flatten() / live.grid.hop
    outside = (places < 0) | (places > len(frames) - 1)
    places = places.clamp(0, len(frames) - 1)
    before, after = places.floor().long(), places.ceil().long()
    pause = frames[frames[:, 0].argsort()[len(frames) // 20]]  # for speech, a quiet frame
    frames = frames[before].lerp(frames[after], places.frac()[:, None])
    weights = (weight[before] * ~outside).clamp_min(_LEAST_WEIGHT)[:, None].repeat(1, len(pause))
    if live.speech:
        frames = frames.where(~outside[:, None], pause)
        frames[:, 0] = (frames[:, 0] - energy).clamp(*ENERGY_CHANGE)
        weights[:, 0] = 1  # a pause's loudness matters, though its spectrum hardly does
        weights[:, 1] *= frames[:, 2].clamp_min(_LEAST_WEIGHT)  # F0, by voicing
    audible = heard_energy > energy + _FAINT
    return Examples(Batch.of([features]), frames, weights * audible[:, None])


def _importance(live: Live, frames: Tensor) -> Tensor:
    """(outputs,) of each z-score's error. The spectrum's are as in a distance in dB."""
    weights = torch.ones_like(frames[0])
    if live.speech:
        spread = frames[:, live.spectrum].std(0)
        weights[:PROSODY] = weights.new_tensor(_PROSODY_WEIGHTS)
        weights[live.spectrum] = spread / spread.mean()
        weights[live.spectrum.stop :] = _CONTROL_WEIGHT
    return weights


def _calibrate(live: Live, held_out: Examples) -> tuple[float, float]:
    """Set the stretch. Returns the RMS distance from the teacher, and that of a constant."""
    live.stretch = torch.ones_like(mean := live.student.mean)

    def power(values: Tensor) -> Tensor:
        return (values.square() * held_out.weights).sum(0) / held_out.weights.sum(0)

    spread = power(held_out.frames - mean)
    if live.speech:
        ratio = spread / (power(live(held_out.features) - mean) + 1e-12)
        live.stretch[PROSODY:] = ratio[PROSODY:].sqrt().clamp(1, _MOST_STRETCH)
    both = torch.stack([power(held_out.frames - live(held_out.features)), spread])
    distances = DECIBELS**2 * both[:, live.spectrum].sum(1) if live.speech else both.mean(1)
    error, baseline = distances.sqrt().tolist()
    return error, baseline
