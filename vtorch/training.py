"""Training: analyse, align, fit, convert, align again (paper, section 3.1)."""

import logging
from dataclasses import dataclass

import torch
from torch import Tensor

from vtorch.align import dtw
from vtorch.analysis.acoustics import Analyser, Utterance
from vtorch.analysis.grid import Grid
from vtorch.batch import Batch, runs
from vtorch.converter import Converter
from vtorch.corpus import Corpus, Speaker
from vtorch.errors import DataError, SettingsError, attempt, raise_together
from vtorch.features.pitch import Pitch
from vtorch.features.sets import FeatureSet
from vtorch.features.speaker import EmaFeatures, SpeakerModel
from vtorch.generate.trajectory import generate
from vtorch.generate.variance import GlobalVariance
from vtorch.model.frames import AlignedFrames
from vtorch.model.mappers import Mapper
from vtorch.model.mappers.gmm import GMMMapper
from vtorch.runtime import full_precision
from vtorch.sentences import Side, load_sentences
from vtorch.settings import Settings
from vtorch.voice import Voice
from vtorch.workspace import Workspace, sentence_milliseconds

logger = logging.getLogger(__name__)

_FRAMES_ALIGNED_AT_ONCE = 300_000


@full_precision()
def train(
    corpus: Corpus, settings: Settings | None = None, workspace: Workspace | None = None
) -> Converter:
    """Learn a voice from all of `corpus`. Split it first to keep sentences for scoring."""
    settings, workspace = settings or Settings.create(), workspace or Workspace()
    features = FeatureSet.named(settings.feature)
    if features.uses_ema and corpus.source.layout is None:
        reason = corpus.source.no_ema_reason
        raise SettingsError(f"feature={settings.feature} needs the source's EMA. {reason}")
    if not corpus.pairs:
        raise DataError("There are no sentences to train on. Hold fewer out.")

    logger.info("Analysing %d pairs", len(corpus.pairs))
    with workspace.timing("analysis"):
        analysers = _analysers(corpus, settings, workspace)
        sentences = load_sentences(corpus, settings, analysers, workspace)
    source = _speaker(corpus.source, sentences.source, analysers[0], settings, features.uses_mcep)
    target = _speaker(corpus.target, sentences.target, analysers[1], settings, True)
    data = _Parallel.of(source, target, sentences.source, sentences.target, settings)

    aligner = None
    for number in range(settings.align.realignments + 1):
        logger.info(
            "Aligning and fitting, pass %d of %d", number + 1, settings.align.realignments + 1
        )
        with workspace.timing("alignment"):
            frames = data.aligned(aligner)
        with workspace.timing("fitting"):
            start = aligner and aligner.gmm
            if number < settings.align.realignments:
                aligner = GMMMapper.fit(frames, settings, start)
            else:
                mapper = Mapper.named(settings.mapper).fit(frames, settings, start)

    spectra = Batch.of([utterance.mcep[:, 1:] for utterance in sentences.target.utterances])
    names = tuple(pair.name for pair in sentences.corpus.pairs)
    variance = GlobalVariance.fit(spectra)
    voice = Voice(
        settings, source, target, mapper, variance, corpus.synthetic, names, sentences.left_out
    )
    return Converter(voice, workspace.device)


def _analysers(
    corpus: Corpus, settings: Settings, workspace: Workspace
) -> tuple[Analyser, Analyser]:
    grid, f0 = Grid(settings.analysis, settings.rate), settings.f0
    sources, targets = [p.source for p in corpus.pairs], [p.target for p in corpus.pairs]
    source_range = f0.source_range or workspace.f0_range(corpus.source.name, sources)
    target_range = f0.target_range or workspace.f0_range(corpus.target.name, targets)
    return Analyser(grid, f0.tracker, source_range), Analyser(grid, f0.tracker, target_range)


def _speaker(
    speaker: Speaker, side: Side, analyser: Analyser, settings: Settings, has_mcep: bool
) -> SpeakerModel:
    features, ema = FeatureSet.named(settings.feature), None
    if features.uses_ema and speaker.layout:
        tracks = [utterance.ema for utterance in side.utterances if utterance.ema is not None]
        ema = EmaFeatures.fit(features, tracks, speaker.layout, side.sensors, side.drift)
    has_prosody = has_mcep and settings.prosody == "converted"
    return SpeakerModel(
        speaker.name, analyser, Pitch.fit(side.utterances), has_mcep, has_prosody, ema
    )


@dataclass(frozen=True)
class _Parallel:
    """Both speakers' vectors, and which of their frames and columns DTW compares."""

    source: Batch
    target: Batch
    source_kept: list[Tensor]  # for each utterance, the frames to align
    target_kept: list[Tensor]
    utterances: list[Utterance]  # the source's
    partner: Tensor
    order: int
    compared: list[int]  # statics of the target

    @classmethod
    def of(
        cls, source: SpeakerModel, target: SpeakerModel, x: Side, y: Side, settings: Settings
    ) -> "_Parallel":
        vectors = source.statics(x.utterances).with_deltas()
        device, names = vectors.values.device, source.columns
        static = torch.tensor(
            [names.index(n) if n in names else -1 for n in target.columns], device=device
        )
        partner = torch.cat([static, static.where(static < 0, static + len(names))])
        order = source.analyser.grid.order
        compared = list(range(order))
        if settings.align.features == "all":
            compared += range(target.acoustic_width, len(target.columns))

        def kept(u):
            return (u.speech() if settings.frames == "speech" else u.power >= 0).nonzero()[:, 0]

        return cls(
            vectors,
            target.statics(y.utterances).with_deltas(),
            [kept(u) for u in x.utterances],
            [kept(u) for u in y.utterances],
            x.utterances,
            partner,
            order,
            compared,
        )

    def aligned(self, aligner: Mapper | None) -> AlignedFrames:
        columns = self.compared
        if aligner:
            prediction = aligner.predict(self.source)
            guess = generate(prediction.means, prediction.variances, True, None)
            guess = guess.like(guess.values[:, columns])
        else:
            columns = [c for c in columns if c < self.order or self.partner[c] >= 0]
            mcep = torch.cat([u.mcep[:, 1:] for u in self.utterances])
            guess = self.source.like(
                torch.cat([mcep, self.source.values[:, self.partner[columns[self.order :]]]], 1)
            )
        guess = guess.with_deltas()
        goal = self.target.like(self.target.values[:, columns]).with_deltas()
        x_rows = Batch.of([k + s for k, s in zip(self.source_kept, self.source.starts)])
        y_rows = Batch.of([k + s for k, s in zip(self.target_kept, self.target.starts)])
        paths = dtw(
            x_rows.like(guess.values[x_rows.values]), y_rows.like(goal.values[y_rows.values])
        )
        return AlignedFrames(
            self.source,
            self.target,
            x_rows.values[paths.source],
            y_rows.values[paths.target],
            paths.weight,
            self.partner,
            self.order,
        )
