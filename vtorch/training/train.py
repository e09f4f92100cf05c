"""Training: judge the corpus, describe each speaker, match their frames, and fit each part."""

import logging
from dataclasses import replace

import torch

from vtorch.analysis import level
from vtorch.analysis.streams import Streams
from vtorch.analysis.workspace import Workspace
from vtorch.conversion.converter import Converter
from vtorch.corpus import Corpus
from vtorch.encoder.encoder import Encoder
from vtorch.errors import DataError
from vtorch.features.speaker import SpeakerModel
from vtorch.generate.mlpg import mlpg
from vtorch.generate.variance import SentenceVariance
from vtorch.model.frames import AlignedFrames
from vtorch.prepare.screening import AnalysedSpeaker
from vtorch.runtime import full_precision, seeded
from vtorch.settings import Settings, parts
from vtorch.training.calibration import calibrate
from vtorch.training.hearing import heard_frames, paired_frames
from vtorch.training.matching import Simultaneous, Speech
from vtorch.training.material import Material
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
    require_fitting(corpus, settings)
    if not corpus.pairs:
        raise DataError("There are no sentences to train on. Hold fewer out.")
    encoder = _pretrained(settings, workspace)
    logger.info("Analysing %d %s", len(corpus.whole()), "recordings" if corpus.alone else "pairs")
    with workspace.timing("analysis"):
        data = Material.of(corpus, settings, workspace, encoder)
    corpus, sentences, usable = data.corpus, data.sentences, data.usable
    for name, reason in sentences.left_out.items():
        logger.warning("Left out %s: %s.", name, reason)
    for note in data.notes:
        logger.warning("%s", note)
    names = tuple(sentences.names[index] for index in usable)
    profiles = data.profiles(settings)
    record = Record(*profiles, corpus.synthetic, names, data.left_out, data.notes, corpus.alone)

    with seeded(settings.seed, workspace.device):
        voice = Voice(settings, record)
        if voice.encoder and encoder:
            voice.encoder.restore(encoder.state_dict())
        voice.to(workspace.device).eval()
        source = _measured(voice.source, sentences.source, usable, settings)
        target = _measured(voice.target, sentences.target, usable, settings)
        voice.source.fit(source)
        voice.target.fit(target)
        frames = _matched(voice, data, source, target, workspace)
        _keep_steps(voice, frames)
        with workspace.timing("fitting"):
            logger.info("Fitting mapper=%s", settings.mapper)
            voice.mapper.learn(frames)
        if settings.task == "speech_to_ema":
            with workspace.timing("calibration"):
                calibrate(voice, corpus, frames, source, target)
        del frames
        if "mcep" in voice.target.columns.streams:
            with workspace.timing("variance"):
                _fit_variance(voice, source, target)
        if settings.task == "voice":
            voice.familiarity.fit(voice.source, source)
        if voice.vocoder.learns():
            with workspace.timing("vocoder"):
                learn_from_waves(voice.vocoder, data.own, data.own_usable, settings.seed, workspace)
        if voice.cleaner:
            with workspace.timing("cleaner"):
                learn_from_waves(voice.cleaner, sentences.source, usable, settings.seed, workspace)
    return Converter(voice.to(workspace.device).eval(), workspace.device)


def _pretrained(settings: Settings, workspace: Workspace) -> Encoder | None:
    if not settings.uses_encoder:
        return None
    chosen = settings.encoder
    with workspace.timing("encoder"):
        key = chosen.name, chosen.layers
        return workspace.remembered("encoder", key, lambda: Encoder.pretrained(chosen))


def _measured(
    speaker: SpeakerModel, side: AnalysedSpeaker, usable: list[int], settings: Settings
) -> Streams:
    profile = replace(speaker.profile, ema_statistics=None)
    return side.chosen(usable, side.tracks(usable, settings.cleanup, profile))


def _matched(
    voice: Voice, data: Material, source: Streams, target: Streams, workspace: Workspace
) -> AlignedFrames:
    settings, alone = voice.settings, data.corpus.alone
    own = None
    if voice.encoder:
        said = target if alone else _measured(voice.target, data.own, data.own_usable, settings)
        with workspace.timing("copies"):
            own = heard_frames(voice, data.own, data.own_usable, said, workspace)
        if alone:
            return own
        if settings.matcher == "dtw":
            return replace(paired_frames(voice, source, target, workspace), own=own)

    def speech(speaker: SpeakerModel, side: AnalysedSpeaker, measured: Streams) -> Speech:
        ema = tuple(side.session.digests.values()), side.speaker.layout
        return Speech.of(speaker, measured, (side.key, ema, tuple(data.usable), measured.lengths))

    kind = parts.named("matcher", settings.matcher)
    matcher = Simultaneous(settings) if alone else kind(kind.own_settings(settings))
    frames = matcher(
        speech(voice.source, data.sentences.source, source),
        speech(voice.target, data.sentences.target, target),
        workspace,
    )
    return replace(frames, own=own) if own else frames


def _keep_steps(voice: Voice, frames: AlignedFrames) -> None:
    sentences = len(frames.target.lengths)  # the source's may be followed by copies
    owner = frames.source.owner[frames.source_rows]
    voice.step_counts = torch.bincount(owner, minlength=sentences)[:sentences]
    sides = (frames.source, frames.source_rows), (frames.target, frames.target_rows)
    steps = [rows - side.starts[side.owner[rows]] for side, rows in sides]
    voice.steps = torch.stack(steps, 1)[owner < sentences].short()


def _fit_variance(voice: Voice, source: Streams, target: Streams) -> None:
    if isinstance(voice.variance, SentenceVariance):
        voice.variance.fit(target.batch("mcep").like(target["mcep"][:, 1:]), level.audible(target))
        return
    if voice.settings.any_speaker:  # it knows its pairs too well to show what it loses of others
        source = Streams({k: v for k, v in target.items() if "ema" not in k}, target.lengths)
    some = range(0, len(source.lengths), max(1, len(source.lengths) // _VARIANCE_SENTENCES))
    source, target = source.chosen(some), target.chosen(some)
    prediction = voice.predict(source)
    converted = voice.target.columns.unpack(mlpg(prediction.means, prediction.variances))
    spoken = target["mcep"][level.active(target), 1:]
    voice.variance.fit(
        converted.batch("mcep"), level.active(source), spoken, voice.source.spectrum(source)
    )
