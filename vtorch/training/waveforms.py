"""The parts that learn from one speaker's waveforms: vocoder, upper band and enhancer."""

from statistics import median_low

import torch

from vtorch.analysis.cache import key_for
from vtorch.analysis.streams import Streams
from vtorch.analysis.waveform import on_tape, resample
from vtorch.analysis.workspace import Workspace
from vtorch.corpus.takes import read_sentence
from vtorch.files.audio import Audio
from vtorch.part import Part
from vtorch.rendering.settings import ConversionSettings
from vtorch.settings.code import code_digest
from vtorch.synthesize.upper_band import UpperBand
from vtorch.training.training_set import Selection
from vtorch.voice.voice import Voice

_MOST_FRAMES = 200_000  # 17 minutes
_UPPER_BAND_FRAMES = 60_000
_CALIBRATION_SECONDS = 60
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
        part.learn(_at_rate(sounds, part.out_rate, workspace.device))


@torch.no_grad()
def calibrate_upper_band(voice: Voice, sounds: list[Audio], workspace: Workspace) -> None:
    """On what an encoder's voice makes of the target's recordings: its fricatives are weaker."""
    part, device = voice.upper_band, workspace.device
    assert part
    some = sounds[:: int(sum(each.seconds for each in sounds) / _CALIBRATION_SECONDS) + 1]
    with workspace.timing("vocoder"):
        waves = on_tape(some, voice.grid, device)
        measured = voice.source.analyser.analyse(waves)
        frames = voice.render(measured, ConversionSettings(force=True))
        made = waves.like(voice.vocoder(frames, measured, waves)).split()
        made_at_rate = [resample(each, part.rate, part.out_rate) for each in made]
        part.calibrate(_at_rate(some, part.out_rate, device), made_at_rate)


def _at_rate(sounds: list[Audio], rate: int, device: torch.device) -> list[torch.Tensor]:
    return [resample(torch.as_tensor(s.samples, device=device), s.rate, rate) for s in sounds]
