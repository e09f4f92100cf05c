"""Paired differences in MCD, with intervals over sentence groups and seeds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vtorch.errors import DataError
from vtorch.evaluate.score import Score

FEWEST_GROUPS = 12
SAME_FRAMES_DB = 0.005  # allows for rounding on different devices


@dataclass(frozen=True)
class Difference:
    """One system's MCD minus another's on the same sentences; negative means lower."""

    db: float
    groups: int
    seeds: int
    # A standard error in dB and its degrees of freedom for each source of chance.
    errors: tuple[tuple[float, float], ...]

    def interval(self, comparisons: int = 1) -> tuple[float, float] | None:
        """The 95% interval in dB, or None with fewer than 12 groups.

        With `comparisons`, it is widened so that all of that many hold together (Bonferroni).
        Each source of chance keeps its own t quantile (Banerjee's interval): a pooled number of
        degrees of freedom is overconfident when two or three seeds happen to agree.
        """
        if self.groups < FEWEST_GROUPS:
            return None
        from scipy.special import stdtrit

        level = 1 - 0.025 / comparisons
        half = float(np.linalg.norm([stdtrit(df, level) * error for error, df in self.errors]))
        return self.db - half, self.db + half

    def __str__(self) -> str:
        if (interval := self.interval()) is None:
            return (
                f"{self.db:+.3f} dB (no interval: {self.groups} groups were tested "
                f"and it needs {FEWEST_GROUPS}; cross-validate)"
            )
        return f"{self.db:+.3f} dB (95% interval {interval[0]:+.3f} to {interval[1]:+.3f})"


def compare(baseline: Score | Sequence[Score], other: Score | Sequence[Score]) -> Difference:
    """`other`'s MCD minus `baseline`'s. Give one score each, or a list with one for each seed."""
    first, second = ([side] if isinstance(side, Score) else side for side in (baseline, other))
    return compare_folds([[score] for score in first], [[score] for score in second])


def compare_folds(
    baseline: Sequence[Sequence[Score]], other: Sequence[Sequence[Score]]
) -> Difference:
    """As `compare`, for cross-validated scores indexed [seed][fold], each from its own model."""
    _require_paired(baseline, other)
    fold_of = {s.group: k for k, score in enumerate(baseline[0]) for s in score.sentences}
    groups, folds, seeds = list(fold_of), np.array(list(fold_of.values())), len(baseline)
    sides = [_totals(side, groups) for side in (baseline, other)]

    def difference(kept: np.ndarray) -> np.ndarray:
        """(seeds,) dB over the kept groups, pooled over DTW steps as the tables are."""
        first, second = (total[:, kept].sum(1) / steps[:, kept].sum(1) for total, steps in sides)
        return second - first

    everything = np.arange(len(groups))
    db = float(difference(everything).mean())
    if len(groups) < FEWEST_GROUPS:
        return Difference(db, len(groups), seeds, ())

    # The jackknife over groups. A few large groups count as fewer than their number.
    sizes = sides[0][1].mean(0) / sides[0][1].mean(0).sum()
    dropped = np.array([difference(everything != group).mean() for group in everything])
    errors = [(np.sqrt((len(groups) - 1) * dropped.var()), _effective_count(sizes) - 1)]
    if seeds > 1:
        # Each fold's models have seeds of their own, so their luck is independent.
        shares = np.array([sizes[folds == fold].sum() for fold in np.unique(folds)])
        luck = np.array([difference(folds == fold).var(ddof=1) for fold in np.unique(folds)])
        freedom = (seeds - 1) * _effective_count(shares**2)
        errors.append((np.sqrt(shares**2 @ luck / seeds), freedom))
    return Difference(db, len(groups), seeds, tuple((float(e), float(df)) for e, df in errors))


def _effective_count(weights: np.ndarray) -> float:
    """How many equal weights would average as precisely (Kish)."""
    return weights.sum() ** 2 / (weights**2).sum()


def _totals(scores: Sequence[Sequence[Score]], groups: list[str]) -> np.ndarray:
    """(2, seeds, groups): distortion in dB summed over DTW steps, and the number of steps."""
    place = {group: index for index, group in enumerate(groups)}
    totals = np.zeros((2, len(scores), len(groups)))
    for seed, folds in enumerate(scores):
        for sentence in (sentence for score in folds for sentence in score.sentences):
            totals[:, seed, place[sentence.group]] += sentence.mcd * sentence.steps, sentence.steps
    return totals


def _require_paired(baseline: Sequence[Sequence[Score]], other: Sequence[Sequence[Score]]) -> None:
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
