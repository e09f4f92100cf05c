"""Training: analyse, align, fit, convert, align again (paper, section 3.1)."""

import logging
from dataclasses import replace

import torch

from vtorch.analysis.acoustics import Analyser
from vtorch.analysis.grid import Grid
from vtorch.batch import Batch
from vtorch.converter import Converter
from vtorch.corpus import Corpus, Speaker
from vtorch.errors import DataError, SettingsError
from vtorch.features.pitch import Pitch
from vtorch.features.sets import FeatureSet
from vtorch.features.speaker import EmaFeatures, SpeakerModel
from vtorch.generate.mlpg import mlpg
from vtorch.generate.variance import SentenceVariance, SpeechVariance
from vtorch.model.mappers import Mapper
from vtorch.model.mappers.gmm import GMMMapper
from vtorch.realignment import ParallelFrames
from vtorch.runtime import full_precision
from vtorch.sentences import Sentences, Side, load_sentences
from vtorch.settings import Settings
from vtorch.voice import Voice
from vtorch.workspace import Workspace

logger = logging.getLogger(__name__)

_ALIGNER_FRAMES = 400_000  # of about 450 sentences; only the final mapper gains from more
_VARIANCE_SENTENCES = 50  # enough to measure how much variance conversion loses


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
        band = workspace.bandwidth([pair.source for pair in sentences.corpus.pairs], analysers[0])
    source = _speaker(corpus.source, sentences.source, analysers[0], settings, features.uses_mcep)
    source = replace(source, ignores_edge=settings.analysis == "world")
    target = _speaker(corpus.target, sentences.target, analysers[1], settings, has_mcep=True)
    parallel = ParallelFrames(
        source, target, sentences.source.utterances, sentences.target.utterances, settings
    )
    mapper = _fit_and_realign(parallel, settings, workspace)
    with workspace.timing("variance"):
        variance = _global_variance(sentences, source, mapper, settings)
    names = tuple(pair.name for pair in sentences.corpus.pairs)
    voice = Voice(
        settings,
        source,
        target,
        mapper,
        variance,
        band,
        corpus.synthetic,
        names,
        sentences.left_out,
    )
    return Converter(voice, workspace.device)


def _analysers(
    corpus: Corpus, settings: Settings, workspace: Workspace
) -> tuple[Analyser, Analyser]:
    grid, f0 = Grid(settings.analysis, settings.rate), settings.f0
    sources, targets = [p.source for p in corpus.pairs], [p.target for p in corpus.pairs]
    source_range = workspace.f0_range(corpus.source.name, sources, f0.source_range)
    target_range = workspace.f0_range(corpus.target.name, targets, f0.target_range)
    return Analyser(grid, f0.tracker, source_range), Analyser(grid, f0.tracker, target_range)


def _speaker(
    speaker: Speaker, side: Side, analyser: Analyser, settings: Settings, has_mcep: bool
) -> SpeakerModel:
    features, ema = FeatureSet.named(settings.feature), None
    if features.uses_ema and speaker.layout:
        tracks = [utterance.ema for utterance in side.utterances if utterance.ema is not None]
        ema = EmaFeatures.fit(features, tracks, speaker.layout, side.sensors, side.drift)
    pitch = Pitch.fit(side.utterances)
    has_prosody = has_mcep and settings.prosody == "converted"
    return SpeakerModel(speaker.name, analyser, pitch, has_mcep, has_prosody, ema)


def _fit_and_realign(parallel: ParallelFrames, settings: Settings, workspace: Workspace) -> Mapper:
    """A GMM re-aligns for every mapper. Each goes on from the last, where FestVox starts afresh."""
    aligner, passes = None, settings.align.realignments + 1
    for number in range(1, passes + 1):
        logger.info("Aligning and fitting, pass %d of %d", number, passes)
        with workspace.timing("alignment"):
            frames = parallel.align(aligner)
        with workspace.timing("fitting"):
            if number < passes:
                some = frames.thinned(_ALIGNER_FRAMES)
                aligner = GMMMapper.fit(some, settings, aligner.gmm if aligner else None)
    with workspace.timing("fitting"):
        return Mapper.named(settings.mapper).fit(frames, settings, aligner.gmm if aligner else None)


def _global_variance(
    sentences: Sentences, source: SpeakerModel, mapper: Mapper, settings: Settings
) -> SentenceVariance | SpeechVariance:
    if settings.gv == "sentence":
        said = [
            utterance.mcep[utterance.audible(), 1:] for utterance in sentences.target.utterances
        ]
        return SentenceVariance.fit(Batch.of(said))
    some = slice(None, None, max(1, len(sentences.corpus.pairs) // _VARIANCE_SENTENCES))
    sources, targets = sentences.source.utterances[some], sentences.target.utterances[some]
    prediction = mapper.predict(source.statics(sources).with_deltas())
    converted = mlpg(prediction.means, prediction.variances)
    return SpeechVariance.fit(
        converted.like(converted.values[:, : source.analyser.grid.order]),
        torch.cat([utterance.active() for utterance in sources]),
        torch.cat([utterance.mcep[utterance.active(), 1:] for utterance in targets]),
    )
