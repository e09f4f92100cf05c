"""Scores of single files, and each system's mean and paired differences over pairs of speakers.

A figure is a weighted mean within each pair of speakers, then a mean over seeds and over pairs.
"""

from bisect import insort
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from vtorch.evaluate.statistics import FEWEST_GROUPS, Term, pooled

RECORDINGS = TARGET, SOURCE = "target's recordings", "source's recordings"
MOST_COMPARED = 6  # with more systems, each is compared with the first alone


class Observation(NamedTuple):
    """One figure of one file."""

    system: str
    file: str
    group: str  # the same for files of one text
    figure: str  # "mcd", "words" (errors in per cent), "similarity" or "naturalness"
    model: str  # and how it was used. Only figures with the same are pooled
    value: float
    weight: float = 1  # words in the text, or steps of the DTW path
    failed: str = ""  # why it is given the worst value
    text: str = ""
    transcript: str = ""
    pair: str = ""  # of speakers
    seed: int | None = None  # of the model, in a sweep or a study


class Mean(NamedTuple):
    """A system's figure, or that minus a `baseline`'s."""

    system: str
    baseline: str
    figure: str
    model: str
    value: float
    low: float  # of the 95% interval; NaN if there is none
    high: float
    pairs: int
    sentences: int  # different ones
    failed: int  # of the system's files


Runs = dict[str, dict[int | None, list[Observation]]]  # by pair and seed; in the order of files


def summarise(observations: Iterable[Observation]) -> list[Mean]:
    """Each system's means, and the differences of those that were tested on the same files."""
    series: dict[tuple[str, str], dict[str, Runs]] = defaultdict(dict)
    for each in observations:
        runs = series[each.figure, each.model].setdefault(each.system, {})
        insort(runs.setdefault(each.pair, {}).setdefault(each.seed, []), each)
    return [mean for systems in series.values() for mean in _means(systems)]


def _means(systems: dict[str, Runs]) -> Iterator[Mean]:
    names = [name for name in systems if name not in RECORDINGS]
    compared = list(combinations(names, 2))[: len(names) - 1 if names[MOST_COMPARED:] else None]
    compared += [(TARGET, name) for name in names if TARGET in systems]
    for baseline, name in [*(("", name) for name in systems), *compared]:
        sides = [systems[each] for each in (name, baseline) if each]
        if not (pairs := _matching(sides)):
            continue
        files = [each for seeds in pairs for own, *_ in seeds for each in own]
        value, low, high = _estimate(pairs)
        if files[0].figure == "words" and not baseline and low < 0:
            low = 0.0
        counts = len(pairs), len({o.group for o in files}), sum(bool(o.failed) for o in files)
        yield Mean(name, baseline, files[0].figure, files[0].model, value, low, high, *counts)


def _matching(sides: list[Runs]) -> list[list[list[list[Observation]]]]:
    """[pair][seed][side][file], with as many seeds in each pair; empty if the files differ."""
    pairs = []
    for pair, seeds in sides[0].items():
        own = [side.get(pair, {}) for side in sides]  # the recordings have no seed, and match any
        runs = [[side.get(seed) or side.get(None, []) for side in own] for seed in seeds]
        if runs := list(filter(all, runs)):
            pairs.append(runs)
    if any(len({tuple(o.file for o in side) for side in run}) > 1 for p in pairs for run in p):
        return []
    return [runs[: min(map(len, pairs))] for runs in pairs]


def _estimate(pairs: list[list[list[list[Observation]]]]) -> tuple[float, float, float]:
    """The first side's figure, minus any second's, and its 95% interval.

    Pairs and sentences are crossed random factors. Too few pairs for that are taken as fixed, and
    the interval is that of any other comparison: over sentences and seeds.
    """
    from vtorch.evaluate import crossed  # SciPy is slow to import

    cells, terms = [], defaultdict(list)
    for pair, runs in enumerate(pairs):
        for side, own in enumerate(zip(*runs, strict=True)):
            weights = np.array([[each.weight for each in run] for run in own])  # (seeds, files)
            values = np.array([[each.value for each in run] for run in own])
            means = np.average(values, 1, weights, keepdims=True)
            # Linearised, a weighted mean is a plain one with the same variance.
            linear = means + (values - means) * weights / weights.mean(1, keepdims=True)
            shares, about_pair = weights / weights.sum(), values - means.mean()
            for seed, file in np.ndindex(values.shape):
                group, at = own[seed][file].group, (seed, file)
                cells.append((pair, group, -linear[at] if side else linear[at], 1 / values.size))
                terms[side].append(Term(seed, 0, group, shares[at], about_pair[at]))
    rows, groups, values, weights = map(np.array, zip(*cells, strict=True))
    estimate = crossed.mean(values * len(terms), rows, groups, weights)
    value, low, high = map(float, estimate[:3])
    if len(pairs) < crossed.FEWEST_LEVELS or len({*groups}) < FEWEST_GROUPS:
        centred = pooled(*terms.values(), seeds=len(pairs[0]))
        half = ((centred and centred.interval()) or (0, 0))[1]
        low, high = (value - half, value + half) if half > 1e-9 else (np.nan, np.nan)
    return value, low, high
