"""Calibrating the standard deviations of predicted tracks on sentences that were not trained on.

A mapper knows only its errors in training, which are too small. So a second one is trained without
a quarter of the texts, and the first one's deviations are scaled as the second one's need there.
"""

import logging
from collections.abc import Sequence
from dataclasses import replace

import torch

from vtorch.corpus.splits import fold_tests
from vtorch.evaluate.ema_score import INTERVAL
from vtorch.model.frames import AlignedFrames
from vtorch.rendering.tracks import tracks_and_std
from vtorch.training.training_set import TrainingSet
from vtorch.voice.voice import Voice

logger = logging.getLogger(__name__)

_FOLDS = 4
_COVERED = 0.88  # of the second's errors, for 90% of the first's; tuned on STEM-E2VA
_MOST_SENTENCES = 200


def calibrate(voice: Voice, second: Voice, data: TrainingSet, frames: AlignedFrames) -> None:
    """`voice` has been trained on `frames`, and `second` is as `voice` was before that."""
    pairs = {pair.name: pair for pair in data.corpus.pairs}
    trained = [pairs[name] for name in voice.record.trained_on]
    if (groups := len({pair.group for pair in trained})) < 2:
        return
    chosen = set(fold_tests(trained, min(_FOLDS, groups))[0])
    held = [index for index, pair in enumerate(trained) if pair in chosen][:_MOST_SENTENCES]

    logger.info("Fitting again without %d sentences, to calibrate the deviations", len(held))
    second.source, second.target = voice.source, voice.target
    second.mapper.learn(_without(frames, held))
    unseen, truth = data.source.streams.chosen(held), data.target.streams.chosen(held)
    tracks, std = tracks_and_std(second, unseen)
    errors = (tracks - voice.task.tracks(truth)).abs() / std  # type: ignore[attr-defined]
    needed = errors.sort(0).values[int(_COVERED * len(errors))] / INTERVAL
    # With more to learn, the first overfits less, and so has larger deviations of its own.
    voice.calibration = needed * std.mean(0) / tracks_and_std(voice, unseen)[1].mean(0)


def _without(frames: AlignedFrames, sentences: Sequence[int]) -> AlignedFrames:
    owners = frames.target.owner[frames.target_rows]
    [kept] = (~torch.isin(owners, torch.tensor(sentences, device=owners.device))).nonzero().T
    source, target = frames.source_rows[kept], frames.target_rows[kept]
    return replace(frames, source_rows=source, target_rows=target, weight=frames.weight[kept])
