"""Training the parts that learn from one speaker's waveforms: the vocoder and the enhancer."""

from vtorch.analysis.cache import key_for
from vtorch.analysis.streams import Streams
from vtorch.analysis.workspace import Workspace
from vtorch.part import Part
from vtorch.settings.code import code_digest
from vtorch.training.training_set import Selection

_MOST_FRAMES = 200_000  # 17 minutes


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
