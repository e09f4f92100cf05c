"""A voice's distortion on held-out pairs (paper, section 3.3)."""

import logging
from dataclasses import replace

from vtorch.analysis.level import audible
from vtorch.analysis.workspace import Workspace
from vtorch.corpus import Corpus
from vtorch.corpus.names import some_of
from vtorch.errors import DataError
from vtorch.evaluate.distortion import compared, distortion, summaries
from vtorch.evaluate.labelled import labels_of, numbered, phone_scores
from vtorch.evaluate.score import Score, SentenceScore
from vtorch.features.sentences import judge_corpus
from vtorch.features.tracks import doing_without, layout_for
from vtorch.settings import Generation
from vtorch.settings.config import require
from vtorch.voice.voice import Voice

logger = logging.getLogger(__name__)


def score_voice(
    voice: Voice, corpus: Corpus, workspace: Workspace, generation: Generation
) -> Score:
    if not corpus.pairs:
        raise DataError("There are no sentences to score. Hold some out.")
    if layout := voice.source.profile.layout:
        files = [pair.source.ema for pair in corpus.pairs if pair.source.ema]
        require(
            bool(files), f"Scoring this model needs the source's EMA. {corpus.source.no_ema_reason}"
        )
        layout = layout_for(files[0], layout)
        corpus = replace(corpus, source=replace(corpus.source, layout=layout))
    analysers = voice.source.analyser, voice.target.analyser
    sentences = judge_corpus(corpus, voice.settings, analysers, workspace)
    bands = voice.source.profile.bandwidth, voice.target.profile.bandwidth
    usable, left_out = sentences.in_band(*bands).usable(corpus)
    cleanup = voice.settings.cleanup
    tracks = sentences.source.tracks(usable, cleanup, voice.source.profile)
    for index, track in tracks.items():
        file = sentences.source.recordings[index].ema
        if track.doubt and voice.needs_ema:
            left_out[sentences.names[index]] = f"{file}: {track.doubt}"
            usable.remove(index)
        elif track.doubt:
            logger.warning("%s", doing_without(str(file), track))
    if not usable:
        name, reason = next(iter(left_out.items()))
        raise DataError(f"No held-out sentence can be scored; in {name}, {reason}.")

    source = sentences.source.chosen(usable, tracks)
    target = sentences.target.chosen(usable, sentences.target.tracks(usable, cleanup))
    heard, said = audible(source), numbered(target).where(audible(target))
    steps, paths = distortion(voice(source, generation).where(heard).batch("mcep"), compared(said))
    key = sentences.source.key, sentences.target.key, *usable, source.lengths, target.lengths
    before = workspace.remembered(
        "unconverted",
        key,
        lambda: summaries(distortion(compared(source.where(heard)), compared(said))[0]),
    )
    labels, notes = labels_of(sentences.target, usable, other=sentences.source)
    phones = phone_scores(steps, said["row"][paths.target], target.lengths, labels)
    groups = {pair.name: pair.group for pair in corpus.pairs}
    names = [sentences.names[index] for index in usable]
    scores = (
        SentenceScore(name, groups[name], *after, mcd, std, count, phones=own)
        for name, after, (count, mcd, std), own in zip(
            names, summaries(steps), before, phones, strict=True
        )
    )
    if seen := [name for name in names if name in voice.record.trained_on]:
        notes.append(
            f"Going by their names, the model trained on {len(seen)} of the {len(names)} scored "
            f"sentences ({some_of(seen, 3)}), which flatters its MCD. Score held-out ones."
        )
    for note in notes:
        logger.warning("%s", note)
    covered = " that the EMA covers" if corpus.source.layout or corpus.target.layout else ""
    recipe = (
        f"{voice.grid}; predicted c1 to c{voice.grid.order}, without c0; generation={generation}; "
        f"all frames{covered}, pauses too, but no digital silence; DTW on those coefficients; "
        "mean over all steps, each counted once"
    )
    return Score(tuple(scores), recipe, left_out, tuple(notes))
