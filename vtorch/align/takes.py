"""Finding what two long takes both say, and where to cut them.

Pauses are taken out first, so it doesn't matter where they fall or how long they are. What is
left is chained, and chained again along the directions in which the speakers moved together.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool1d, cosine_similarity, max_pool1d, normalize, pad

from vtorch.align.chain import Sequence, chain
from vtorch.align.sketches import QUIETEST, outline, shared_axes
from vtorch.analysis.analyser import Analyser
from vtorch.analysis.grid import FRAME_SECONDS, Grid
from vtorch.analysis.streams import Streams
from vtorch.analysis.waveform import on_tape
from vtorch.batch import Batch
from vtorch.files.audio import Audio
from vtorch.runtime import full_precision

ANALYSER = Analyser(Grid("baseline", 8000))
_STEP_FRAMES = 8
_STEP_SECONDS = _STEP_FRAMES * FRAME_SECONDS
_ANALYSED_SECONDS = 30  # at once

_NOISE_QUANTILE, _ABOVE_NOISE = 0.03, 3
_NEAR_VOICING, _MEAN_REACH = 3, 75  # steps
_SLOPE_WEIGHT = 1.5
_LEARNING_STEPS = 7500  # five minutes of speech show how the speakers move together
_PRIOR = 500  # steps
# The likeness at which a match starts to gain, in deviations of that of unrelated steps.
_FIRST_BARS, _LAST_BAR = (0.9, 1.3), 1.7
_SHARE_OF_USUAL = 0.72  # the last bar is higher where the speakers match well
_PRICE_IN_SPEECH, _PRICE_IN_PAUSE = 1.0, 0.25

_CLEAR_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.24, 2.0
_SHORTEST_CUT, _LONGEST_CUT = 25, 150  # steps: 1 and 6 s of speech
_SLACK = 2  # steps by which a match may be off
_MARGIN, _FADING = 10, 3  # steps of a pause that are kept at most, and in noise
_LEAST_SHARED = 0.4  # of the speech in either take; chance matches up to a quarter


@dataclass(frozen=True)
class SpeechSteps:
    """The K steps of 40 ms in which a speaker speaks."""

    outlines: Tensor  # (K, 28) with their slopes
    places: np.ndarray  # (K,) among all steps
    pauses: np.ndarray  # (K + 1,) seconds before each, and after the last
    loud: np.ndarray  # (all steps,) true for speech, and for noise above the background

    @classmethod
    def in_take(cls, audio: Audio, device: torch.device) -> "SpeechSteps":
        size = _ANALYSED_SECONDS * audio.rate
        parts = np.split(audio.samples, range(size, len(audio.samples) - audio.rate, size))
        tapes = (on_tape([Audio(part, audio.rate)], ANALYSER.grid, device) for part in parts)
        with full_precision():
            return cls.of(Streams.joined([ANALYSER.analyse(tape) for tape in tapes]))

    @classmethod
    def of(cls, streams: Streams) -> "SpeechSteps":
        """Of all the recordings in a row."""
        measures = [streams["power"], streams["level"], (streams["f0"] > 0).float()]
        steps = avg_pool1d(torch.column_stack([*measures, outline(streams)]).T, _STEP_FRAMES)
        power, level, voicing = steps[:3]
        loud = power > (QUIETEST * level).clamp_min(_ABOVE_NOISE * power.quantile(_NOISE_QUANTILE))
        voiced = max_pool1d((voicing * loud)[None], 2 * _NEAR_VOICING + 1, 1, _NEAR_VOICING)[0]
        [places] = (loud & (voiced > 0.5)).nonzero().T  # noise may be loud, but is seldom voiced
        spoken = steps[3:, places]
        if len(places):
            spoken = spoken - avg_pool1d(spoken, 2 * _MEAN_REACH + 1, 1, _MEAN_REACH, False, False)
        outlines = Batch.of([spoken.T]).with_deltas().values
        outlines[:, len(spoken) :] *= _SLOPE_WEIGHT
        kept = places.cpu().numpy()
        pauses = (np.diff(kept, prepend=-1, append=len(power)) - 1) * _STEP_SECONDS
        return cls(outlines, kept, pauses, loud.cpu().numpy())

    def times(self, start: int, stop: int) -> tuple[float, float]:
        """Where some steps start and end in seconds, with some of the pauses around them."""
        first, end = self.places[start], self.places[stop - 1] + 1
        before = min(self.pauses[start] / 2, _margin(self.loud[:first][::-1]))
        after = min(self.pauses[stop] / 2, _margin(self.loud[end:]))
        return float(first * _STEP_SECONDS - before), float(end * _STEP_SECONDS + after)

    def pieces(self, longest_seconds: float) -> list[tuple[float, float]]:
        """The times of pieces that end at the longest pauses, and hold no very long one."""
        found, waiting = [], [(0, len(self.places))]
        while waiting:
            start, stop = waiting.pop()
            if stop - start < _SHORTEST_CUT // 2:
                continue
            (begin, end), pauses = self.times(start, stop), self.pauses[start + 1 : stop]
            if end - begin <= longest_seconds and pauses.max() <= _LONGEST_PAUSE_SECONDS:
                found.append((begin, end))
                continue
            room = np.minimum(np.arange(len(pauses)), np.arange(len(pauses))[::-1]) + 1
            allowed = (room >= min(_SHORTEST_CUT, room.max())) | (pauses > _LONGEST_PAUSE_SECONDS)
            best = start + 1 + int(((pauses + 1e-6 * room) * allowed).argmax())  # ties: the middle
            waiting += [(best, stop), (start, best)]
        return found


def _margin(loud: np.ndarray) -> float:
    """The seconds to keep of a pause, going away from the speech: a breath, but no long noise."""
    quiet = np.flatnonzero(~loud[:_MARGIN])
    return (quiet[-1] + 1 if len(quiet) else _FADING) * _STEP_SECONDS


@full_precision()
def stretches(source: SpeechSteps, target: SpeechSteps) -> list[np.ndarray]:
    """What both say, in order. A stretch is (K, 2) matched steps of the source and the target."""
    x, y = source.outlines, target.outlines
    for bar in _FIRST_BARS:
        if not (found := _chained(source, target, x[:_LEARNING_STEPS], y, bar)):
            return []
        ours, theirs = torch.as_tensor(np.concatenate(found), device=x.device).T
        x, y = source.outlines[ours], target.outlines[theirs]
        # Some steps stand for both speakers, or axes fitted to short takes would match anything.
        alike = torch.cat([x, y])[torch.arange(_PRIOR, device=x.device) * 2 * len(x) // _PRIOR]
        x_axes, y_axes = shared_axes(torch.cat([x, alike]), torch.cat([y, alike]))
        x, y = source.outlines @ x_axes, target.outlines @ y_axes
    usual = float(cosine_similarity(x[ours], y[theirs]).mean())
    return _chained(source, target, x, y, _LAST_BAR, _SHARE_OF_USUAL * usual)


def partners(source: Streams, target: Streams) -> list[tuple[int, int]]:
    """The recordings that say the same, by index, where both speakers keep to one order."""
    speech = SpeechSteps.of(source), SpeechSteps.of(target)
    owners = [
        np.searchsorted(np.cumsum(streams.lengths), _STEP_FRAMES * side.places, "right")
        for streams, side in zip((source, target), speech, strict=True)
    ]
    votes = Counter(
        (int(owners[0][i]), int(owners[1][j])) for each in stretches(*speech) for i, j in each
    )
    spoken = Counter(owners[0].tolist())
    by_target = {j: i for (i, j), count in votes.most_common()[::-1] if 2 * count > spoken[i]}
    found = {i: j for j, i in by_target.items()}
    # A very short recording may match nothing, but lies next to its neighbours in both.
    for (i, j), step in product(list(found.items()), (-1, 1)):
        within = 0 <= i + step < len(source.lengths) and 0 <= j + step < len(target.lengths)
        if within and i + step not in found and j + step not in by_target:
            found[i + step], by_target[j + step] = j + step, i + step
    return sorted(found.items())


def _chained(
    source: SpeechSteps, target: SpeechSteps, x: Tensor, y: Tensor, bar: float, least: float = 0
) -> list[np.ndarray]:
    if min(len(x), len(y)) < _SHORTEST_CUT:
        return []
    x, y = normalize(x), normalize(y)
    deviation = float(((x.T @ x / len(x)) * (y.T @ y / len(y))).sum().sqrt())
    # One more column takes the bar off every product.
    frames = pad(x, (0, 1), value=-max(bar * deviation, least)), pad(y, (0, 1), value=1)
    prices = (
        np.interp(side.pauses, [0, _CLEAR_PAUSE_SECONDS], [_PRICE_IN_SPEECH, _PRICE_IN_PAUSE])
        for side in (source, target)
    )
    return chain(*map(Sequence, frames, map(x.new_tensor, prices)))


def cuts(source: SpeechSteps, target: SpeechSteps) -> np.ndarray:
    """(B, 2, 2) for each cut, the steps at which it starts and stops in the source and the target.

    There are none if the takes have too little in common to be readings of one text.
    """
    parts = [part for each in stretches(source, target) for part in _divided(each, source, target)]
    found = np.array(parts, int).reshape(-1, 2, 2)
    enough = np.diff(found).sum(0)[:, 0] > [_LEAST_SHARED * len(s.places) for s in (source, target)]
    return found if enough.any() else found[:0]


def _divided(
    stretch: np.ndarray, source: SpeechSteps, target: SpeechSteps
) -> Iterator[list[list[int]]]:
    """The steps at which each part starts and stops. Parts end where both speakers pause."""
    ours, matched = stretch.T
    near = (matched[:, None] + [0, *range(-_SLACK, _SLACK + 1)]).clip(matched[0], matched[-1])
    theirs = near[np.arange(len(near)), target.pauses[near].argmax(1)]
    shorter, longer = np.sort([source.pauses[ours], target.pauses[theirs]], axis=0)
    merit = np.where(longer > _LONGEST_PAUSE_SECONDS, longer, shorter + 0.01 * longer)
    ours, theirs = np.r_[ours, ours[-1] + 1], np.r_[matched[0], theirs[1:], matched[-1] + 1]
    waiting = [(0, len(stretch))]
    while waiting:
        start, stop = waiting.pop()
        inner = np.arange(start + 1, stop)
        roomy = np.minimum(inner - start, stop - inner) >= _SHORTEST_CUT
        inner = inner[roomy | (merit[inner] > _LONGEST_PAUSE_SECONDS)]
        if len(inner) and (
            merit[inner].max() >= _CLEAR_PAUSE_SECONDS or stop - start > _LONGEST_CUT
        ):
            best = inner[merit[inner].argmax()]
            waiting += [(best, stop), (start, best)]
        elif min(stop - start, theirs[stop] - theirs[start]) >= _SHORTEST_CUT // 2:
            yield [[ours[start], ours[stop]], [theirs[start], theirs[stop]]]
