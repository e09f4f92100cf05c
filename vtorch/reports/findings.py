"""A report's conclusions: above all, whether an added feature beats its MCEP-only match."""

from dataclasses import dataclass

from vtorch.errors import DataError
from vtorch.evaluate.statistics import Estimate, compare_folds
from vtorch.reports.ranking import Ranking, rankings
from vtorch.results.cells import Cell, Experiment, group_by, lowest
from vtorch.results.design import MCEP_ONLY
from vtorch.results.store import key_of

HELPS, HURTS, UNCLEAR, NO_VERDICT = "helps", "hurts", "unclear", "no verdict"


@dataclass(frozen=True)
class Comparison:
    cell: Cell
    match: Cell
    seeds: list[int]  # that both have finished
    difference: Estimate
    family: int  # how many comparisons the verdict allows for

    @property
    def verdict(self) -> str:
        return verdict(self.difference, self.family)


def verdict(difference: Estimate, family: int) -> str:
    if (interval := difference.interval(family)) is None:
        return NO_VERDICT
    return HELPS if interval[1] < 0 else HURTS if interval[0] > 0 else UNCLEAR


@dataclass(frozen=True)
class Findings:
    """`answer.txt.jinja` puts these into words."""

    comparisons: dict[Cell, Comparison]
    not_compared: dict[Cell, str]  # finished cells that have no sound comparison: why
    unbeaten: list[Cell]  # MCEP-only cells that are lower than all which the added feature helps
    rankings: list[Ranking]  # where there is no comparison

    @property
    def distinct(self) -> list[Comparison]:
        """Each once, though several tables hold its cell."""
        return list({_identity(cell): each for cell, each in self.comparisons.items()}.values())

    @property
    def subject(self) -> str:
        """What the comparisons are about."""
        with_ema = all(cell.first.metrics["uses_ema"] for cell in self.comparisons)
        return "EMA" if with_ema else "the added feature"


def find(experiment: Experiment) -> Findings:
    plain = [cell for cell in experiment.cells if cell.settings["feature"] == "mcep"]
    matches = {_match_identity(cell): cell for cell in plain}
    added = [c for c in experiment.cells if c.task.compares_features and c not in plain]
    # Unfinished comparisons count too, so that looking early makes no finding likelier.
    family = len({_identity(cell) for cell in added})
    comparisons, not_compared = {}, {}
    for cell in (cell for cell in added if cell.results):
        try:
            comparisons[cell] = _compare(cell, matches.get(_match_identity(cell)), family)
        except DataError as error:
            not_compared[cell] = str(error)

    # Beating its match is less than beating every run without EMA, as the paper also notes.
    rivals = group_by((cell for cell in plain if cell.results), lambda cell: cell.setup)
    helped = (cell for cell, each in comparisons.items() if each.verdict == HELPS)
    bests = [lowest(own + rivals[key]) for key, own in group_by(helped, lambda c: c.setup).items()]
    unbeaten = [cell for cell in bests if cell in plain]
    return Findings(
        comparisons, not_compared, unbeaten, [] if comparisons else rankings(experiment)
    )


def _identity(cell: Cell) -> str:
    return key_of(cell.direction, cell.settings)


def _match_identity(cell: Cell) -> str:
    own = f"{cell.settings['feature']}."  # the settings and code of a user's feature
    shared = {key: value for key, value in cell.settings.items() if not key.startswith(own)}
    return key_of(cell.direction, shared | MCEP_ONLY)


def _compare(cell: Cell, match: Cell | None, family: int) -> Comparison:
    seeds = [seed for seed in cell.results if match and seed in match.results]
    if match is None or not seeds:
        raise DataError("No finished run has the same settings, seed and code with feature=mcep.")
    sides = [[side.results[seed] for seed in seeds] for side in (match, cell)]
    left_out = [[set(r.metrics["left_out"]) for folds in side for r in folds] for side in sides]
    if left_out[0] != left_out[1]:
        raise DataError("It did not train on the same utterances as its MCEP-only match.")
    difference = compare_folds(match.fold_scores(seeds), cell.fold_scores(seeds))
    return Comparison(cell, match, seeds, difference, family)
