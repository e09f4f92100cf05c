"""Calibrating the standard deviations of predicted tracks on data that was not trained on.

A mapper knows only its errors in training, which are too small. So a second one is trained without
a quarter of the texts, and the first one's deviations are scaled as the second one's need there.
For new speakers, the deviations are those of the errors on speakers who are left out in turn.
"""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace

import torch
from torch import Tensor

from vtorch.corpus.splits import fold_tests
from vtorch.evaluate.ema_score import INTERVAL
from vtorch.model.frames import AlignedFrames
from vtorch.rendering.tracks import independent_tracks, tracks_and_std
from vtorch.training.training_set import TrainingSet
from vtorch.voice.record import qualified
from vtorch.voice.voice import Voice

logger = logging.getLogger(__name__)

_FOLDS, _SPEAKER_FOLDS = 4, 3
_COVERED = 0.88  # of the second's errors, for 90% of the first's; tuned on STEM-E2VA
_COVERED_OF_OTHERS = 0.92  # for 90% of a third speaker's, whose texts are new too
_MOST_SENTENCES = 200


def calibrate(voice: Voice, second: Voice, data: TrainingSet, frames: AlignedFrames) -> None:
    """`voice` has been trained on `frames`, and `second` is as `voice` was before that.

    Only sentences that are new to `second` are held out. Without any, `voice` stays as it is.
    """
    corpus = data.corpus
    if corpus.merge_repeats and not corpus.group:  # a split from a list has not been regrouped
        corpus = corpus.merge_repeats(corpus)
    pairs = {pair.name: pair for pair in corpus.pairs}
    trained = [pairs[name] for name in voice.record.trained_on]
    inherited = set(voice.record.inherited)
    new = [pair for pair in trained if qualified(pair.target.speaker, pair.name) not in inherited]
    groups = len({pair.group for pair in new})
    chosen = set(fold_tests(new, min(_FOLDS, groups))[0] if groups > 1 else new)
    if len(chosen) in (0, len(trained)):
        return
    held = [index for index, pair in enumerate(trained) if pair in chosen]
    held = held[:: -(-len(held) // _MOST_SENTENCES)]

    logger.info("Fitting again without %d sentences, to calibrate the deviations", len(held))
    second.mapper.learn(rest := _without(frames, held))
    if second.independent and voice.independent and voice.independent.share:
        second.independent.learn(rest)
    else:
        second.independent = None
    unseen = data.source.streams.chosen(held)
    tracks, std = tracks_and_std(second, unseen)
    needed = (_errors(voice, tracks, data, held) / std).nanquantile(_COVERED, 0) / INTERVAL
    needed = needed.where(needed.isfinite(), needed.nanmean())  # none of those has the sensor
    # With more to learn, the first overfits less, and so has larger deviations of its own.
    voice.calibration = needed * std.mean(0) / tracks_and_std(voice, unseen)[1].mean(0)


def calibrate_for_new_speakers(
    voice: Voice, untrained: Callable[[], Voice], data: TrainingSet, frames: AlignedFrames
) -> None:
    """`frames` are those of `voice.independent`, and begin with the sentences of `data`."""
    speakers = {pair.name: pair.target.speaker for pair in data.corpus.pairs}
    names, errors = list(voice.record.speakers), []
    for fold in range(min(_SPEAKER_FOLDS, len(names))):
        left = names[fold::_SPEAKER_FOLDS]
        logger.info("Fitting again without %s, to calibrate for new speakers", ", ".join(left))
        held = [at for at, name in enumerate(voice.record.trained_on) if speakers[name] in left]
        second = untrained()
        assert second.independent
        second.independent.learn(_without(frames, held))
        held = held[:: -(-len(held) // _MOST_SENTENCES)]
        tracks = independent_tracks(second, data.source.streams.chosen(held))
        errors.append(_errors(voice, tracks, data, held))
    voice.new_speaker_std = torch.cat(errors).nanquantile(_COVERED_OF_OTHERS, 0) / INTERVAL


def _errors(voice: Voice, tracks: Tensor, data: TrainingSet, sentences: Sequence[int]) -> Tensor:
    """(N, K) absolute errors; NaN for a sensor that the speaker lacks."""
    truth = data.target.streams.chosen(sentences)
    errors = (tracks - voice.task.tracks(truth)).abs()  # type: ignore[attr-defined]
    if "ema_known" in truth:
        errors.masked_fill_(~truth["ema_known"].repeat_interleave(2, 1), torch.nan)
    return errors


def _without(frames: AlignedFrames, sentences: Sequence[int]) -> AlignedFrames:
    owners = frames.target.owner[frames.target_rows]
    [kept] = (~torch.isin(owners, torch.tensor(sentences, device=owners.device))).nonzero().T
    source, target = frames.source_rows[kept], frames.target_rows[kept]
    return replace(frames, source_rows=source, target_rows=target, weight=frames.weight[kept])
