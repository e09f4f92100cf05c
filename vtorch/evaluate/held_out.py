"""A voice's distortion on held-out pairs (paper, section 3.3), or the errors of its EMA."""

import logging
from dataclasses import replace

from vtorch.analysis.level import audible
from vtorch.analysis.workspace import Workspace
from vtorch.corpus import Corpus
from vtorch.corpus.names import some_of
from vtorch.errors import DataError
from vtorch.evaluate.distortion import compared, distortion, summaries
from vtorch.evaluate.ema_score import EmaScore
from vtorch.evaluate.held_out_ema import score_movements
from vtorch.evaluate.labelled import labels_of, numbered, phone_scores
from vtorch.evaluate.score import Score, SentenceScore
from vtorch.features.tracks import Track, doing_without
from vtorch.prepare.screening import ScreenedCorpus, screen_corpus
from vtorch.settings import Generation
from vtorch.settings.config import require
from vtorch.voice.voice import Voice

logger = logging.getLogger(__name__)


def score_voice(
    voice: Voice, corpus: Corpus, workspace: Workspace, generation: Generation
) -> Score | EmaScore:
    if not corpus.pairs:
        raise DataError("There are no sentences to score. Hold some out.")
    corpus = _as_trained(corpus, voice)
    analysers = voice.source.analyser, voice.target.analyser
    sentences = screen_corpus(corpus, voice.settings, analysers, workspace)
    bands = voice.source.profile.bandwidth, voice.target.profile.bandwidth
    usable, left_out = sentences.in_band(*bands).usable(corpus)
    cleanup = voice.settings.cleanup
    profile = voice.source.profile
    if voice.settings.task == "ema_to_speech":  # it takes unusual movements as they are
        profile = replace(profile, ema_statistics=None)
    tracks = sentences.source.tracks(usable, cleanup, profile)
    for index, track in tracks.items():
        file = sentences.source.recordings[index].ema
        if track.warning and voice.needs_ema:
            left_out[sentences.names[index]] = f"{file}: {track.warning}"
            usable.remove(index)
        elif track.warning:
            logger.warning("%s", doing_without(str(file), track))
    if not usable:
        name, reason = next(iter(left_out.items()))
        raise DataError(f"No held-out sentence can be scored; in {name}, {reason}.")

    groups = {pair.name: pair.group for pair in corpus.pairs}
    score: Score | EmaScore
    if voice.settings.task == "speech_to_ema":
        score = score_movements(voice, sentences, usable, groups, generation)
    else:
        score = _distortion(voice, sentences, usable, tracks, groups, generation, workspace)
    names, notes = [sentences.names[index] for index in usable], list(score.notes)
    if seen := [name for name in names if name in voice.record.trained_on]:
        notes.append(
            f"Going by their names, the model trained on {len(seen)} of the {len(names)} scored "
            f"sentences ({some_of(seen, 3)}), which flatters its score. Score held-out ones."
        )
    for note in notes:
        logger.warning("%s", note)
    return replace(score, left_out=left_out, notes=tuple(notes))


def _as_trained(corpus: Corpus, voice: Voice) -> Corpus:
    """With the layout in which the voice knows the EMA."""
    task = voice.settings.task
    if task == "voice":
        require(not corpus.alone, "A voice is scored on pairs. Give the source's sentences too.")
    else:
        require(corpus.alone, f"task={task} is scored on one speaker. Leave the source out.")
    layout = (voice.target if task == "speech_to_ema" else voice.source).profile.layout
    if layout is None:
        return corpus
    require(
        any(pair.source.ema for pair in corpus.pairs),
        f"Scoring this model needs the source's EMA. {corpus.source.no_ema_reason}",
    )
    source = replace(corpus.source, layout=layout)
    return replace(corpus, source=source, target=source if corpus.alone else corpus.target)


def _distortion(
    voice: Voice,
    sentences: ScreenedCorpus,
    usable: list[int],
    tracks: dict[int, Track],
    groups: dict[str, str],
    generation: Generation,
    workspace: Workspace,
) -> Score:
    cleanup, source = voice.settings.cleanup, sentences.source.chosen(usable, tracks)
    target = sentences.target.chosen(usable, sentences.target.tracks(usable, cleanup))
    heard, said = audible(source), numbered(target).where(audible(target))
    steps, paths = distortion(voice(source, generation).where(heard).batch("mcep"), compared(said))

    def unconverted() -> list[tuple[int, float, float]]:
        start = compared(source.where(heard))
        if voice.settings.task == "ema_to_speech":  # which would else be the target itself
            start = start.like(start.mean()[start.owner])
        return summaries(distortion(start, compared(said))[0])

    key = sentences.source.key, sentences.target.key, *usable, source.lengths, target.lengths
    before = workspace.remembered("unconverted", (voice.settings.task, key), unconverted)
    labels, notes = labels_of(sentences.target, usable, other=sentences.source)
    phones = phone_scores(steps, said["row"][paths.target], target.lengths, labels)
    names = [sentences.names[index] for index in usable]
    scores = (
        SentenceScore(name, groups[name], *after, mcd, std, count, phones=own)
        for name, after, (count, mcd, std), own in zip(
            names, summaries(steps), before, phones, strict=True
        )
    )
    with_ema = sentences.source.speaker.layout or sentences.target.speaker.layout
    covered = " that the EMA covers" if with_ema else ""
    recipe = (
        f"{voice.grid}; predicted c1 to c{voice.grid.order}, without c0; generation={generation}; "
        f"all frames{covered}, pauses too, but no digital silence; DTW on those coefficients; "
        "mean over all steps, each counted once"
    )
    return Score(tuple(scores), recipe, notes=tuple(notes))
