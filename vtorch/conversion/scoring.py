"""Scoring a model on held-out sentences, by the frames that conversion would give for them."""

import logging
from dataclasses import replace
from functools import partial

from torch import Tensor

from vtorch.analysis.bandwidth import in_band
from vtorch.analysis.streams import Streams
from vtorch.analysis.workspace import Workspace
from vtorch.augmentation.copies import augmented_waves
from vtorch.batch import spans
from vtorch.corpus import Corpus
from vtorch.corpus.names import some_of
from vtorch.errors import DataError
from vtorch.evaluate import EmaScore, Score
from vtorch.evaluate.held_out import HeldOut
from vtorch.evaluate.labelled import labels_of
from vtorch.features.speaker import in_sensor_order
from vtorch.features.tracks import Track, audio_only_warning
from vtorch.prepare.screening import AnalysedSpeaker, ScreenedCorpus, screen_corpus
from vtorch.rendering.settings import ConversionSettings
from vtorch.rendering.tracks import training_moments
from vtorch.settings import Generation
from vtorch.settings.config import require
from vtorch.voice.record import qualified
from vtorch.voice.voice import Voice

logger = logging.getLogger(__name__)

_FRAMES_AT_ONCE = 16_000
_PERTURBED = "from copies with speaker perturbation, reverberation and noise"
_NORMALISED = (
    "for a speaker who was not trained on, the predictions are centred, and the EMA is z-scored "
    "and given the model's deviations, so the errors leave out the place and size of their head"
)


def score_voice(
    voice: Voice, corpus: Corpus, workspace: Workspace, generation: Generation, tier: str | None
) -> Score | EmaScore:
    if not corpus.pairs:
        raise DataError("There are no sentences to score. Hold some out.")
    scores: list[Score | EmaScore] = []
    left_out: dict[str, str] = {}
    for speaker in filter(lambda each: each.pairs, corpus.by_speaker()):
        held_out, lost = _held_out(voice, _as_trained(speaker, voice), workspace, generation, tier)
        scores += [voice.task.score(voice, held_out)] if held_out else []
        left_out |= lost
    if not scores:
        name, reason = next(iter(left_out.items()))
        raise DataError(f"No held-out sentence can be scored; in {name}, {reason}.")

    sentences = tuple(sentence for each in scores for sentence in each.sentences)
    notes = [note for each in scores for note in each.notes]
    known, speakers = voice.record.seen, {pair.name: pair.target.speaker for pair in corpus.pairs}
    trained = {name for name in speakers if qualified(speakers[name], name) in known}
    trained.update(voice.record.trained_on)
    if seen := [each.name for each in sentences if each.name in trained]:
        notes.append(
            f"Going by their names, the model trained on {len(seen)} of the {len(sentences)} "
            f"scored sentences ({some_of(seen, 3)}), which flatters its score. Score held-out ones."
        )
    fullest = max(scores, key=lambda each: len(each.recipe))
    score = replace(fullest, sentences=sentences, left_out=left_out, notes=tuple(notes))  # type: ignore[arg-type]
    for note in filter(None, [*notes, voice.task.measure.shortfall(score)]):
        logger.warning("%s", note)
    return score


def _as_trained(corpus: Corpus, voice: Voice) -> Corpus:
    """With the layout in which the model knows the EMA."""
    task = voice.task
    if task.pairs == "required":
        require(not corpus.alone, "A voice is scored on pairs. Give the source's sentences too.")
    if task.pairs == "unused":
        require(corpus.alone, f"task={task.name} is scored on one speaker. Leave the source out.")
    layout = (voice.source if task.makes_speech else voice.target).profile.layout
    if layout is None:
        return corpus
    require(
        any(pair.source.ema for pair in corpus.pairs),
        f"Scoring this model needs the source's EMA. {corpus.source.no_ema_reason}",
    )
    # In speech to EMA, each of many speakers has their own layout, and so has a new one.
    own, other = corpus.source.layout, corpus.source.name != voice.record.target.name
    if task.many_speakers and other and own and {*own.sensors} & {*layout.sensors}:
        return corpus
    return replace(corpus, speakers=(replace(corpus.source, layout=layout), *corpus.speakers[1:]))


def _held_out(
    voice: Voice, corpus: Corpus, workspace: Workspace, generation: Generation, tier: str | None
) -> tuple[HeldOut | None, dict[str, str]]:
    """One speaker's or pair's sentences, if any can be scored; and why the others can't."""
    analysers = voice.source.analyser, voice.target.analyser
    screened = screen_corpus(corpus, voice.settings, analysers, workspace)
    bands = voice.source.profile.bandwidth, voice.target.profile.bandwidth
    usable, left_out = screened.in_band(*bands).usable(corpus)
    tracks = _input_tracks(voice, screened, usable, left_out)
    if not (usable := [index for index in usable if screened.names[index] not in left_out]):
        return None, left_out

    # A voice that has no source speaker's sentences rebuilds the target's from perturbed copies.
    perturbed, name = voice.task.any_speaker and corpus.alone, corpus.target.name
    source = screened.source.chosen(usable, tracks)
    if voice.enhancer or perturbed:
        again = _analysed_as_input(voice, screened.source, usable, perturbed, workspace)
        source = source.adding(**again.chosen(range(len(usable)), source.lengths))
    # Measured EMA is compared unfiltered, but shifted as the training data was.
    cleanup = replace(voice.settings.cleanup, lowpass_hz=None)
    target = screened.target.chosen(usable, screened.target.tracks(usable, cleanup))
    conditions = f"generation={generation}" + f"; {_PERTURBED}" * perturbed
    rendered = voice.render(source, ConversionSettings(generation=generation, speaker=name))
    if voice.task.many_speakers:
        ema = in_sensor_order(target["ema"], corpus.target, voice.target.feature.sensors)
        if _is_new(voice, corpus, source, ema):
            centred, ema = _normalised(voice, rendered["tracks"], ema.flatten(1))
            rendered, conditions = rendered.adding(tracks=centred), f"{conditions}; {_NORMALISED}"
        target = target.adding(ema=ema)

    names = [screened.names[index] for index in usable]
    groups = {pair.name: pair.group for pair in corpus.pairs}
    labels = partial(labels_of, screened.target, usable, screened.source, tier)
    frames = source, rendered, target
    held_out = HeldOut(
        name, names, [groups[each] for each in names], *frames, labels, str(voice.grid), conditions
    )
    return held_out, left_out


def _is_new(voice: Voice, corpus: Corpus, source: Streams, ema: Tensor) -> bool:
    """Whether the model lacks that speaker's coordinates."""
    name, record = corpus.target.name, voice.record
    listed = corpus.pairs[0].name.startswith(f"{name}/")
    if record.speakers or listed or name == record.target.name:
        return name not in (*record.speakers, record.target.name)
    # A lone speaker's other recordings may lie in a folder of another name.
    mean, spread = training_moments(voice)
    moved = ((ema.flatten(1).mean(0) - mean) / spread).abs().nanmean() > 1
    other = voice.independent and voice.domain.new_speaker(voice.source, source).mean() > 0.5
    return bool(moved or other)


def _normalised(voice: Voice, tracks: Tensor, truth: Tensor) -> tuple[Tensor, Tensor]:
    """Both (N, 2S) centred on the model's means; the truth also scaled to it, and (N, S, 2)."""
    mean, spread = training_moments(voice)
    if voice.target.deviation.shape == spread.shape:  # without the noise that `spread` allows for
        spread = voice.target.deviation
    scores = (truth - truth.mean(0)) / truth.std(0).clamp_min(1e-3)
    return mean + tracks - tracks.mean(0), (mean + spread * scores).unflatten(1, (-1, 2))


def _input_tracks(
    voice: Voice, screened: ScreenedCorpus, usable: list[int], left_out: dict[str, str]
) -> dict[int, Track]:
    """The source's EMA, as conversion checks it. What that would refuse joins `left_out`."""
    profile = voice.source.profile
    if voice.task.edited_ema:
        profile = replace(profile, ema_statistics=None)
    tracks = screened.source.tracks(usable, voice.settings.cleanup, profile)
    for index, track in tracks.items():
        file = screened.source.recordings[index].ema
        if track.warning and voice.needs_ema:
            left_out[screened.names[index]] = f"{file}: {track.warning}"
        elif track.warning:
            logger.warning("%s", audio_only_warning(str(file), track))
    return tracks


def _analysed_as_input(
    voice: Voice, speaker: AnalysedSpeaker, usable: list[int], perturbed: bool, workspace: Workspace
) -> Streams:
    """As conversion analyses them, where the cached analysis would differ from that."""
    parts = []
    for span in spans([speaker.streams.lengths[index] for index in usable], _FRAMES_AT_ONCE):
        waves = workspace.waves([speaker.recordings[i] for i in usable[span]], voice.grid)
        if perturbed:  # with one seed for all models, so that their scores can be compared
            measured, purpose = speaker.streams.chosen(usable[span]), f"held out {span.start}"
            waves = augmented_waves(waves, measured, 0, purpose, other_speakers=True)
        parts.append(voice.analyse(in_band(waves, voice.source.analyser.band)[0])[0])
    return Streams.joined(parts)
