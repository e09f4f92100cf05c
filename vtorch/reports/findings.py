"""A report's conclusions: above all, whether an added feature beats its MCEP-only match."""

from dataclasses import dataclass

from vtorch.corpus.names import some_of
from vtorch.errors import DataError
from vtorch.evaluate.statistics import FEWEST_GROUPS, Estimate, compare_folds
from vtorch.reports.ranking import headline
from vtorch.results.cells import Cell, Experiment, group_by, lowest
from vtorch.results.design import MCEP_ONLY
from vtorch.results.store import key_of
from vtorch.settings.code import code_digest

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
    comparisons: dict[Cell, Comparison]
    not_compared: dict[Cell, str]  # finished cells that have no sound comparison: why
    subject: str  # what the comparisons are about
    answer: str
    caveats: list[str]
    warning: str  # names the cells that are no better than their baseline, if there are any


def find(experiment: Experiment) -> Findings:
    plain = [cell for cell in experiment.cells if cell.settings["feature"] == "mcep"]
    matches = {_match_identity(cell): cell for cell in plain}
    added = [c for c in experiment.cells if c.task == "voice" and c not in plain]
    # Unfinished comparisons count too, so that looking early makes no finding likelier.
    family = len({_identity(cell) for cell in added})
    comparisons, not_compared = {}, {}
    for cell in (cell for cell in added if cell.results):
        try:
            comparisons[cell] = _compare(cell, matches.get(_match_identity(cell)), family)
        except DataError as error:
            not_compared[cell] = str(error)

    distinct = list({_identity(c.cell): c for c in comparisons.values()}.values())
    with_ema = all(cell.first.metrics["uses_ema"] for cell in comparisons)
    subject = "EMA" if with_ema else "the added feature"
    answer = _answer(subject, distinct, experiment) if distinct else headline(experiment)
    if experiment.finished and (experiment.unscored or any(c.missing for c in experiment.cells)):
        answer = f"with some runs missing, {answer}"
    if any(cell.synthetic for cell in experiment.cells):
        answer = f"on synthetic data, {answer}"
    caveats = _caveats(subject, distinct, experiment)
    if any(result.metrics["code"]["vtorch"] != code_digest() for result in experiment.results):
        caveats.append("There are figures from other code or libraries than are installed now.")
    answer = answer[0].upper() + answer[1:]
    return Findings(comparisons, not_compared, subject, answer, caveats, _warning(experiment))


def _warning(experiment: Experiment) -> str:
    names = [
        f"{c.name}, {c.direction} ({c.mean():.2f} {c.measure.unit}; "
        f"{c.measure.baseline_name}, {c.baseline:.2f})"
        for c in experiment.finished
        if not c.beats_baseline
    ]
    return f"No better than the baseline on held-out data: {some_of(names, 2)}." if names else ""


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


def _answer(subject: str, comparisons: list[Comparison], experiment: Experiment) -> str:
    tested = [c for c in comparisons if c.verdict != NO_VERDICT]
    if not tested:
        groups = max(comparison.difference.groups for comparison in comparisons)
        remedy = "cross-validate (vtorch study study.folds=4)"
        if experiment.folds:
            remedy = "cross-validate over more sentences"
        return (
            f"there is no verdict on {subject}: it takes {FEWEST_GROUPS} different test sentences "
            f"and these runs have {groups}, so {remedy}."
        )
    helped = [c for c in tested if c.verdict == HELPS]
    hurt = sum(c.verdict == HURTS for c in tested)
    among = f"of {len(tested)} comparison{'s' if len(tested) > 1 else ''}"
    harm = f" and hurts in {hurt}" if hurt else ""
    outcome = (
        f"helps in {len(helped)}" if helped else "is not shown to help: it clearly lowers MCD in 0"
    )
    best = min(helped or tested, key=lambda comparison: comparison.difference.db)
    return (
        f"{subject} {outcome} {among}{harm}; at best it changes MCD by "
        f"{best.difference} with {best.cell.name}, {best.cell.direction}."
    )


def _caveats(subject: str, comparisons: list[Comparison], experiment: Experiment) -> list[str]:
    tested = [c for c in comparisons if c.verdict != NO_VERDICT]
    if not tested:
        return []
    caveats = []
    if tested[0].family > 1:
        caveats.append(f"The verdict allows for making {tested[0].family} comparisons.")
    if any(c.difference.seeds == 1 for c in tested):
        caveats.append(
            "With one seed, the intervals leave out the variance of training: run several."
        )
    elif any(c.difference.seeds < 5 for c in tested) and not experiment.folds:
        caveats.append("So few seeds make wide intervals: five or more narrow them.")
    helped = [c.cell for c in tested if c.verdict == HELPS]
    if helped and all(cell.settings["generation"] == "mlpg_gv" for cell in helped):
        caveats.append(
            "Every gain is with global variance, where even noise can lower MCD: "
            "confirm it with generation=mlpg."
        )
    # Beating its match is less than beating every run without EMA, as the paper also notes.
    plain = [cell for cell in experiment.finished if cell.settings["feature"] == "mcep"]
    rivals = group_by(plain, lambda cell: cell.setup)
    for key, cells in group_by(helped, lambda cell: cell.setup).items():
        if (rival := lowest(rivals[key])).mean() < lowest(cells).mean():
            caveats.append(
                f"For {rival.direction}, MCEPs alone with {rival.name} still reach a lower MCD "
                f"({rival.mean():.2f} dB) than any run that {subject} clearly helps."
            )
    return caveats
