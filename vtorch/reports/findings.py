"""Each cell with an added feature against its MCEP-only match, and the answer in a sentence."""

from dataclasses import dataclass

from vtorch.errors import DataError
from vtorch.evaluate.statistics import FEWEST_GROUPS, Estimate, compare_folds
from vtorch.results.cells import Cell, Experiment, group_by
from vtorch.results.design import MCEP_ONLY, describe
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


def find(experiment: Experiment) -> Findings:
    plain = [cell for cell in experiment.cells if cell.settings["feature"] == "mcep"]
    matches = {_match_identity(cell): cell for cell in plain}
    added = [c for c in experiment.cells if c.settings["feature"] != "mcep" and c.task == "voice"]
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
    answer = _answer(subject, distinct, experiment) if distinct else _lowest_answer(experiment)
    if experiment.finished and (experiment.unscored or any(c.missing for c in experiment.cells)):
        answer = f"with some runs missing, {answer}"
    if any(cell.synthetic for cell in experiment.cells):
        answer = f"on synthetic data, {answer}"
    caveats = _caveats(subject, distinct, experiment)
    if any(result.metrics["code"]["vtorch"] != code_digest() for result in experiment.results):
        caveats.append("There are figures from other code or libraries than are installed now.")
    return Findings(comparisons, not_compared, subject, answer[0].upper() + answer[1:], caveats)


def lowest(cells: list[Cell]) -> Cell:
    return min(cells, key=Cell.mean)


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
    judged = [c for c in comparisons if c.verdict != NO_VERDICT]
    if not judged:
        groups = max(comparison.difference.groups for comparison in comparisons)
        remedy = "cross-validate (vtorch study study.folds=4)"
        if experiment.folds:
            remedy = "cross-validate over more sentences"
        return (
            f"there is no verdict on {subject}: it takes {FEWEST_GROUPS} different test sentences "
            f"and these runs have {groups}, so {remedy}."
        )
    helped = [c for c in judged if c.verdict == HELPS]
    hurt = sum(c.verdict == HURTS for c in judged)
    among = f"of {len(judged)} comparison{'s' if len(judged) > 1 else ''}"
    harm = f" and hurts in {hurt}" if hurt else ""
    if not helped:
        return f"{subject} is not shown to help: it clearly lowers MCD in 0 {among}{harm}."
    best = min(helped, key=lambda comparison: comparison.difference.db)
    return (
        f"{subject} helps in {len(helped)} {among}{harm}; at best it changes MCD by "
        f"{best.difference} with {best.cell.name}, {best.cell.direction}."
    )


def _lowest_answer(experiment: Experiment) -> str:
    if not experiment.finished:
        return "no run has a score yet."
    bests = map(lowest, group_by(experiment.finished, lambda c: (c.measure, c.direction)).values())
    parts = [
        f"with the {measure}, the lowest {cells[0].ranked_by.name} is "
        + " and ".join(
            f"{c.mean():.2f} {c.ranked_by.unit} for {c.direction} ({describe(c.labels)})"
            for c in cells
        )
        for measure, cells in group_by(bests, lambda cell: cell.measure).items()
    ]
    return "; ".join(parts) + "."


def _caveats(subject: str, comparisons: list[Comparison], experiment: Experiment) -> list[str]:
    judged = [c for c in comparisons if c.verdict != NO_VERDICT]
    if not judged:
        return []
    caveats = []
    if judged[0].family > 1:
        caveats.append(f"The verdict allows for making {judged[0].family} comparisons.")
    if any(c.difference.seeds == 1 for c in judged):
        caveats.append("With one seed, the intervals leave out the luck of training: run several.")
    elif any(c.difference.seeds < 5 for c in judged) and not experiment.folds:
        caveats.append("So few seeds make wide intervals: five or more narrow them.")
    helped = [c.cell for c in judged if c.verdict == HELPS]
    if helped and all(cell.settings["generation"] == "mlpg_gv" for cell in helped):
        caveats.append(
            "Every gain is with global variance, where even noise can lower MCD: "
            "confirm it with generation=mlpg."
        )
    # Beating its match is less than beating every run without EMA, as the paper also notes.
    plain = [cell for cell in experiment.finished if cell.settings["feature"] == "mcep"]
    rivals = group_by(plain, lambda cell: (cell.direction, cell.measure))
    for key, cells in group_by(helped, lambda cell: (cell.direction, cell.measure)).items():
        if (rival := lowest(rivals[key])).mean() < lowest(cells).mean():
            caveats.append(
                f"For {rival.direction}, MCEPs alone with {rival.name} still reach a lower MCD "
                f"({rival.mean():.2f} dB) than any run that {subject} clearly helps."
            )
    return caveats
