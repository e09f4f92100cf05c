"""The parts that learn from one speaker's waveforms: vocoder, upper band and enhancer."""

from statistics import median_low

import torch

from vtorch.analysis.cache import key_for
from vtorch.analysis.streams import Streams
from vtorch.analysis.waveform import resample
from vtorch.analysis.workspace import Workspace
from vtorch.corpus.takes import read_sentence
from vtorch.files.audio import Audio
from vtorch.part import Part
from vtorch.settings.code import code_digest
from vtorch.synthesize.upper_band import UpperBand
from vtorch.training.training_set import Selection

_MOST_FRAMES = 200_000  # 17 minutes
_UPPER_BAND_FRAMES = 60_000
_HIGHEST_RATE = 48_000
_LEAST_GAIN = 1.05  # in rate, that is worth an upper band


def learn_from_waves(
    part: Part, chosen: Selection, workspace: Workspace, stage: str, cache_seed: int | None
) -> None:
    """With `cache_seed`, that of the part's first weights, runs share the result in the cache."""
    speaker, indices = chosen.speaker, chosen.indices
    some = indices[:: sum(chosen.streams.lengths) // _MOST_FRAMES + 1]

    def learn() -> Streams:
        waves = workspace.waves([speaker.recordings[i] for i in some], speaker.analyser.grid)
        part.learn(speaker.streams.chosen(some), waves)
        return Streams(part.state_dict(), ())

    with workspace.timing(stage):
        if cache_seed is None:
            learn()
            return
        code = code_digest(type(part), learn_from_waves)
        key = key_for(stage, part.settings, cache_seed, speaker.key, some, code)
        part.restore(dict(workspace.cache.fetch(key, learn).to(workspace.device)))


def full_band(target: Selection) -> tuple[int | None, list[Audio]]:
    """The target's usual rate, if that is above the model's, and some recordings that have it."""
    speaker, step = target.speaker, sum(target.streams.lengths) // _UPPER_BAND_FRAMES + 1
    sounds = [read_sentence(speaker.recordings[index]) for index in target.indices[::step]]
    rate = min(median_low(each.rate for each in sounds), _HIGHEST_RATE)
    if rate < _LEAST_GAIN * speaker.analyser.grid.rate:
        return None, []
    return rate, [each for each in sounds if each.rate >= rate]


def learn_upper_band(part: UpperBand, sounds: list[Audio], workspace: Workspace) -> None:
    with workspace.timing("vocoder"):
        waves = [torch.as_tensor(each.samples, device=workspace.device) for each in sounds]
        part.learn([resample(w, s.rate, part.out_rate) for w, s in zip(waves, sounds, strict=True)])
