"""Training: judge the corpus, describe each speaker, match their frames, and fit each part."""

import logging
from dataclasses import replace

import torch

from vtorch.analysis import level
from vtorch.analysis.streams import Streams
from vtorch.analysis.workspace import Workspace
from vtorch.conversion.converter import Converter
from vtorch.corpus import Corpus
from vtorch.corpus.pairing import NotParallel
from vtorch.encoder.encoder import Encoder
from vtorch.errors import DataError
from vtorch.features.sentences import Side
from vtorch.features.speaker import SpeakerModel
from vtorch.generate.mlpg import mlpg
from vtorch.generate.variance import SentenceVariance
from vtorch.model.frames import AlignedFrames
from vtorch.runtime import full_precision, seeded
from vtorch.settings import Settings, parts
from vtorch.training.calibration import calibrate
from vtorch.training.hearing import heard_frames, paired_frames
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
    encoder = _pretrained(settings, workspace)

    logger.info("Analysing %d %s", len(corpus.whole()), "recordings" if corpus.alone else "pairs")
    with workspace.timing("analysis"):
        try:
            sentences = judge_for_training(corpus, settings, workspace, encoder)
        except NotParallel as error:
            if not settings.any_speaker:
                raise
            notes = (f"Only {corpus.target.name}'s recordings are used. {error.args[0]}",)
            corpus = corpus.target_alone()
            notes += require_fitting(corpus, settings)
            sentences = judge_for_training(corpus, settings, workspace, encoder)
        usable, left_out = sentences.usable(corpus)
        # With an encoder, a voice learns from all of the target's recordings, paired or not.
        own, own_usable = sentences.target, usable
        if settings.any_speaker and not corpus.alone:
            judged = judge_for_training(corpus.target_alone(), settings, workspace, encoder)
            own, (own_usable, _) = judged.target, judged.usable(corpus.target_alone())
    for name, reason in sentences.left_out.items():
        logger.warning("Left out %s: %s.", name, reason)
    notes += sentences.notes
    for note in notes:
        logger.warning("%s", note)
    profiles = (
        profile_of(sentences.source, "source", usable, settings),
        profile_of(own, "target", own_usable, settings),
    )
    if settings.any_speaker and corpus.alone:  # nobody else's sensors would lie as the target's do
        profiles = replace(profiles[0], layout=None, reach=None, drift={}), profiles[1]
    names = tuple(sentences.names[index] for index in usable)
    record = Record(*profiles, corpus.synthetic, names, left_out, notes, corpus.alone)

    with seeded(settings.seed, workspace.device):
        voice = Voice(settings, record)
        if voice.encoder and encoder:
            voice.encoder.restore(encoder.state_dict())
        voice.to(workspace.device).eval()
        source, source_key = _measured(voice.source, sentences.source, usable, names, settings)
        target, target_key = _measured(voice.target, sentences.target, usable, names, settings)
        voice.source.fit(source)
        voice.target.fit(target)
        heard = Streams({k: v for k, v in target.items() if "ema" not in k}, target.lengths)
        if voice.encoder:
            spoken, _ = _measured(voice.target, own, own_usable, names, settings)
            said = Speech.of(voice.target, spoken, None)
            with workspace.timing("copies"):
                frames = heard_frames(voice, own, own_usable, said, workspace)
            if not corpus.alone:
                frames = replace(paired_frames(voice, source, target, workspace), own=frames)
        else:
            kind = parts.named("matcher", settings.matcher)
            matcher = Simultaneous(settings) if corpus.alone else kind(kind.own_settings(settings))
            speech = Speech.of(voice.source, source, source_key)
            frames = matcher(speech, Speech.of(voice.target, target, target_key), workspace)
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
                # A mapper knows its training pairs too well to show what it loses of anybody's.
                _fit_variance(voice, heard if settings.any_speaker else source, target)
        if settings.task == "voice":
            voice.familiarity.fit(voice.source, source)
        if voice.vocoder.learns():
            with workspace.timing("vocoder"):
                learn_from_waves(voice.vocoder, own, own_usable, settings.seed, workspace)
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
    speaker: SpeakerModel, side: Side, usable: list[int], names: tuple[str, ...], settings: Settings
) -> tuple[Streams, object]:
    """The training sentences' streams, and a key that stands for them."""
    profile = replace(speaker.profile, reach=None)  # the training data is what is plausible
    measured = side.chosen(usable, side.tracks(usable, settings.cleanup, profile))
    key = side.key, tuple(side.session.digests.values()), side.speaker.layout, names
    return measured, (key, measured.lengths)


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
    some = range(0, len(source.lengths), max(1, len(source.lengths) // _VARIANCE_SENTENCES))
    source, target = source.chosen(some), target.chosen(some)
    prediction = voice.predict(source)
    converted = voice.target.columns.unpack(mlpg(prediction.means, prediction.variances))
    spoken = target["mcep"][level.active(target), 1:]
    voice.variance.fit(
        converted.batch("mcep"), level.active(source), spoken, voice.source.spectrum(source)
    )
