"""Which settings score lowest, and their margin over the next lowest, for any task."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from math import comb

import numpy as np

from vtorch.evaluate.statistics import FEWEST_GROUPS, Estimate
from vtorch.results.cells import Cell, Experiment, group_by

MOST_REPLICATES = 100  # of the jackknife; each computes the figures again
System = list[Cell]  # the same settings in each of some directions


@dataclass(frozen=True)
class Ranking:
    systems: list[System]  # from the lowest mean up
    margin: Estimate | None  # of the first over the second

    @property
    def means(self) -> list[float]:
        return list(map(_mean, self.systems))

    @property
    def clear(self) -> bool:
        """The two were picked for their scores, so this allows for every pair (Bonferroni)."""
        interval = self.margin and self.margin.interval(comb(len(self.systems), 2))
        return bool(interval and interval[0] > 0)


def rankings(experiment: Experiment) -> list[Ranking]:
    """One for each set of figures that can be compared."""
    alike = group_by(experiment.finished, lambda cell: (cell.measure, cell.basis))
    return [_ranking(cells) for cells in alike.values()]


def _ranking(cells: list[Cell]) -> Ranking:
    """Over the directions that all systems have, or else over the first."""
    by_name = group_by(sorted(cells, key=lambda cell: cell.direction), lambda cell: cell.name)
    shared = set.intersection(*({cell.direction for cell in own} for own in by_name.values()))
    shared = shared or {cells[0].direction}
    within = ([cell for cell in own if cell.direction in shared] for own in by_name.values())
    systems = sorted(filter(None, within), key=_mean)
    return Ranking(systems, margin(*systems[:2]) if systems[1:] else None)


def margin(best: System, other: System) -> Estimate | None:
    """`other`'s figure minus `best`'s, as a mean over directions and their common seeds.

    None unless they were tested on the same sentences. The standard error is a delete-a-group
    jackknife's, which drops a sentence from all directions at once, since they may share texts.
    """
    seeds = set.intersection(*(set(cell.scores) for cell in best + other))
    scores = [[cell.scores[seed] for cell in best + other] for seed in seeds]
    tested = [{(each.name, each.group) for each in s.sentences} for row in scores for s in row]
    sides = np.array(tested).reshape(len(seeds), 2, len(best))
    if not seeds or (sides[:, 0] != sides[:, 1]).any():
        return None

    def differences(dropped: set[str]) -> np.ndarray:
        """(seeds, 1) without the sentences of some groups."""
        kept = (
            replace(score, sentences=tuple(s for s in score.sentences if s.group not in dropped))
            for row in scores
            for score in row
        )
        figures = np.reshape([getattr(s, best[0].measure.figure) for s in kept], sides.shape)
        return (figures[:, 1] - figures[:, 0]).mean(1, keepdims=True)

    sizes = Counter(group for own in tested for _, group in own)
    return jackknife(differences, sizes, min(len({g for _, g in own}) for own in tested))[0]


def jackknife(
    figures: Callable[[set[str]], np.ndarray], sizes: Counter[str], fewest: int
) -> list[Estimate]:
    """M estimates from `figures`, which gives (seeds, M) without the sentences of some groups.

    `sizes` are the groups' numbers of sentences, and `fewest` the groups that any figure is from.
    """
    seeds = len(whole := figures(set()))
    if fewest < FEWEST_GROUPS:
        return [Estimate(mean, fewest, seeds, ()) for mean in whole.mean(0).tolist()]
    count = min(len(sizes), MOST_REPLICATES)
    blocks = [set(sorted(sizes)[start::count]) for start in range(count)]
    replicates = np.array([figures(block).mean(0) for block in blocks])
    weights = np.array([sum(sizes[group] for group in block) for block in blocks])
    effective = weights.sum() ** 2 / (weights**2).sum()  # Kish's number of equal blocks
    errors = [(np.sqrt((count - 1) * replicates.var(0)), float(effective - 1))]
    if seeds > 1:
        errors.append((whole.std(0, ddof=1) / np.sqrt(seeds), seeds - 1))
    return [
        Estimate(mean, len(sizes), seeds, tuple((each[at], df) for each, df in errors))
        for at, mean in enumerate(whole.mean(0).tolist())
    ]


def _mean(system: System) -> float:
    return float(np.mean([cell.mean() for cell in system]))
