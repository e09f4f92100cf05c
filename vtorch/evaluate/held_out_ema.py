"""The errors of a voice's predicted EMA on held-out sentences."""

from dataclasses import replace

import numpy as np

from vtorch.evaluate.ema_score import EmaScore, SentenceErrors
from vtorch.prepare.screening import ScreenedCorpus
from vtorch.settings import Generation
from vtorch.voice.movements import predict_movements
from vtorch.voice.voice import Voice


def score_movements(
    voice: Voice,
    sentences: ScreenedCorpus,
    usable: list[int],
    groups: dict[str, str],
    generation: Generation,
) -> EmaScore:
    """`groups` is by a sentence's name."""
    profile, side = voice.target.profile, sentences.target
    assert profile.layout and profile.ema_statistics
    # As it was measured, but shifted as the training data was.
    tracks = side.tracks(usable, replace(voice.settings.cleanup, lowpass_hz=None))
    source = sentences.source.chosen(usable, tracks)
    predicted = predict_movements(voice, source, generation).adding(measured=source["ema"])
    predicted, mean, scored = predicted.to("cpu"), np.array(profile.ema_statistics.mean), []
    for at, index in enumerate(usable):
        own = {key: each.numpy() for key, each in predicted.part(slice(at, at + 1)).items()}
        name, compared = sentences.names[index], (own["ema"], own["measured"], mean)
        scored.append(SentenceErrors.of(name, groups[name], *compared, own.get("ema_sd")))
    recipe = (
        f"generation={generation}; unfiltered EMA every {1000 * voice.grid.frame_seconds:.3g} ms; "
        "all frames pooled, pauses too; the mean is that of the training sentences"
    )
    return EmaScore(tuple(scored), profile.layout.sensors, recipe)
