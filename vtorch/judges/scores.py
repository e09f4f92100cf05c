"""Scores of single files, and each system's mean and paired differences over pairs of speakers.

A figure is a weighted mean within each pair of speakers, then a mean over seeds and over pairs.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from vtorch.evaluate import crossed
from vtorch.evaluate.statistics import FEWEST_GROUPS, Estimate

RECORDINGS = TARGET, SOURCE = "target's recordings", "source's recordings"
MOST_COMPARED = 6  # with more systems, each is compared with the first alone
Runs = dict[tuple[str, int | None], dict[tuple[str, str], float]]  # by pair, seed; group, file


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


def summarise(observations: Iterable[Observation]) -> list[Mean]:
    """Each system's means, and the differences of those that were tested on the same files."""
    series: dict[tuple[str, str], dict[str, list[Observation]]] = {}
    for each in observations:
        series.setdefault((each.figure, each.model), defaultdict(list))[each.system].append(each)
    return [mean for systems in series.values() for mean in _means(systems)]


def _means(systems: dict[str, list[Observation]]) -> Iterator[Mean]:
    names = [name for name in systems if name not in RECORDINGS]
    compared = list(combinations(names, 2))[: len(names) - 1 if names[MOST_COMPARED:] else None]
    compared += [(TARGET, name) for name in names if TARGET in systems]
    runs = {name: _linearised(own) for name, own in systems.items()}
    for baseline, name in [*(("", name) for name in systems), *compared]:
        if own := _minus(runs[name], runs[baseline]) if baseline else runs[name]:
            first, failed = systems[name][0], sum(bool(each.failed) for each in systems[name])
            value, low, high, pairs, sentences = _estimate(own)
            if first.figure == "words" and not baseline and low < 0:
                low = 0.0
            figure = first.figure, first.model
            yield Mean(name, baseline, *figure, value, low, high, pairs, sentences, failed)


def _linearised(observations: list[Observation]) -> Runs:
    """Values whose plain mean is each run's weighted one, with its variance (Taylor's method).

    Two systems' can then be subtracted file by file, although their weights differ.
    """
    runs = defaultdict(list)
    for each in observations:
        runs[each.pair, each.seed].append(each)
    found: Runs = {}
    for run, own in runs.items():
        values, weights = np.array([(each.value, each.weight) for each in own], float).T
        mean = np.average(values, weights=weights)
        linear = mean + (values - mean) * weights / weights.mean()
        found[run] = {(each.group, each.file): z for each, z in zip(own, linear, strict=True)}
    return found


def _minus(runs: Runs, baseline: Runs) -> Runs:
    """Over the runs that both have; none if their files differ. Recordings match any seed."""
    found = {}
    for (pair, seed), own in runs.items():
        if theirs := baseline.get((pair, seed)) or baseline.get((pair, None)):
            if own.keys() != theirs.keys():
                return {}
            found[pair, seed] = {file: own[file] - theirs[file] for file in own}
    return found


def _estimate(runs: Runs) -> tuple[float, float, float, int, int]:
    """The mean, its interval, and the numbers of pairs and of sentences.

    Pairs and sentences are crossed random factors. Too few pairs for that are taken as fixed:
    the errors are then those of the sentences (cluster-robust) and of the seeds.
    """
    means = {run: np.mean([*own.values()]) for run, own in runs.items()}
    seeds: dict[str, list[float]] = defaultdict(list)
    for (pair, _), mean in means.items():
        seeds[pair].append(float(mean))
    rows = (
        (run[0], group, value, value - means[run], 1 / len(own) / len(seeds[run[0]]) / len(seeds))
        for run, own in runs.items()
        for (group, _), value in own.items()
    )
    pairs, groups, values, residuals, weights = map(np.array, zip(*rows, strict=True))
    codes, interval = np.unique(groups, return_inverse=True)[1], None
    value, count = float(weights @ values), int(codes.max()) + 1
    if count >= FEWEST_GROUPS and len(seeds) >= crossed.FEWEST_LEVELS:
        interval = crossed.mean(values, pairs, groups, weights)[1:3]
    elif count >= FEWEST_GROUPS and np.ptp(values):
        size = 1 / (np.bincount(codes, weights) ** 2).sum()  # Kish's number of equal groups
        variance = (np.bincount(codes, weights * residuals) ** 2).sum() * size / (size - 1)
        errors = [(variance**0.5, size - 1)]
        if repeated := [own for own in seeds.values() if own[1:]]:
            variance = sum(np.var(own, ddof=1) / len(own) for own in repeated) / len(seeds) ** 2
            errors.append((variance**0.5, sum(len(own) - 1 for own in repeated)))
        interval = Estimate(value, count, 1, tuple(errors)).interval()
    low, high = map(float, interval or (np.nan, np.nan))
    return value, low, high, len(seeds), count
