"""Training the parts that learn from one speaker's waveforms: the vocoder and the cleaner."""

from collections.abc import Sequence

from vtorch.analysis.cache import key_for
from vtorch.analysis.streams import Streams
from vtorch.analysis.workspace import Workspace
from vtorch.part import Part
from vtorch.prepare.screening import AnalysedSpeaker
from vtorch.runtime import seeded

_MOST_FRAMES = 200_000  # 17 minutes


def learn_from_waves(
    part: Part, side: AnalysedSpeaker, usable: Sequence[int], seed: int, workspace: Workspace
) -> None:
    """vtorch's own parts depend on no feature or mapper, so runs share them through the cache."""
    some = usable[:: sum(side.streams.lengths[index] for index in usable) // _MOST_FRAMES + 1]

    def learn(learner: Part) -> None:
        waves = workspace.waves([side.recordings[index] for index in some], side.analyser.grid)
        learner.learn(side.streams.chosen(some), waves)

    def learned() -> Streams:
        with seeded(seed, workspace.device):  # made anew, so that no other part affects its start
            learn(fresh := type(part)(part.settings).to(workspace.device))
        return Streams(fresh.state_dict(), ())

    if not type(part).__module__.startswith("vtorch."):
        learn(part)
        return
    key = key_for(type(part).__name__, part.settings, seed, side.key, list(some))
    part.restore(dict(workspace.cache.fetch(key, learned).to(workspace.device)))
