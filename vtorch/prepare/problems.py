"""What training would say of a corpus, without training."""

from vtorch.analysis.workspace import Workspace
from vtorch.corpus import Corpus
from vtorch.errors import DataError
from vtorch.features.speaker import make_analyser
from vtorch.prepare.for_training import screen_for_training
from vtorch.prepare.screening import analyse_sides
from vtorch.settings import Settings


def objections(corpus: Corpus, workspace: Workspace) -> list[str]:
    """A sentence for each, under the default settings."""
    settings = Settings.create()
    try:
        if corpus.alone:
            analyser = make_analyser(settings, "source", None)
            recordings = [pair.target for pair in corpus.pairs]
            [side] = analyse_sides([(corpus.target, recordings, analyser)], workspace)
            return [f"Leaves out: {reason}." for reason in side.objections().values()]
        found = screen_for_training(corpus, settings, workspace)
    except DataError as error:
        return [f"Refuses: {problem}" for problem in error.problems or [error]]
    return [*(f"Leaves out {name}: {why}." for name, why in found.left_out.items()), *found.notes]
