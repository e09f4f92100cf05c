"""Each EMA cell against its MCEP-only match, and the answer in a sentence."""

from dataclasses import dataclass

from vtorch.errors import DataError
from vtorch.study.results import Cell, Results, grouped
from vtorch.study.settings import MCEP_ONLY, describe
from vtorch.study.statistics import FEWEST_GROUPS, Difference, compare_folds
from vtorch.study.store import key_of

HELPS, HURTS, UNCLEAR, NO_VERDICT = "helps", "hurts", "unclear", "no verdict"


@dataclass(frozen=True)
class Comparison:
    cell: Cell
    match: Cell
    difference: Difference
    family: int  # how many comparisons the verdict allows for

    @property
    def verdict(self) -> str:
        if (interval := self.difference.interval(self.family)) is None:
            return NO_VERDICT
        return HELPS if interval[1] < 0 else HURTS if interval[0] > 0 else UNCLEAR


@dataclass(frozen=True)
class Findings:
    comparisons: dict[Cell, Comparison]
    not_compared: dict[Cell, str]  # finished EMA cells that have no sound comparison: why
    answer: str
    caveats: list[str]


def find(results: Results) -> Findings:
    plain = [cell for cell in results.cells if cell.settings["feature"] == "mcep"]
    matches = {_identity(cell, MCEP_ONLY): cell for cell in plain}
    with_ema = [cell for cell in results.cells if cell.settings["feature"] != "mcep"]
    # Unfinished comparisons count too, so that looking early makes no finding likelier.
    family = len({_identity(cell, {}) for cell in with_ema})
    comparisons, not_compared = {}, {}
    for cell in (cell for cell in with_ema if cell.runs):
        try:
            comparisons[cell] = _compare(cell, matches.get(_identity(cell, MCEP_ONLY)), family)
        except DataError as error:
            not_compared[cell] = str(error)

    distinct = list({_identity(c.cell, {}): c for c in comparisons.values()}.values())
    answer = _ema_answer(distinct, results) if distinct else _lowest_answer(results)
    partial = results.unscored or any(cell.missing for cell in results.cells)
    conditions = ["on synthetic data"] * any(cell.synthetic for cell in results.cells)
    conditions += ["with some runs missing"] * bool(partial and results.finished)
    answer = ", ".join([*conditions, answer])
    caveats = _caveats(distinct, results)
    return Findings(comparisons, not_compared, answer[0].upper() + answer[1:], caveats)


def lowest(cells: list[Cell]) -> Cell:
    return min(cells, key=Cell.mean)


def _identity(cell: Cell, changes: dict[str, object]) -> str:
    return key_of(cell.direction, cell.settings | changes)


def _compare(cell: Cell, match: Cell | None, family: int) -> Comparison:
    seeds = [seed for seed in cell.runs if match and seed in match.runs]
    if match is None or not seeds:
        raise DataError("No finished run has the same settings and seed with feature=mcep.")
    sides = [[side.runs[seed] for seed in seeds] for side in (match, cell)]
    left_out = [[set(run.left_out) for folds in side for run in folds] for side in sides]
    if left_out[0] != left_out[1]:
        raise DataError("It did not train on the same utterances as its MCEP-only match.")
    baseline, other = ([[run.score for run in folds] for folds in side] for side in sides)
    return Comparison(cell, match, compare_folds(baseline, other), family)


def _ema_answer(comparisons: list[Comparison], results: Results) -> str:
    judged = [c for c in comparisons if c.verdict != NO_VERDICT]
    if not judged:
        groups = max(comparison.difference.groups for comparison in comparisons)
        remedy = "cross-validate (vtorch study study.folds=4)"
        if results.folds:
            remedy = "cross-validate over more sentences"
        return (
            f"there is no verdict on EMA: it takes {FEWEST_GROUPS} different test sentences and "
            f"these runs have {groups}, so {remedy}."
        )
    helped = [c for c in judged if c.verdict == HELPS]
    hurt = sum(c.verdict == HURTS for c in judged)
    among = f"of {len(judged)} comparison{'s' * (len(judged) > 1)}"
    harm = f" and hurts in {hurt}" if hurt else ""
    if not helped:
        return f"EMA is not shown to help: it clearly lowers MCD in 0 {among}{harm}."
    best = min(helped, key=lambda comparison: comparison.difference.db)
    return (
        f"EMA helps in {len(helped)} {among}{harm}; at best it changes MCD by "
        f"{best.difference} with {best.cell.name}, {best.cell.direction}."
    )


def _lowest_answer(results: Results) -> str:
    if not results.finished:
        return "no run has a score yet."
    bests = map(lowest, grouped(results.finished, lambda c: (c.measure, c.direction)).values())
    parts = [
        f"with the {measure}, the lowest MCD is "
        + " and ".join(f"{c.mean():.2f} dB for {c.direction} ({describe(c.labels)})" for c in cells)
        for measure, cells in grouped(bests, lambda cell: cell.measure).items()
    ]
    return "; ".join(parts) + "."


def _caveats(comparisons: list[Comparison], results: Results) -> list[str]:
    judged = [c for c in comparisons if c.verdict != NO_VERDICT]
    if not judged:
        return []
    caveats = []
    if judged[0].family > 1:
        caveats.append(f"The verdict allows for making {judged[0].family} comparisons.")
    if any(c.difference.seeds == 1 for c in judged):
        caveats.append("With one seed, the intervals leave out the luck of training: run several.")
    elif any(c.difference.seeds < 5 for c in judged) and not results.folds:
        caveats.append("So few seeds make wide intervals: five or more narrow them.")
    helped = [c.cell for c in judged if c.verdict == HELPS]
    if helped and all(cell.settings["generation"] == "mlpg_gv" for cell in helped):
        caveats.append(
            "Every gain is with global variance, where even noise can lower MCD: "
            "confirm it with generation=mlpg."
        )
    # Beating its match is less than beating every run without EMA, as the paper also notes.
    plain = [cell for cell in results.finished if cell.settings["feature"] == "mcep"]
    rivals = grouped(plain, lambda cell: (cell.direction, cell.measure))
    for key, cells in grouped(helped, lambda cell: (cell.direction, cell.measure)).items():
        if (rival := lowest(rivals[key])).mean() < lowest(cells).mean():
            caveats.append(
                f"For {rival.direction}, MCEPs alone with {rival.name} still reach a lower MCD "
                f"({rival.mean():.2f} dB) than any run that EMA clearly helps."
            )
    return caveats
