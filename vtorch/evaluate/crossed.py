"""Means and differences over two crossed random factors, such as listeners and sentences.

The variance is two-way cluster-robust: that between rows, plus that between columns, minus that
between cells. With one value in every cell it equals the ANOVA estimate behind the quasi-F test.
Cells may be empty or hold several values. `values` is (N,) or a batch (N, B); `rows` and `columns`
label each of the N with its level of the two factors.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from scipy.special import stdtr, stdtrit

FEWEST_LEVELS = 4  # of each factor, for an interval
# The variance can come out negative, so it is at least this share of what the cells' noise alone
# gives. Chosen on simulated ratings with no interactions, of which a floor of 1 covers over 97%.
_FLOOR = 0.7
_ROUNDING = 1e-12


class Interval(NamedTuple):
    """All but `value` are NaN if there are too few levels, or no spread to estimate from."""

    value: np.ndarray
    low: np.ndarray  # of the 95% interval
    high: np.ndarray
    p: np.ndarray  # two-sided, against 0, or against a half for a proportion


def mean(
    values: ArrayLike, rows: ArrayLike, columns: ArrayLike, weights: ArrayLike | None = None
) -> Interval:
    """The (weighted) mean. For two systems scored in the same cells, give their differences."""
    return _t_interval(*_mean(values, rows, columns, weights))


def proportion(values: ArrayLike, rows: ArrayLike, columns: ArrayLike) -> Interval:
    """The mean of values from 0 to 1, with Wilson's interval at the effective sample size.

    It serves for choices, and for rescaled ratings, which are skewed near the ends of their scale.
    """
    share, variance, freedom = _mean(values, rows, columns, None)
    spread = share * (1 - share)
    with np.errstate(all="ignore"):  # where all agree, each level of the scarcer factor counts once
        size = np.where(variance > _ROUNDING**2, spread / variance, freedom + 1)
    k = stdtrit(freedom, 0.975) ** 2 / size
    centre, half = (share + k / 2) / (1 + k), np.sqrt(k * abs(spread) + k**2 / 4) / (1 + k)
    p = 2 * stdtr(freedom, -abs(2 * share - 1) * np.sqrt(size))
    return Interval(share, centre - half, centre + half, p)


def difference(
    values: ArrayLike, second: ArrayLike, rows: ArrayLike, columns: ArrayLike
) -> Interval:
    """The values marked `second` minus the rest, paired within rows: each row must have both."""
    values, second, row = np.asarray(values, float), np.asarray(second, bool), _codes(rows)
    counts = np.bincount(2 * row + second, minlength=2 * row.max() + 2)
    if not counts.all():
        raise ValueError("Each row needs values on both sides of the difference.")
    sign = np.where(second, 1, -1)
    weights = sign / counts[2 * row + second] / (row.max() + 1)
    value = weights @ values
    residuals = values - np.multiply.outer(sign / 2, value)
    # A row's own level, such as a listener's strictness, cancels in the difference. Taking it out
    # steadies the variance, and costs each row a degree of freedom.
    residuals -= (_sums(row, abs(weights)) @ residuals)[row] * (row.max() + 1) / 2
    sizes = np.bincount(row)[row]
    return _t_interval(value, *_variance(residuals, weights, row, columns, sizes / (sizes - 1)))


def holm(p: ArrayLike) -> np.ndarray:
    """(N,) p-values adjusted by Holm's method for being tested together. NaN stays NaN."""
    p = np.array(p, float)
    order = np.argsort(p)[: np.isfinite(p).sum()]
    p[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return p


def _mean(
    values: ArrayLike, rows: ArrayLike, columns: ArrayLike, weights: ArrayLike | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    values = np.asarray(values, float)
    weights = np.ones(len(values)) if weights is None else np.asarray(weights, float)
    value = np.average(values, 0, weights)
    return value, *_variance(values - value, weights / weights.sum(), _codes(rows), columns)


def _variance(
    residuals: np.ndarray,
    weights: np.ndarray,
    row: np.ndarray,
    columns: ArrayLike,
    inflation: np.ndarray | float = 1,
) -> tuple[np.ndarray, np.ndarray]:
    """That of the weighted sum of the values, and Satterthwaite's degrees of freedom."""
    column = _codes(columns)
    if min(row.max(), column.max()) + 1 < FEWEST_LEVELS:
        return np.full(residuals.shape[1:], np.nan), np.full(residuals.shape[1:], np.nan)
    clusters = row, column, _codes(row * (column.max() + 1) + column)
    scales = weights, weights * np.sqrt(inflation), weights * np.sqrt(inflation)
    by_row, by_column, by_cell = (
        ((_sums(codes, scale) @ residuals) ** 2).sum(0)
        for codes, scale in zip(clusters, scales, strict=True)
    )
    # How many equal clusters each factor is worth (Kish), for Bessel's correction and the freedom.
    shares = abs(weights) / abs(weights).sum()
    r, c, n = (1 / (np.bincount(codes, shares) ** 2).sum() for codes in clusters)
    variance = (by_row + by_column - by_cell) / (1 - 1 / r - 1 / c + 1 / n)
    by_row, by_column = by_row * r / (r - 1), by_column * c / (c - 1)
    noise = np.maximum(by_row + by_column - variance, 0)
    total, uncertainty = noise, noise**2 / max(n - r - c + 1, 1)
    for own, levels in (by_row, r), (by_column, c):
        real = own > noise  # or else the factor is pooled with the noise
        total = total + real * (own - noise)
        uncertainty = uncertainty + real * own**2 / (levels - 1)
    with np.errstate(invalid="ignore"):
        freedom = np.fmax(total**2 / uncertainty, min(r, c) - 1)
    return np.maximum(variance, _FLOOR * noise), freedom


def _t_interval(value: np.ndarray, variance: np.ndarray, freedom: np.ndarray) -> Interval:
    error = np.sqrt(variance)
    error = np.where(error > _ROUNDING * (1 + abs(value)), error, np.nan)
    half = stdtrit(freedom, 0.975) * error
    return Interval(value, value - half, value + half, 2 * stdtr(freedom, -abs(value) / error))


def _codes(labels: ArrayLike) -> np.ndarray:
    return np.unique(labels, return_inverse=True)[1]


def _sums(codes: np.ndarray, weights: np.ndarray) -> csr_array:
    """The (clusters, N) matrix that takes each cluster's weighted sum."""
    return csr_array((weights, (codes, np.arange(len(codes)))))
