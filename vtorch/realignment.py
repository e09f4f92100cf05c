"""Matching the two speakers' frames: first as they are, then through a mapper (paper, 3.1)."""

import torch
from torch import Tensor
from torch.nn.functional import max_pool1d

from vtorch.align import dtw
from vtorch.analysis.acoustics import Utterance
from vtorch.batch import Batch, runs
from vtorch.features.speaker import SpeakerModel
from vtorch.generate.mlpg import mlpg, smooth
from vtorch.model.frames import AlignedFrames
from vtorch.model.mappers import Mapper
from vtorch.settings import Settings

_FRAMES_AT_ONCE = 100_000
_PAUSE_FRAMES = 80  # of a pause that are kept beside speech
_ENERGY_WEIGHT = 0.3


class ParallelFrames:
    """Both speakers' vectors, and which of their frames and columns DTW compares."""

    def __init__(
        self,
        source: SpeakerModel,
        target: SpeakerModel,
        source_utterances: list[Utterance],
        target_utterances: list[Utterance],
        settings: Settings,
    ) -> None:
        self._settings, self._order = settings, source.analyser.grid.order
        self._utterances = source_utterances, target_utterances
        self._speakers = source, target
        self._vectors = _vectors(source, source_utterances), _vectors(target, target_utterances)
        self._kept = [[self._kept_frames(each) for each in side] for side in self._utterances]
        names = source.columns
        self._partner = [names.index(name) if name in names else -1 for name in target.columns]
        ema = range(target.acoustic_width, len(target.columns))
        self._ema_compared = list(ema) if settings.align.features == "all" else []

    def align(self, mapper: Mapper | None) -> AlignedFrames:
        """The source's own frames, along the path of their conversion by `mapper` if given."""
        source, target = self._vectors
        steps = [self._align_run(run, mapper) for run in runs(source.lengths, _FRAMES_AT_ONCE)]
        source_rows, target_rows, weight = map(torch.cat, zip(*steps, strict=True))
        static = torch.tensor(self._partner, device=weight.device)
        partner = torch.cat(
            [static, static.where(static < 0, static + source.values.shape[1] // 2)]
        )
        ema_columns = self._speakers[0].ema_columns(weight.device)
        return AlignedFrames(
            source, target, source_rows, target_rows, weight, partner, self._order, ema_columns
        )

    def _kept_frames(self, utterance: Utterance) -> Tensor:
        if self._settings.frames == "speech":
            return utterance.speech().nonzero()[:, 0]
        loud = utterance.active().float()[None]
        near = max_pool1d(loud, 2 * _PAUSE_FRAMES + 1, 1, _PAUSE_FRAMES)[0] > 0
        return (near & utterance.audible()).nonzero()[:, 0]

    def _align_run(self, run: slice, mapper: Mapper | None) -> tuple[Tensor, Tensor, Tensor]:
        source, target = (vectors.part(run) for vectors in self._vectors)
        if mapper is None:
            shared = [column for column in self._ema_compared if self._partner[column] >= 0]
            emas = source.values[:, [self._partner[c] for c in shared]], target.values[:, shared]
            compared = [
                torch.cat([self._acoustics(side[run]), ema], 1)
                for side, ema in zip(self._utterances, emas, strict=True)
            ]
        else:
            columns = [*range(self._order), *self._ema_compared]
            prediction = mapper.predict(source)
            converted = smooth(mlpg(prediction.means, prediction.variances))
            compared = [converted.values[:, columns], target.values[:, columns]]

        rows, frames = [], []
        for vectors, values, kept in zip((source, target), compared, self._kept, strict=True):
            chosen = Batch.of(kept[run])
            rows.append(chosen.values + vectors.starts[chosen.owner])
            frames.append(chosen.like(vectors.like(values).with_deltas().values[rows[-1]]))
        if mapper is None and self._settings.align.normalise:
            frames = [side.centred() for side in frames]
        paths = dtw(*frames)
        x_start, y_start = (sum(vectors.lengths[: run.start]) for vectors in self._vectors)
        return x_start + rows[0][paths.source], y_start + rows[1][paths.target], paths.weight

    def _acoustics(self, utterances: list[Utterance]) -> Tensor:
        """c1 upwards. Normalising takes out the recordings' gains, and then c0 helps too."""
        mcep = torch.cat([utterance.mcep for utterance in utterances])
        if not self._settings.align.normalise:
            return mcep[:, 1:]
        mcep[:, 0] *= _ENERGY_WEIGHT
        return mcep


def _vectors(speaker: SpeakerModel, utterances: list[Utterance]) -> Batch:
    """Statics and deltas, a few utterances at a time, so that a large corpus is held only once."""
    lengths = tuple(map(len, utterances))
    vectors = Batch(utterances[0].mcep.new_empty(sum(lengths), 2 * len(speaker.columns)), lengths)
    for run in runs(lengths, _FRAMES_AT_ONCE):
        vectors.part(run).values.copy_(speaker.statics(utterances[run]).with_deltas().values)
    return vectors
