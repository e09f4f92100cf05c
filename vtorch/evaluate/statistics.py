"""MCDs and their paired differences, with intervals over sentence groups and seeds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vtorch.errors import DataError
from vtorch.evaluate.score import Score, Scored

FEWEST_GROUPS = 12
SAME_FRAMES_DB = 0.005  # allows for rounding on different devices
DIFFERENCE_COLUMNS = ("difference", "difference_low", "difference_high")

Sentences = Sequence[Sequence[Sequence[Scored]]]  # by seed and fold, each from its own model


class Term(NamedTuple):
    """A sentence's part in an MCD, or that of one of its phones."""

    seed: int  # from 0
    fold: int
    group: str
    steps: float  # its weight
    mcd: float


@dataclass(frozen=True)
class Estimate:
    """An MCD, or one system's minus another's on the same sentences."""

    db: float
    groups: int
    seeds: int
    # A standard error in dB and its degrees of freedom for each source of variance: groups, seeds.
    errors: tuple[tuple[float, float], ...]

    def interval(self, comparisons: int = 1) -> tuple[float, float] | None:
        """The 95% interval in dB, or None with fewer than 12 groups.

        With `comparisons`, it is widened so that all of that many hold together (Bonferroni).
        Each source of variance keeps its own t quantile (Banerjee's interval): a pooled number of
        degrees of freedom is overconfident when two or three seeds happen to agree.
        """
        if self.groups < FEWEST_GROUPS:
            return None
        from scipy.special import stdtrit

        level = 1 - 0.025 / comparisons
        half = float(np.linalg.norm([stdtrit(df, level) * error for error, df in self.errors]))
        return self.db - half, self.db + half

    def row(self) -> list[float | str]:
        """The figure and its interval, as cells of a CSV file."""
        if (interval := self.interval()) is None:
            return [round(self.db, 4), "", ""]
        return [round(db, 4) for db in (self.db, *interval)]

    def __str__(self) -> str:
        if (interval := self.interval()) is None:
            return (
                f"{self.db:+.3f} dB (no interval: {self.groups} groups were tested "
                f"and it needs {FEWEST_GROUPS}; cross-validate)"
            )
        return f"{self.db:+.3f} dB (95% interval {interval[0]:+.3f} to {interval[1]:+.3f})"


def compare(baseline: Score | Sequence[Score], other: Score | Sequence[Score]) -> Estimate:
    """`other`'s MCD minus `baseline`'s. Give one score each, or a list with one for each seed."""
    first, second = ([side] if isinstance(side, Score) else side for side in (baseline, other))
    return compare_folds([[score] for score in first], [[score] for score in second])


def compare_folds(
    baseline: Sequence[Sequence[Score]], other: Sequence[Sequence[Score]]
) -> Estimate:
    """As `compare`, for cross-validated scores indexed [seed][fold], each from its own model."""
    require_paired(baseline, other)
    if (found := difference(sentences_of(baseline), sentences_of(other))) is None:
        raise DataError("A comparison needs scored sentences. Hold some out.")
    return found


def sentences_of(scores: Sequence[Sequence[Score]]) -> Sentences:
    return [[score.sentences for score in folds] for folds in scores]


def difference(baseline: Sentences, other: Sentences) -> Estimate | None:
    """`other`'s MCD minus `baseline`'s, assuming that their groups hold the same sentences."""
    first, second = (
        [
            Term(seed, fold, sentence.group, sentence.steps, sentence.mcd)
            for seed, folds in enumerate(side)
            for fold, sentences in enumerate(folds)
            for sentence in sentences
        ]
        for side in (baseline, other)
    )
    return pooled(second, first, seeds=len(baseline))


def pooled(*sides: Sequence[Term], seeds: int) -> Estimate | None:
    """One side's MCD, or the first's minus the second's, pooled over steps as the tables are.

    It is over the groups that each side has for every seed, and None if there are none.
    """
    fold_of = {term.group: term.fold for side in sides for term in side}
    totals = np.array([_totals(side, list(fold_of), seeds) for side in sides])
    whole = totals[:, 1].all((0, 1))
    if not (groups := int(whole.sum())):
        return None
    totals, folds = totals[..., whole], np.array(list(fold_of.values()))[whole]

    def figure(sums: np.ndarray) -> np.ndarray:
        """(seeds, ...) dB, from totals that have been summed over some groups."""
        first, *second = sums[:, 0] / sums[:, 1]
        return first - sum(second)

    db = float(figure(totals.sum(3)).mean())
    if groups < FEWEST_GROUPS:
        return Estimate(db, groups, seeds, ())

    # The jackknife over groups. A few large groups count as fewer than their number.
    sizes = totals[-1, 1].sum(0) / totals[-1, 1].sum()
    dropped = figure(totals.sum(3, keepdims=True) - totals).mean(0)
    errors = [(np.sqrt((groups - 1) * dropped.var()), _effective_count(sizes) - 1)]
    if seeds > 1:
        # Each fold's models have seeds of their own, so their errors are independent.
        members = folds[:, None] == np.unique(folds)
        shares, variances = sizes @ members, figure(totals @ members).var(0, ddof=1)
        freedom = (seeds - 1) * _effective_count(shares**2)
        errors.append((np.sqrt(shares**2 @ variances / seeds), freedom))
    return Estimate(db, groups, seeds, tuple((float(e), float(df)) for e, df in errors))


def _effective_count(weights: np.ndarray) -> float:
    """How many equal weights would average as precisely (Kish)."""
    return weights.sum() ** 2 / (weights**2).sum()


def _totals(terms: Sequence[Term], groups: list[str], seeds: int) -> np.ndarray:
    """(2, seeds, groups): distortion in dB summed over DTW steps, and the number of steps."""
    place = {group: index for index, group in enumerate(groups)}
    totals = np.zeros((2, seeds, len(groups)))
    for seed, _, group, steps, mcd in terms:
        totals[0, seed, place[group]] += mcd * steps
        totals[1, seed, place[group]] += steps
    return totals


def require_paired(baseline: Sequence[Sequence[Score]], other: Sequence[Sequence[Score]]) -> None:
    if not 0 < len(baseline) == len(other):
        raise DataError(
            f"A comparison needs a score for each seed on both sides, not {len(baseline)} "
            f"and {len(other)}."
        )
    # The distance before conversion depends on the frames scored and on nothing that is trained.
    first, *rest = (
        {(s.name, s.group): s.mcd_unconverted for score in folds for s in score.sentences}
        for folds in (*baseline, *other)
    )
    for scored in rest:
        if unpaired := scored.keys() ^ first.keys():
            raise DataError(
                f"The runs did not score the same sentences in the same groups: see "
                f"{min(unpaired)[0]}. Score both on one test set."
            )
        for key, unconverted in scored.items():
            if abs(unconverted - first[key]) > SAME_FRAMES_DB:
                raise DataError(
                    f"The runs did not score the same frames of {key[0]}. Use the same speakers, "
                    "analysis, rate, EMA layout and cleanup.first_frame for both."
                )
