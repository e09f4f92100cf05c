"""Matching the two speakers' frames: the interface of `matcher=`, and DTW (paper, section 3.1)."""

import logging
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn.functional import normalize

from vtorch.align import dtw
from vtorch.analysis import level
from vtorch.analysis.streams import Streams
from vtorch.analysis.workspace import Workspace
from vtorch.batch import Batch, spans
from vtorch.encoder.content import Content
from vtorch.features import Columns
from vtorch.features.speaker import SpeakerModel
from vtorch.generate.mlpg import mlpg, smooth
from vtorch.model.frames import AlignedFrames
from vtorch.model.mappers.gmm import GMMMapper
from vtorch.part import Part
from vtorch.settings import Settings
from vtorch.settings.parts import BUILT_IN

logger = logging.getLogger(__name__)

_FRAMES_AT_ONCE = 100_000
_ALIGNER_FRAMES = 400_000  # of about 450 sentences; only the final mapper gains from more
_PAUSE_FRAMES = 80  # of a pause that are kept beside speech
_ENERGY_WEIGHT = 0.3


@dataclass(frozen=True)
class Vectors:
    """One speaker's training sentences, as the mapper reads or predicts them."""

    measured: Streams
    vectors: Batch  # (N, 2D) statics and deltas
    columns: Columns
    key: object  # stands for the measured acoustics

    @classmethod
    def of(cls, speaker: SpeakerModel, measured: Streams, key: object = None) -> "Vectors":
        """Worked out a part at a time, so that a large corpus is held only once."""
        empty = measured["f0"].new_empty(sum(measured.lengths), len(speaker.columns))
        vectors = Batch(empty, measured.lengths)
        for span in spans(measured.lengths, _FRAMES_AT_ONCE):
            vectors.part(span).values.copy_(speaker(measured.part(span)).with_deltas().values)
        return cls(measured, vectors, speaker.columns, key)


class Matcher(Part):
    kind = "matcher"

    def forward(self, source: Vectors, target: Vectors, workspace: Workspace) -> AlignedFrames:
        """The frames for a mapper to learn from, in the order of the source's sentences."""
        raise NotImplementedError


class DTW(Matcher):
    """Iterative alignment: of the features as they are, and then of a GMM's conversion of them.

    Each GMM goes on from the last, where FestVox starts afresh.
    """

    settings: Settings

    @classmethod
    def own_settings(cls, settings: Settings) -> Settings:
        return settings

    def forward(self, source: Vectors, target: Vectors, workspace: Workspace) -> AlignedFrames:
        settings = self.settings
        features = [name for name in target.columns.streams if name not in ("mcep", "prosody")]
        compared = features if settings.align.features == "all" else []
        # Runs that compare acoustics alone share their first alignment, whatever their features.
        key: tuple = source.key, target.key, settings.frames, settings.align.normalise
        if compared:  # a user's feature may be random, or have been defined again
            shipped = settings.feature in BUILT_IN["feature"]
            key += (settings.feature, settings.cleanup) if shipped else (object(),)

        def match(aligner: GMMMapper | None) -> list[Tensor]:
            parts = spans(source.vectors.lengths, _FRAMES_AT_ONCE)
            steps = [self._match(source, target, span, compared, aligner) for span in parts]
            return list(map(torch.cat, zip(*steps, strict=True)))

        with workspace.timing("alignment"):
            steps = workspace.remembered("first alignment", key, lambda: match(None))
        frames = _frames(source, target, *steps)
        for number in range(settings.align.realignments):
            logger.info("Aligning again, pass %d of %d", number + 1, settings.align.realignments)
            with workspace.timing("fitting"):
                aligner = GMMMapper(settings.gmm, source.columns, target.columns)
                aligner.fit(frames.thinned(_ALIGNER_FRAMES))
            with workspace.timing("alignment"):
                x, y, weight = match(aligner)
            frames = replace(
                frames, source_rows=x, target_rows=y, weight=weight, mixture=aligner.gmm
            )
        return frames

    def _match(
        self,
        source: Vectors,
        target: Vectors,
        span: slice,
        features: list[str],
        aligner: GMMMapper | None,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The rows and the weight of each step, for the sentences of `span`."""
        x, y = (side.columns.unpack(side.vectors.part(span)) for side in (source, target))
        if aligner:
            prediction = aligner(source.vectors.part(span))
            x = target.columns.unpack(smooth(mlpg(prediction.means, prediction.variances)))
            compared = [
                torch.cat([side[name] for name in ["mcep", *features]], 1) for side in (x, y)
            ]
        else:
            compared = [self._acoustics(side.measured.part(span)) for side in (source, target)]
            for name in features:  # the columns that both speakers have
                ours, theirs = source.columns.streams[name], target.columns.streams[name]
                shared = [column for column in theirs if column in ours]
                for at, (statics, names) in enumerate([(x, ours), (y, theirs)]):
                    chosen = statics[name][:, [names.index(column) for column in shared]]
                    compared[at] = torch.cat([compared[at], chosen], 1)

        rows, frames = [], []
        for side, values in zip((source, target), compared, strict=True):
            kept = kept_rows(side.measured.part(span), self.settings)
            rows.append(kept.values + sum(side.vectors.lengths[: span.start]))
            vectors = Batch(values, side.vectors.lengths[span]).with_deltas()
            frames.append(kept.like(vectors.values[kept.values]))
        if aligner is None and self.settings.align.normalise:
            frames = [side.centred() for side in frames]
        paths = dtw(*frames)
        return rows[0][paths.source], rows[1][paths.target], paths.weight

    def _acoustics(self, measured: Streams) -> Tensor:
        """c1 upwards. Normalising takes out the recordings' gains, and then c0 helps too."""
        energy, shape = measured["mcep"].tensor_split([1], 1)
        if not self.settings.align.normalise:
            return shape
        return torch.cat([_ENERGY_WEIGHT * energy, shape], 1)


def simultaneous(source: Vectors, target: Vectors, settings: Settings) -> AlignedFrames:
    """For two sides of the same recordings: each frame with itself."""
    rows = kept_rows(target.measured, settings).values
    return _frames(source, target, rows, rows, torch.ones(len(rows), device=rows.device))


def by_content(
    source: Vectors, target: Vectors, content: Content, settings: Settings
) -> AlignedFrames:
    """One pass of DTW on an encoder's features, which hardly depend on the speaker."""
    sides = source.measured, target.measured
    x, y = rows = [kept_rows(side, settings) for side in sides]
    features = (
        k.like(normalize(content(side)[k.values])) for side, k in zip(sides, rows, strict=True)
    )
    paths = dtw(*features)
    return _frames(source, target, x.values[paths.source], y.values[paths.target], paths.weight)


def _frames(
    source: Vectors, target: Vectors, x: Tensor, y: Tensor, weight: Tensor
) -> AlignedFrames:
    partner = torch.tensor(target.columns.partners(source.columns), device=weight.device)
    return AlignedFrames(source.vectors, target.vectors, x, y, weight, partner)


def kept_rows(measured: Streams, settings: Settings) -> Batch:
    """The rows to match: speech, and with `frames=all` the pauses beside it."""
    if settings.frames == "speech":
        return Batch(level.speech(measured), measured.lengths).rows_where()
    active = Batch(level.active(measured), measured.lengths)
    kept = (active.sum_within(_PAUSE_FRAMES) > 0) & level.audible(measured)
    # EMA that ends early may leave a recording no speech, and a path needs a frame.
    return active.like(kept | (active.like(kept.float()).mean() == 0)[active.owner]).rows_where()
