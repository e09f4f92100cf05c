"""Making the deviations of predicted EMA true of sentences that the mapper has not heard.

A mapper knows only its errors in training, which are too small. So a second one is trained without
a quarter of the texts, and the first one's deviations are scaled as the second one's need there.
"""

import logging
from collections.abc import Sequence
from dataclasses import replace

import torch

from vtorch.analysis.streams import Streams
from vtorch.corpus import Corpus
from vtorch.corpus.splits import fold_tests
from vtorch.evaluate.ema_score import INTERVAL
from vtorch.model.frames import AlignedFrames
from vtorch.voice.movements import positions_and_doubt
from vtorch.voice.voice import Voice

logger = logging.getLogger(__name__)

_FOLDS = 4
_COVERED = 0.88  # of the second's errors, for 90% of the first's: it has learned from less
_MOST_SENTENCES = 200


def calibrate(
    voice: Voice, corpus: Corpus, frames: AlignedFrames, source: Streams, target: Streams
) -> None:
    """`source` and `target` hold the sentences that the voice was trained on, in that order."""
    pairs = {pair.name: pair for pair in corpus.pairs}
    trained = [pairs[name] for name in voice.record.trained_on]
    if (groups := len({pair.group for pair in trained})) < 2:
        return
    chosen = set(fold_tests(trained, min(_FOLDS, groups))[0])
    held = [index for index, pair in enumerate(trained) if pair in chosen][:_MOST_SENTENCES]

    logger.info("Fitting again without %d sentences, to learn the size of its errors", len(held))
    # One member errs a little more than several, and costs less.
    rehearsal = Voice(voice.settings.changed({"conv.members": 1}), voice.record)
    rehearsal.source, rehearsal.target = voice.source, voice.target
    rehearsal.mapper.to(source.device).learn(_without(frames, held))
    unheard = source.chosen(held)
    positions, doubt = positions_and_doubt(rehearsal, unheard)
    errors = (positions - target.chosen(held)["ema"]).abs() / doubt
    needed = errors.sort(0).values[int(_COVERED * len(errors))] / INTERVAL
    # With more to learn, the first fits its training data less well, and so doubts more.
    voice.ema_calibration = needed * doubt.mean(0) / positions_and_doubt(voice, unheard)[1].mean(0)


def _without(frames: AlignedFrames, sentences: Sequence[int]) -> AlignedFrames:
    owners = frames.target.owner[frames.target_rows]
    [kept] = (~torch.isin(owners, torch.tensor(sentences, device=owners.device))).nonzero().T
    source, target = frames.source_rows[kept], frames.target_rows[kept]
    return replace(frames, source_rows=source, target_rows=target, weight=frames.weight[kept])
