"""Training: screen the corpus, describe its speakers, match their frames, and fit each part."""

import logging
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch

from vtorch.analysis import level
from vtorch.analysis.streams import Streams
from vtorch.analysis.workspace import Workspace
from vtorch.batch import Batch
from vtorch.conversion.converter import Converter
from vtorch.corpus import Corpus
from vtorch.encoder.encoder import Encoder
from vtorch.encoder.fetching import weights_digest
from vtorch.errors import DataError
from vtorch.generate.variance import SentenceVariance
from vtorch.model.frames import AlignedFrames
from vtorch.runtime import full_precision, seeded
from vtorch.settings import Settings, parts
from vtorch.tasks import task_of
from vtorch.training.augmentation import Augmented
from vtorch.training.calibration import calibrate, calibrate_for_new_speakers
from vtorch.training.distillation import distil, live_recordings
from vtorch.training.fine_tuning import start_from, with_untrained_live_part
from vtorch.training.matching import Vectors, by_content, simultaneous
from vtorch.training.speakers import pooled
from vtorch.training.threads import side_by_side
from vtorch.training.training_set import TrainingSet
from vtorch.training.waveforms import (
    calibrate_upper_band,
    full_band,
    learn_from_waves,
    learn_upper_band,
)
from vtorch.voice.record import Record
from vtorch.voice.voice import Voice

logger = logging.getLogger(__name__)

_VARIANCE_SENTENCES = 50  # enough to measure how much variance conversion loses


@full_precision()
def train(
    corpus: Corpus,
    settings: Settings | None = None,
    workspace: Workspace | None = None,
    init: Converter | Path | str | None = None,
) -> Converter:
    """Learn a model from all of `corpus`. Split it first to keep sentences for scoring.

    `init` is a model to go on from, which stays as it is. The settings are by default its own,
    less `live`. With `live`, the new model has the voice of `init`, and only its live part learns.
    """
    workspace = workspace or Workspace()
    earlier = Converter.load(init, "cpu") if isinstance(init, Path | str) else init
    start = earlier.voice if earlier else None
    settings = settings or (replace(start.settings, live=False) if start else Settings.create())
    if start:
        settings.require_compatible(start.settings)
    task = task_of(settings)
    task.check_corpus(corpus)
    if not corpus.pairs:
        raise DataError("There are no sentences to train on. Hold fewer out.")
    spoken = live_recordings(corpus, task) if settings.live else []
    if start and settings.live:
        voice = with_untrained_live_part(start, settings).to(workspace.device)
    else:
        voice = _trained(corpus, settings, workspace, start)
    if start and start.live and not voice.live:
        logger.warning("The new model has no live part. Add one with init= and live=true.")
    if voice.live:
        with seeded(settings.seed, workspace.device), workspace.timing("live"):
            distil(voice, spoken, workspace)
    return Converter(voice.eval(), workspace.device)


def _trained(
    corpus: Corpus, settings: Settings, workspace: Workspace, start: Voice | None
) -> Voice:
    """All but any live part."""
    task = task_of(settings)
    encoder = start.encoder if start else _pretrained(settings, workspace)
    logger.info("Analysing %d %s", len(corpus.whole()), "recordings" if corpus.alone else "pairs")
    with workspace.timing("analysis"):
        each = [
            TrainingSet.of(speaker, task, workspace, encoder) for speaker in corpus.by_speaker()
        ]
        data = pooled(corpus, each)
    if start:
        data = replace(
            data, record=replace(data.record, inherited=tuple(sorted(start.record.seen)))
        )
    for name, reason in data.record.left_out.items():
        logger.warning("Left out %s: %s.", name, reason)
    for note in data.record.notes:
        logger.warning("%s", note)

    extends = settings.synthesis == "learned" and task.makes_speech
    out_rate, sounds = full_band(data.all_of_target) if extends else (None, [])
    data = replace(data, record=replace(data.record, out_rate=out_rate))

    with seeded(settings.seed, workspace.device):
        voice = _untrained(settings, data.record, encoder, start, workspace.device)
        # A user's vocoder may draw from torch's own generator, so it follows the mapper.
        built_in = settings.synthesis in parts.BUILT_IN["synthesis"]
        cache_seed = None if start else settings.seed
        fit_vocoder = partial(
            learn_from_waves, voice.vocoder, data.all_of_target, workspace, "vocoder"
        )
        jobs = [partial(_fit_mapping, voice, data, start, workspace)]
        if voice.vocoder.learns() and built_in:
            jobs.append(partial(fit_vocoder, cache_seed))
        if voice.enhancer:
            jobs.append(
                partial(
                    learn_from_waves, voice.enhancer, data.source, workspace, "enhancer", cache_seed
                )
            )
        if voice.upper_band:
            jobs.append(partial(learn_upper_band, voice.upper_band, sounds, workspace))
        side_by_side(jobs, workspace.device)
        if voice.vocoder.learns() and not built_in:
            fit_vocoder(None)
        if voice.upper_band and task.any_speaker and not voice.needs_ema:
            calibrate_upper_band(voice.to(workspace.device).eval(), sounds, workspace)
    return voice.to(workspace.device).eval()


def _pretrained(settings: Settings, workspace: Workspace) -> Encoder | None:
    if not settings.uses_encoder:
        return None
    chosen = settings.encoder
    with workspace.timing("encoder"):
        key = weights_digest(str(chosen.name)), chosen.layers, chosen.shortest_ms
        return workspace.remembered("encoder", key, lambda: Encoder.pretrained(chosen))


def _untrained(
    settings: Settings,
    record: Record,
    encoder: Encoder | None,
    start: Voice | None,
    device: torch.device,
) -> Voice:
    voice = Voice(settings, record)
    if start:
        start_from(voice, start)
    elif voice.encoder and encoder:
        voice.encoder.restore(encoder.state_dict())
    return voice.to(device).eval()


def _fit_mapping(
    voice: Voice, data: TrainingSet, start: Voice | None, workspace: Workspace
) -> None:
    """The speakers' normalisers, the mapper, and then what depends on its predictions."""
    voice.source.fit(data.source.streams)
    voice.target.fit(data.target.streams)
    frames = _matched(voice, data, workspace)
    _keep_steps(voice, frames)
    if not data.corpus.alone:
        voice.pace.fit(data.source.streams, voice.steps, voice.step_counts)
    with workspace.timing("fitting"):
        logger.info("Fitting mapper=%s", voice.settings.mapper)
        voice.mapper.learn(frames)
    voice.domain.fit(voice.source, data.source.streams)
    if voice.task.makes_speech:
        del frames
        with workspace.timing("variance"):
            _fit_variance(voice, data.source.streams, data.target.streams)
        return

    def untrained(start: Voice | None = None) -> Voice:
        # One member of an ensemble errs a little more than all, and costs less.
        settings = voice.settings if start else voice.settings.changed({"conv.members": 1})
        second = _untrained(settings, voice.record, None, start, workspace.device)
        second.source, second.target = voice.source, voice.target
        return second

    varied = frames
    if voice.independent:
        with workspace.timing("fitting"):
            logger.info("Fitting the speaker-independent mapper")
            if not voice.source.content:  # an encoder's features gain nothing from these copies
                copies = Augmented.without_resynthesis(data.source, voice.settings.seed)
                varied = _self_paired(voice, copies, data)
            voice.independent.learn(varied)
            voice.domain.fit_speakers(voice.source, data.source.streams)
    with workspace.timing("calibration"):
        calibrate(voice, untrained(start), data, frames)
        if voice.independent and voice.record.speakers:
            calibrate_for_new_speakers(voice, untrained, data, varied)


def _self_paired(voice: Voice, copies: Augmented, data: TrainingSet) -> AlignedFrames:
    """The target's recordings and any copies of them, each frame with the original's."""
    streams = data.all_of_target.streams
    inputs, outputs = Vectors.of(voice.source, copies.streams), Vectors.of(voice.target, streams)
    return _masked(voice, copies.self_paired(inputs, outputs, voice.settings), streams)


def _masked(voice: Voice, frames: AlignedFrames, target: Streams) -> AlignedFrames:
    """With the columns of each sensor marked as imputed where the speaker lacks it."""
    if "ema_known" not in target or target["ema_known"].all():
        return frames
    sensors, names = voice.target.feature.sensors, voice.target.feature.columns()
    owners = [[name.rpartition("_")[0] == sensor for name in names] for sensor in sensors]
    lacking = (~target["ema_known"]).float()
    return replace(frames, imputed=lacking @ lacking.new_tensor(owners) > 0)


def _matched(voice: Voice, data: TrainingSet, workspace: Workspace) -> AlignedFrames:
    """The frames that the mapper learns from."""
    settings, content, self_paired = voice.settings, voice.source.content, None
    if content:
        with workspace.timing("augmentation"):
            copies = Augmented.of(data.all_of_target, settings, workspace)
            content.fit(copies.streams)
            self_paired = _self_paired(voice, copies, data)
            del copies
        if data.corpus.alone:
            return self_paired
    source = Vectors.of(voice.source, data.source.streams, data.source.key)
    target = Vectors.of(voice.target, data.target.streams, data.target.key)
    if data.corpus.alone:
        return _masked(voice, simultaneous(source, target, settings), data.target.streams)
    if content and settings.matcher == "dtw":
        with workspace.timing("alignment"):
            return replace(by_content(source, target, content, settings), self_paired=self_paired)
    kind = parts.named("matcher", settings.matcher)
    frames = kind(kind.own_settings(settings))(source, target, workspace)
    return replace(frames, self_paired=self_paired)


def _keep_steps(voice: Voice, frames: AlignedFrames) -> None:
    """For `Converter.alignment`."""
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
    if voice.task.any_speaker:
        # The mapper overfits its pairs, so the lost variance is measured on the target's speech.
        acoustic = target.keys() - {"ema", "ema_trusted"}
        source = Streams({name: target[name] for name in acoustic}, target.lengths)
    some = range(0, len(source.lengths), max(1, len(source.lengths) // _VARIANCE_SENTENCES))
    source, target = source.chosen(some), target.chosen(some)
    converted, speech = voice(source, "mlpg").batch("mlpg"), level.active(source)
    recorded, spoken = Batch(target["mcep"][:, 1:], target.lengths), level.active(target)
    voice.variance.fit(converted, speech, recorded, spoken, voice.source.spectrum(source))
