"""Aligning two long takes of one text, and choosing where to cut them.

Pauses are removed first, so it doesn't matter where they fall or how long they are. The rest is
aligned locally, in segments, and then again after canonical correlation analysis of the matched
steps. The constants were checked on takes joined from CMU ARCTIC, VCC 2016 and STEM-E2VA.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool1d, cosine_similarity, max_pool1d, normalize, pad

from vtorch.align.chain import Side, chain
from vtorch.align.coarse import QUIETEST, canonical_axes, coarse_features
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
_DELTA_WEIGHT = 1.5
_FITTING_STEPS = 7500  # five minutes of speech are enough to fit the canonical axes
_PRIOR = 500  # steps
# The cosine similarity above which a match scores, in standard deviations of unrelated steps'.
_FIRST_THRESHOLDS, _LAST_THRESHOLD = (0.9, 1.3), 1.7
_SHARE_OF_USUAL = 0.72  # the last threshold is higher where the speakers match well
_PENALTY_IN_SPEECH, _PENALTY_IN_PAUSE = 1.0, 0.25

_CLEAR_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.24, 2.0
_SHORTEST_CUT, _LONGEST_CUT = 25, 150  # steps: 1 and 6 s of speech
_SLACK = 2  # steps by which a match may be off
_MARGIN, _FADING = 10, 3  # steps of a pause that are kept at most, and in noise
_LEAST_SHARED = 0.4  # of the speech in either take; chance matches up to a quarter


@dataclass(frozen=True)
class SpeechSteps:
    """The K steps of 40 ms in which a speaker speaks."""

    features: Tensor  # (K, 28) spectral features with their deltas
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
        frames = torch.column_stack([*measures, coarse_features(streams)])
        steps = avg_pool1d(frames.T, _STEP_FRAMES)
        power, level, voicing = steps[:3]
        loud = power > (QUIETEST * level).clamp_min(_ABOVE_NOISE * power.quantile(_NOISE_QUANTILE))
        voiced = max_pool1d((voicing * loud)[None], 2 * _NEAR_VOICING + 1, 1, _NEAR_VOICING)[0]
        [places] = (loud & (voiced > 0.5)).nonzero().T  # noise may be loud, but is seldom voiced
        spoken = steps[3:, places]
        if len(places):
            spoken = spoken - avg_pool1d(spoken, 2 * _MEAN_REACH + 1, 1, _MEAN_REACH, False, False)
        features = Batch.of([spoken.T]).with_deltas().values
        features[:, len(spoken) :] *= _DELTA_WEIGHT
        kept = places.cpu().numpy()
        pauses = (np.diff(kept, prepend=-1, append=len(power)) - 1) * _STEP_SECONDS
        return cls(features, kept, pauses, loud.cpu().numpy())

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
            allowed = (room >= room.max().clip(max=_SHORTEST_CUT)) | (
                pauses > _LONGEST_PAUSE_SECONDS
            )
            best = start + 1 + int(((pauses + 1e-6 * room) * allowed).argmax())  # ties: the middle
            waiting += [(best, stop), (start, best)]
        return found


def _margin(loud: np.ndarray) -> float:
    """The seconds to keep of a pause, going away from the speech: a breath, but no long noise."""
    quiet = np.flatnonzero(~loud[:_MARGIN])
    return (quiet[-1] + 1 if len(quiet) else _FADING) * _STEP_SECONDS


@full_precision()
def segments(source: SpeechSteps, target: SpeechSteps) -> list[np.ndarray]:
    """What both say, in order. A segment is (K, 2) matched steps of the source and the target."""
    x, y = source.features, target.features
    for threshold in _FIRST_THRESHOLDS:
        if not (found := _aligned(source, target, x[:_FITTING_STEPS], y, threshold)):
            return []
        ours, theirs = torch.as_tensor(np.concatenate(found), device=x.device).T
        x, y = source.features[ours], target.features[theirs]
        # Identical rows on both sides regularise the axes, which would overfit short takes.
        alike = torch.cat([x, y])[torch.arange(_PRIOR, device=x.device) * 2 * len(x) // _PRIOR]
        x_axes, y_axes = canonical_axes(torch.cat([x, alike]), torch.cat([y, alike]))
        x, y = source.features @ x_axes, target.features @ y_axes
    usual = float(cosine_similarity(x[ours], y[theirs]).mean())
    return _aligned(source, target, x, y, _LAST_THRESHOLD, _SHARE_OF_USUAL * usual)


def partners(source: Streams, target: Streams) -> list[tuple[int, int]]:
    """The recordings that say the same, by index, where both speakers keep to one order."""
    speech = SpeechSteps.of(source), SpeechSteps.of(target)
    owners = [
        np.searchsorted(np.cumsum(streams.lengths), _STEP_FRAMES * side.places, "right")
        for streams, side in zip((source, target), speech, strict=True)
    ]
    votes = Counter(
        (int(owners[0][i]), int(owners[1][j])) for each in segments(*speech) for i, j in each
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


def _aligned(
    source: SpeechSteps, target: SpeechSteps, x: Tensor, y: Tensor, stds: float, least: float = 0
) -> list[np.ndarray]:
    if min(len(x), len(y)) < _SHORTEST_CUT:
        return []
    x, y = normalize(x), normalize(y)
    deviation = float(((x.T @ x / len(x)) * (y.T @ y / len(y))).sum().sqrt())
    # One more column subtracts the threshold from every product.
    frames = pad(x, (0, 1), value=-max(stds * deviation, least)), pad(y, (0, 1), value=1)
    penalties = (
        np.interp(side.pauses, [0, _CLEAR_PAUSE_SECONDS], [_PENALTY_IN_SPEECH, _PENALTY_IN_PAUSE])
        for side in (source, target)
    )
    return chain(*map(Side, frames, map(x.new_tensor, penalties)))


def cuts(source: SpeechSteps, target: SpeechSteps) -> np.ndarray:
    """(B, 2, 2) for each cut, the steps at which it starts and stops in the source and the target.

    There are none if the takes have too little in common to be readings of one text.
    """
    parts = [part for each in segments(source, target) for part in _divided(each, source, target)]
    found = np.array(parts, int).reshape(-1, 2, 2)
    enough = np.diff(found).sum(0)[:, 0] > [_LEAST_SHARED * len(s.places) for s in (source, target)]
    return found if enough.any() else found[:0]


def _divided(
    segment: np.ndarray, source: SpeechSteps, target: SpeechSteps
) -> Iterator[list[list[int]]]:
    """The steps at which each part starts and stops. Parts end where both speakers pause."""
    ours, matched = segment.T
    near = (matched[:, None] + [0, *range(-_SLACK, _SLACK + 1)]).clip(matched[0], matched[-1])
    theirs = near[np.arange(len(near)), target.pauses[near].argmax(1)]
    shorter, longer = np.sort([source.pauses[ours], target.pauses[theirs]], axis=0)
    score = np.where(longer > _LONGEST_PAUSE_SECONDS, longer, shorter + 0.01 * longer)
    ours, theirs = np.r_[ours, ours[-1] + 1], np.r_[matched[0], theirs[1:], matched[-1] + 1]
    waiting = [(0, len(segment))]
    while waiting:
        start, stop = waiting.pop()
        inner = np.arange(start + 1, stop)
        roomy = np.minimum(inner - start, stop - inner) >= _SHORTEST_CUT
        inner = inner[roomy | (score[inner] > _LONGEST_PAUSE_SECONDS)]
        if len(inner) and (
            score[inner].max() >= _CLEAR_PAUSE_SECONDS or stop - start > _LONGEST_CUT
        ):
            best = inner[score[inner].argmax()]
            waiting += [(best, stop), (start, best)]
        elif min(stop - start, theirs[stop] - theirs[start]) >= _SHORTEST_CUT // 2:
            yield [[ours[start], ours[stop]], [theirs[start], theirs[stop]]]
