"""What training would say of some recordings, without training."""

from collections.abc import Sequence

from vtorch.analysis.workspace import Workspace
from vtorch.corpus import Corpus, Speaker, pair_recordings
from vtorch.errors import DataError
from vtorch.features.sentences import analyse_sides
from vtorch.features.speaker import make_analyser
from vtorch.settings import Settings
from vtorch.training.profiles import judge_for_training


def objections(speakers: Sequence[Speaker], workspace: Workspace) -> list[str]:
    """A sentence for each, under the default settings, for one speaker or for two."""
    settings = Settings.create()
    try:
        if len(speakers) == 1:
            analyser = make_analyser(settings, "source", None)
            [side] = analyse_sides([(speakers[0], [*speakers[0].recordings], analyser)], workspace)
            return [f"Leaves out: {reason}." for reason in side.objections().values()]
        source, target = speakers
        pairs, _ = pair_recordings(source.recordings, target.recordings)
        corpus = Corpus("folders", False, source, target, tuple(pairs))
        found = judge_for_training(corpus, settings, workspace)
    except DataError as error:
        return [f"Refuses: {problem}" for problem in error.problems or [error]]
    return [*(f"Leaves out {name}: {why}." for name, why in found.left_out.items()), *found.notes]
