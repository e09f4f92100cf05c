"""Speech enhancement by time-frequency masking: dereverberation, denoising and equalisation.

A network learns the mask from augmented copies of the source's sentences. The mask is applied as a
filter before analysis. Its constants were tuned on held-out training sentences of VCC 2016.
"""

import math
from functools import cache

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from vtorch.analysis.grid import Grid
from vtorch.analysis.level import speech_power
from vtorch.analysis.streams import Streams
from vtorch.analysis.waveform import periodogram
from vtorch.analysis.waves import Waves
from vtorch.augmentation.rooms import add_rooms
from vtorch.batch import Batch
from vtorch.model.learning import optimise
from vtorch.model.network import Network
from vtorch.part import Part
from vtorch.room.deconvolution import deconvolved
from vtorch.runtime import chunks, generator
from vtorch.settings import RoomSettings
from vtorch.synthesize.mlsa import mlsa_filter

_BANDS = 40
_STRIDE, _STACKED = 2, 2  # a spectrum every 10 ms, and two of them in a step of the network
_FRAMES = _STRIDE * _STACKED
_UNITS, _DILATIONS = 64, (1, 2, 4, 1)
_FLOOR = 2e-6  # of the speech level
_COPY_SECONDS = 2.5
_STEPS_PER_COPY, _MOST_COPIES = 1.25, 4000
_EXAMPLES, _EXAMPLE_STEPS = 16, 48
_LEARNING_RATE = 1e-2
_LEFT_CLEAN = 0.22  # share of the copies
# Some of those repeat a short stretch, or one word or a held vowel would pass for a microphone.
_LOOPED, _SHORTEST_LOOP = 0.12, 0.015
_CLEAN_DB, _DEGRADED_DB, _BAD_DB = 1.5, 3.0, 15.0  # of the mean change that is wanted


class Enhancer(Part):
    def __init__(self, settings: RoomSettings) -> None:
        super().__init__(settings)
        self.net = Network((_STACKED + 3) * _BANDS, 2 * _STACKED * _BANDS, _UNITS, _DILATIONS)

    def forward(self, waves: Waves, levels: Tensor) -> tuple[Waves, Tensor]:
        """The enhanced waves, and (N,) how degraded they were, from 0 to 1.

        Recordings that need little are left exactly as they are.
        For pieces of longer recordings, `levels` (B,) are those of the wholes, or else NaN.
        """
        noisy = _bands(waves, levels)
        change = noisy.like(self._gains(noisy).abs().mean((1, 2)))
        decibels = 4.343 * change.mean(_sounding(noisy))
        strength = ((decibels - _CLEAN_DB) / (_DEGRADED_DB - _CLEAN_DB)).clamp(0, 1)
        degradation = (strength * decibels / _BAD_DB).clamp_max(1)[waves.frames.owner]
        if not any(degraded := (strength > 0).tolist()):
            return waves, degradation
        each = zip(waves.split(), degraded, strict=True)
        dry = [deconvolved(wave, waves.grid.rate) if needs else wave for wave, needs in each]
        waves = Waves.of(dry, waves.grid)
        gains = self._gains(_bands(waves, levels)) * strength[noisy.owner, None, None]
        frames = waves.frames
        place = Batch.counting(frames.lengths, gains.device).values
        place = (place / _STRIDE).minimum(_STACKED * noisy.sizes[frames.owner] - 1)
        place += _STACKED * noisy.starts[frames.owner]
        mcep = gains.flatten(0, 1) @ _transforms(waves.grid, gains.device)[1]
        mcep = torch.lerp(mcep[place.floor().long()], mcep[place.ceil().long()], 0.5)
        return waves.replacing(degraded, mlsa_filter(waves, mcep)), degradation

    def fit(self, streams: Streams, waves: Waves) -> None:
        draws, steps = generator(torch.initial_seed(), "enhancer"), self.settings.steps
        count, device = min(round(steps / _STEPS_PER_COPY) + 1, _MOST_COPIES), streams.device
        inputs, observed, targets = _examples(streams, waves, count, draws)
        each = len(inputs) // count
        copies, firsts = (
            torch.randint(most, (steps, _EXAMPLES, 1), generator=draws, device="cpu").to(device)
            for most in (count, each - _EXAMPLE_STEPS)
        )
        along = torch.arange(_EXAMPLE_STEPS, device=device)

        def minibatch(step: int) -> tuple[Tensor, ...]:
            return ((copies[step] * each + firsts[step] + along).flatten(),)

        def loss(rows: Tensor) -> Tensor:
            masked = self._masked(
                observed[rows], Batch(inputs[rows], (_EXAMPLE_STEPS,) * _EXAMPLES)
            )
            return (masked - targets[rows]).abs().mean()

        optimise(self, loss, steps, _LEARNING_RATE, orthogonal=True, minibatch=minibatch)

    def _gains(self, bands: Batch) -> Tensor:
        """(N, stacked, bands) of log power."""
        return self._masked(bands.values, bands.like(_inputs(bands))) - bands.values

    def _masked(self, bands: Tensor, inputs: Batch) -> Tensor:
        """`bands` after a gentle correction, and a gate that can shut hard."""
        correction, gate = self.net(inputs).unflatten(1, (2, _STACKED, _BANDS)).unbind(1)
        gain = (correction + 2 * logsigmoid(3 * gate + 2)).exp()
        return ((bands.exp() - _FLOOR).clamp_min(0) * gain + _FLOOR).log()


def _examples(streams: Streams, waves: Waves, count: int, draws: torch.Generator) -> list[Tensor]:
    """For `count` equally long copies in a row: the inputs, the bands, and the clean bands."""
    grid, device = waves.grid, streams.device
    # They are cut from the sentences joined, each at a level of 1 and with its own pauses.
    levels = streams["level"][streams.batch("level").starts]
    speech = torch.cat(list(map(torch.div, waves.split(), levels.sqrt())))
    along = torch.arange(length := round(_COPY_SECONDS * grid.rate), device=device)
    place, kind, share = torch.rand(3, count, 1, generator=draws, device="cpu").to(device)
    starts = (place * len(speech)).long()
    loops = (length * _SHORTEST_LOOP**share).long().where(kind < _LOOPED, length)
    rooms, parts = [generator(torch.initial_seed(), f"room {n}") for n in range(count)], []
    for some in chunks(count, length, device):
        clean = speech[(starts[some] + along % loops[some]) % len(speech)]
        noisy = clean.where(kind[some] < _LEFT_CLEAN, add_rooms(clean, grid.rate, rooms[some]))
        observed, targets = (_bands(Waves.of(each.unbind(), grid)) for each in (noisy, clean))
        parts.append((_inputs(observed), observed.values, targets.values))
    return list(map(torch.cat, zip(*parts, strict=True)))


def _bands(waves: Waves, levels: Tensor | None = None) -> Batch:
    """(N, stacked, bands) log power, against the level of each recording's speech."""
    grid, frames, device = waves.grid, waves.frames, waves.tape.device
    steps = frames.every(_FRAMES)
    rows = frames.neighbours(range(0, _FRAMES, _STRIDE), steps.values).flatten()
    window, parts = torch.hann_window(grid.fft_size, device=device), []
    window /= window.norm()
    for some in chunks(len(rows), 2 * grid.fft_size, device):
        power = periodogram(waves.windows(len(window), rows[some]).mul_(window), grid)
        parts.append(power @ _transforms(grid, device)[0])
    bands = torch.cat(parts).unflatten(0, (-1, _STACKED))
    level = speech_power(steps.like(bands[:, 0] @ _transforms(grid, device)[2]))
    level = level if levels is None else level.where(levels.isnan(), levels)
    return steps.like((bands / level[steps.owner, None, None] + _FLOOR).log())


def _inputs(bands: Batch) -> Tensor:
    """(N, (stacked + 3) bands) with three means of the whole recording.

    That of its power tells of the microphone, and that of its reciprocal of the noise.
    """
    first, weight = bands.values[:, 0], _sounding(bands)[:, None] + 1e-12
    loud, quiet = (sign * bands.like((sign * first).exp()).mean(weight).log() for sign in (1, -1))
    means = torch.stack([loud, bands.like(first).mean(weight), quiet], 1)[bands.owner]
    return (torch.cat([bands.values, means], 1).flatten(1) + 5) / 3


def _sounding(bands: Batch) -> Tensor:
    """(N,) Digital silence, and the fade beside it, is an editor's and says nothing of the room."""
    sounding = bands.values[:, 0, 2:].amax(1) > math.log(1.001 * _FLOOR)  # above any DC offset
    return sounding[bands.neighbours([-2, 0, 2])].all(1)


@cache
def _transforms(grid: Grid, device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
    """Power in bins to bands (K, bands); their log gains to a mel-cepstrum; each band's width."""
    warped = torch.tensor(grid.warped_frequencies(grid.fft_size), device="cpu")
    centres = torch.arange(0.5, _BANDS, device="cpu", dtype=torch.float64)
    triangles = (1 - (warped[:, None] / torch.pi * _BANDS - centres).abs()).clamp_min(0)
    orders = torch.arange(grid.order + 1, device="cpu")
    cosines = (centres[:, None] * torch.pi / _BANDS * orders).cos() * (orders < _BANDS)
    to_mcep = cosines * torch.where(orders > 0, 1, 0.5) / _BANDS
    matrices = triangles / triangles.sum(0), to_mcep, triangles.sum(0) / len(warped)
    return tuple(matrix.float().to(device) for matrix in matrices)  # type: ignore[return-value]
