"""Training: judge the corpus, describe each speaker, match their frames, and fit each part."""

import logging
from dataclasses import replace

import torch

from vtorch.analysis import level
from vtorch.analysis.streams import Streams
from vtorch.analysis.workspace import Workspace
from vtorch.conversion.converter import Converter
from vtorch.corpus import Corpus
from vtorch.errors import DataError
from vtorch.generate.mlpg import mlpg
from vtorch.generate.variance import SentenceVariance
from vtorch.model.frames import AlignedFrames
from vtorch.runtime import full_precision, seeded
from vtorch.settings import Settings, parts
from vtorch.training.matching import Simultaneous, Speech
from vtorch.training.profiles import judge_for_training, profile_of
from vtorch.training.requirements import require_fitting
from vtorch.training.waveforms import learn_from_waves
from vtorch.voice.voice import Record, Voice

logger = logging.getLogger(__name__)

_VARIANCE_SENTENCES = 50  # enough to measure how much variance conversion loses


@full_precision()
def train(
    corpus: Corpus, settings: Settings | None = None, workspace: Workspace | None = None
) -> Converter:
    """Learn a voice from all of `corpus`. Split it first to keep sentences for scoring."""
    settings, workspace = settings or Settings.create(), workspace or Workspace()
    notes = require_fitting(corpus, settings)
    if not corpus.pairs:
        raise DataError("There are no sentences to train on. Hold fewer out.")

    logger.info("Analysing %d pairs", len(corpus.whole()))
    with workspace.timing("analysis"):
        sentences = judge_for_training(corpus, settings, workspace)
    for name, reason in sentences.left_out.items():
        logger.warning("Left out %s: %s.", name, reason)
    notes += sentences.notes
    for note in notes:
        logger.warning("%s", note)
    usable, left_out = sentences.usable(corpus)
    sides = sentences.source, sentences.target
    profiles = [
        profile_of(sentences.source, "source", usable, settings),
        profile_of(sentences.target, "target", usable, settings),
    ]
    names = tuple(sentences.names[index] for index in usable)
    record = Record(profiles[0], profiles[1], corpus.synthetic, names, left_out, notes)

    with seeded(settings.seed, workspace.device):
        voice = Voice(settings, record).to(workspace.device).eval()
        speech = []
        for speaker, side in zip((voice.source, voice.target), sides, strict=True):
            # The training data is what is plausible.
            profile = replace(speaker.profile, reach=None)
            measured = side.chosen(usable, side.tracks(usable, settings.cleanup, profile))
            speaker.fit(measured)
            key = side.key, tuple(side.session.digests.values()), side.speaker.layout, names
            speech.append(Speech.of(speaker, measured, (key, measured.lengths)))
        kind = parts.named("matcher", settings.matcher)
        matcher = Simultaneous(settings) if corpus.alone else kind(kind.own_settings(settings))
        frames = matcher(*speech, workspace)
        _keep_steps(voice, frames)
        with workspace.timing("fitting"):
            logger.info("Fitting mapper=%s", settings.mapper)
            voice.mapper.learn(frames)
        if "mcep" in voice.target.columns.streams:
            with workspace.timing("variance"):
                _fit_variance(voice, speech[0].measured, speech[1].measured)
        if voice.vocoder.learns():
            with workspace.timing("vocoder"):
                learn_from_waves(voice.vocoder, sentences.target, usable, settings.seed, workspace)
        if voice.cleaner:
            with workspace.timing("cleaner"):
                learn_from_waves(voice.cleaner, sentences.source, usable, settings.seed, workspace)
    return Converter(voice.to(workspace.device).eval(), workspace.device)


def _keep_steps(voice: Voice, frames: AlignedFrames) -> None:
    sides = (frames.source, frames.source_rows), (frames.target, frames.target_rows)
    steps = [rows - side.starts[side.owner[rows]] for side, rows in sides]
    voice.steps = torch.stack(steps, 1).short()
    owner = frames.source.owner[frames.source_rows]
    voice.step_counts = torch.bincount(owner, minlength=len(frames.source.lengths))


def _fit_variance(voice: Voice, source: Streams, target: Streams) -> None:
    if isinstance(voice.variance, SentenceVariance):
        voice.variance.fit(target.batch("mcep").like(target["mcep"][:, 1:]), level.audible(target))
        return
    some = range(0, len(source.lengths), max(1, len(source.lengths) // _VARIANCE_SENTENCES))
    source, target = source.chosen(some), target.chosen(some)
    prediction = voice.predict(source)
    converted = voice.target.columns.unpack(mlpg(prediction.means, prediction.variances))
    spoken = target["mcep"][level.active(target), 1:]
    voice.variance.fit(converted.batch("mcep"), level.active(source), spoken)
