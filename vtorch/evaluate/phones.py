"""Each phone's MCD, and its difference from another system's, with intervals."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

from vtorch.evaluate.score import Score
from vtorch.evaluate.statistics import (
    DIFFERENCE_COLUMNS,
    Estimate,
    Sentences,
    Term,
    pooled,
    require_paired,
)

COLUMNS = ("phone", "count", "groups", "mcd", "mcd_low", "mcd_high", *DIFFERENCE_COLUMNS)


@dataclass(frozen=True)
class Phone:
    name: str
    count: int  # how often the target says it in the scored sentences
    mcd: Estimate
    difference: Estimate | None  # from the baseline's MCD, if there is one

    def row(self) -> list[Any]:
        """Under COLUMNS."""
        difference = self.difference.row() if self.difference else [""] * 3
        return [self.name, self.count, self.mcd.groups, *self.mcd.row(), *difference]


def by_phone(score: Score, baseline: Score | None = None) -> list[Phone]:
    """In alphabetical order. It is empty if the target's recordings have no labels."""
    if baseline:
        require_paired([[baseline]], [[score]])
    return phones_in([[score.sentences]], [[baseline.sentences]] if baseline else [])


def phones_in(scored: Sentences, baseline: Sentences = ()) -> list[Phone]:
    """As `by_phone`, for several seeds and folds. A baseline must have the same sentences."""
    counts: Counter[str] = Counter()
    for sentence in (sentence for fold in scored[0] for sentence in fold):
        counts.update({name: phone.count for name, phone in sentence.phones.items()})
    ours, theirs = _terms(scored), _terms(baseline)
    phones = []
    for name in sorted(counts, key=lambda name: (name.casefold(), name)):
        if mcd := pooled(ours[name], seeds=len(scored)):
            difference = pooled(ours[name], theirs[name], seeds=len(scored))
            phones.append(Phone(name, counts[name], mcd, difference))
    return phones


def _terms(scored: Sentences) -> dict[str, list[Term]]:
    terms = defaultdict(list)
    for seed, folds in enumerate(scored):
        for fold, sentences in enumerate(folds):
            for sentence in sentences:
                for name, phone in sentence.phones.items():
                    terms[name].append(Term(seed, fold, sentence.group, phone.steps, phone.mcd))
    return terms
