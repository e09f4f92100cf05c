"""Speech detection, from the streams that every analysis measures.

Running speech is told from music and noise by a weighted sum of four cues, each averaged over 2 s:

flux      the spectral envelope never rests, as it does during a note
onsets    syllables swell, where notes and clicks start at once and noise stays level
glides    F0 keeps rising or falling; or, as in a whisper, unvoiced formants move fast
formants  the envelope has a peak above its first valley

A sustained vowel or a short word lacks the first three, and passes as a voice with formants.
The weights are a logistic regression's, rounded. It was fitted to ten speakers in quiet, noise and
rooms, against synthetic and recorded music. Much ensemble music still passes, since the threshold
must admit speech in a very reverberant room.
"""

from functools import cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from vtorch.analysis.grid import Grid
from vtorch.analysis.level import active, audible
from vtorch.analysis.streams import Streams
from vtorch.batch import Batch
from vtorch.checks.finding import Finding

LEAST_VOICE_SECONDS = 8  # a voice from 5 s loses over half of the words
_STEP = 4  # frames, which makes 20 ms
_REACH, _WORD = 50, 25  # steps: to either side of a mean, and of a sound too short to analyse
_BANDS, _LOW_HZ, _HIGH_HZ = 24, 200, 3400  # a telephone's band, which every sample rate holds
_SPEECH, _SURELY_NOT = 5.8, 5.0  # scores; clean speech has 7 to 10
# In steps. A quiet stretch may be a pause, so it must be three times as long.
_LEAST_STRETCH, _MARGIN, _FADE = 60, 10, 5


def detect_speech(measured: Streams, grid: Grid) -> tuple[Tensor, Tensor]:
    """(B,) `holds_speech` and (N,) `non_speech`, for the cost of one."""
    scores = _scores(measured, grid)
    return _any_speech(scores), _stretches(scores, measured)


def holds_speech(measured: Streams, grid: Grid) -> list[bool]:
    """Whether each recording has any speech, whisper, song or sustained vowel."""
    return _any_speech(_scores(measured, grid)).tolist()


def non_speech(measured: Streams, grid: Grid) -> Tensor:
    """(N,) 1 in long stretches without speech, 0 in speech and its pauses, and a fade between."""
    return _stretches(_scores(measured, grid), measured)


def no_speech(file: Path | str, recording: str | None = None) -> Finding:
    """What to say of a file that holds none."""
    cause = f"{file} holds no speech, only silence, noise, tones or music"
    remedy = "Check that it is the right file, and that the speech isn't in another channel."
    return Finding("no speech", "left out", cause, remedy, recording)


def check_amount(name: str, seconds: float) -> list[Finding]:
    """A refusal, if a speaker's recordings are too short for a voice from them alone."""
    cause = (
        f"{name}: has {seconds:.1f} s of recordings, and method=encoder needs "
        f"{LEAST_VOICE_SECONDS} s or more to learn a voice"
    )
    short = seconds < LEAST_VOICE_SECONDS
    return [Finding("too little speech", "refused", cause, "Add recordings.")] if short else []


def _any_speech(scores: Batch) -> Tensor:
    return scores.like((scores.values > _SPEECH).float()).mean() > 0


def _stretches(scores: Batch, measured: Streams) -> Tensor:
    frames = measured.batch("power")
    near = scores.like(scores.values > _SURELY_NOT).sum_within(_MARGIN) > 0
    # Number the stretches between speech, and sum each one's length.
    stretch = near.cumsum(0) + scores.owner
    quiet = (audible(measured) & ~active(measured))[frames.every(_STEP).values]
    weight = torch.where(quiet, 1, 3) * ~near
    lengths = weight.new_zeros(len(near) + len(frames.lengths)).index_add_(0, stretch, weight)
    inside = ~near & (lengths[stretch] >= 3 * (_LEAST_STRETCH - 2 * _MARGIN))
    share = scores.like(inside).mean_within(_FADE, torch.ones_like(inside))
    place = Batch.counting(frames.lengths, measured.device).values
    return (2 * share - 1).clamp_min(0)[scores.starts[frames.owner] + place // _STEP]


def _scores(measured: Streams, grid: Grid) -> Batch:
    """(N / 4,) the evidence for speech around each step; 0 in pauses and tones."""
    frames = measured.batch("power")
    steps = frames.every(_STEP)
    rows = frames.neighbours(range(-_STEP, _STEP), steps.values)
    to_bands, to_cepstrum = _transforms(grid, measured.device)
    bands = (measured["mcep"] @ to_bands)[rows].mean(1)
    bands = (bands - bands.amax(1, keepdim=True)).clamp_min(-60)
    cepstrum = bands @ to_cepstrum
    power = frames.values[rows]
    level = 10 * power.mean(1).log10()
    f0 = measured["f0"][frames.neighbours([-6, 0, 6], steps.values)]

    # Only sound that lasts 60 ms, within 20 dB of the loudest nearby, is weighed.
    lasting = level[steps.neighbours([-1, 0, 1])].amin(1)
    loudest = lasting[steps.neighbours(range(-3, 4))].amax(1)
    loudest = loudest[steps.neighbours(range(-21, 22, 7))].amax(1)
    loud = lasting > (loudest - 20).clamp_min(-120)
    # A voice, unlike a tone, has energy in many bands, both under and over 1.2 kHz.
    broad = bands.unflatten(1, (2, -1)).amax(2).amin(1) > -55
    broad &= ((bands > -45).sum(1) >= 10) & (f0[:, 1] < 800)
    click = power.amax(1) > 3.6 * power.mean(1)
    sound = loud & broad & ~click

    count = steps.like(loud).sum_within(_REACH).clamp_min(8)

    def mean(cue: Tensor) -> Tensor:
        return steps.like(cue * sound).sum_within(_REACH) / count

    # Each change is the lesser of that before and that after a step, so that a jump is none.
    around = steps.neighbours([-2, 0, 2])
    flux = cepstrum[around, 2:7].diff(dim=1).norm(dim=2).amin(1)  # dB, without gain and tilt
    swelling = level[around].diff().amin(1) > 0.5
    semitones = 12 * f0.log2().diff()
    voiced = semitones.abs().amax(1) < 2  # false where any is unvoiced
    gliding = voiced & (semitones.prod(1) > 0) & (semitones.abs().amin(1) > 0.1)
    whispered = (f0[:, 1] == 0) & (flux > 2.5)
    smooth = _BANDS * cepstrum @ to_cepstrum.T
    prominence = (smooth - smooth.cummin(1).values).amax(1)  # dB
    formants = mean((prominence / 8).clamp_max(1))
    score = (
        4 * mean((flux / 1.5).clamp_max(1))
        + 2 * (mean(swelling) / 0.15).clamp_max(1)
        + 4 * mean(gliding | whispered)
        + formants
    )

    # A sustained vowel keeps within a semitone, which a melody does not.
    pitch = steps.like(12 * (f0[:, 1].clamp_min(1) / 150).log2())
    centre = pitch.mean_within(_REACH, sound & voiced)
    variance = pitch.like(pitch.values.square()).mean_within(_REACH, sound & voiced) - centre**2
    human = (prominence > 5) | (semitones.abs().amax(1) > 0.04)  # formants or tremor
    clear = voiced & (measured["periodicity"][steps.values] > 0.8)
    vowel = (mean(clear & human) > 0.6) & (variance < 1)
    # Under 2 s of sound gives little evidence, so formants count for more, and a word needs only
    # voicing. Under 0.5 s gives none.
    peak = torch.segment_reduce(lasting, "max", lengths=steps.sizes, unsafe=True)[steps.owner]
    little = steps.like((lasting > peak - 20).float()).mean() * steps.sizes < 2 * _REACH
    sizes = steps.sizes[steps.owner]
    word = ((count < _WORD) | (sizes < 3 * _WORD)) & (mean(voiced) > 0.3)
    score = score + 1.3 * formants * little[steps.owner]
    score = score.masked_fill(vowel | word | (sizes < _WORD), torch.inf).where(sound, 0)
    # Music beside speech lowers the means, so a moving voice takes the best score nearby.
    best = score[steps.neighbours(range(-24, 25, 8))].amax(1)
    return steps.like(best.where(sound & gliding & (flux > 1), score))


@cache
def _transforms(grid: Grid, device: torch.device) -> tuple[Tensor, Tensor]:
    """(order + 1, 24) mel-cepstra to dB in mel bands, and (24, 9) those to their own cepstrum."""
    hertz = np.geomspace(700 + _LOW_HZ, 700 + _HIGH_HZ, _BANDS) - 700
    cosines = np.cos(np.outer(np.arange(_BANDS) + 0.5, np.arange(9)) * np.pi / _BANDS)
    both = decibels_at(hertz, grid), cosines * 2**0.5 / _BANDS
    first, second = (torch.tensor(m, dtype=torch.float32, device=device) for m in both)
    return first, second


def decibels_at(hertz: np.ndarray, grid: Grid) -> np.ndarray:
    """(order + 1, K) from mel-cepstra to the envelope's level at K frequencies."""
    warped = grid.warped_frequencies(grid.rate)[hertz.round().astype(int)]
    return 20 / np.log(10) * np.cos(np.outer(np.arange(grid.order + 1), warped))
