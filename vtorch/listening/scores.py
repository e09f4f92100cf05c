"""Mean ratings, preferences and paired differences, over both listeners and sentences."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from vtorch.evaluate import crossed
from vtorch.listening.answers import Rating, Sitting
from vtorch.listening.design import POINTS

SAME = 3  # similarity answers from this one up say "the same speaker"


class Result(NamedTuple):
    """A row of results.csv. A figure that can't be estimated is NaN."""

    question: str
    measure: str  # mean, same (%), preferred (%) or difference
    system: str
    baseline: str  # what `system` is compared with, if anything
    ratings: int
    value: float
    low: float  # of the 95% interval
    high: float
    p: float = np.nan
    p_holm: float = np.nan  # adjusted for all of the question's comparisons


def score(question: str, systems: Sequence[str], sittings: Sequence[Sitting]) -> list[Result]:
    """Every sitting must be finished, so that it has heard every system equally often."""
    rows = [(at, *r) for at, each in enumerate(sittings) for r in each.ratings if r[0] == question]
    columns: Any = {"names": ["listener", *Rating._fields]}
    table: Any = np.rec.fromrecords(rows, **columns)
    heard = [system for system in systems if system in table.system]
    means, comparisons = [], []

    def result(measure: str, system: str, baseline: str, *figures: np.ndarray) -> Result:
        return Result(question, measure, system, baseline, len(own), *map(float, figures))

    for system in heard if question != "preference" else ():
        own, steps = table[table.system == system], POINTS[question] - 1
        found = crossed.proportion((own.answer - 1) / steps, own.listener, own.text)
        means.append(result("mean", system, "", *1 + steps * np.array(found[:3])))
        if question == "similarity":
            found = crossed.proportion(own.answer >= SAME, own.listener, own.text)
            means.append(result("same", system, "", *100 * np.array(found[:3])))
    for baseline, system in combinations(heard, 2):
        own = table[np.isin(table.system, [system, baseline])]
        if question == "preference":
            own = own[np.isin(own.other, [system, baseline])]
            chosen = np.where(own.answer == 1, own.system, own.other)
            *share, p = crossed.proportion(chosen == system, own.listener, own.text)
            comparisons.append(result("preferred", system, baseline, *100 * np.array(share), p))
        else:
            found = crossed.difference(own.answer, own.system == system, own.listener, own.text)
            comparisons.append(result("difference", system, baseline, *found))
    adjusted = crossed.holm([each.p for each in comparisons])
    return means + [c._replace(p_holm=float(p)) for c, p in zip(comparisons, adjusted, strict=True)]
