"""How well a linear regression predicts EMA from mel-cepstra, at each lag and in each file.

Both are band-passed and whitened, so that the regression's weights are just their cross-covariance,
and its squared norm is the sum of squared canonical correlations (Pillai's trace). No file is ever
scored with weights that it helped to fit. The trace is from 1.0 to 1.3 for three STEM-E2VA speakers
and mngu0, with its peak within 10 ms of no lag, and under 0.05 for files that are paired wrongly.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

STEP = 2  # frames of the grid from one lag to the next
LAGS = np.arange(-70, 71)  # in steps; positive if the EMA is late
_SMOOTHING, _TREND = 5, 41  # frames; the band between them holds phones and syllables
_COMPONENTS, _RIDGE = 13, 0.05
_MOST_FITTED = 120  # files
_NEIGHBOURS = 5  # files in a row, whose lag is much the same even if it grows
_SIGNIFICANT = 7  # times the trace's median size over all lags, which is that of chance
_LEAST_TRACE, WEAK_TRACE = 0.1, 0.5


def whitened(series: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Each (T, D) band-passed, as (T / STEP, K) uncorrelated components of unit variance."""
    passed = [(_averaged(each, _SMOOTHING) - _averaged(each, _TREND))[::STEP] for each in series]
    # Scaling each file first keeps one with wild values from deciding the components.
    frames = np.concatenate([_unit_power(each) for each in passed])
    deviation = frames.std(0) + 1e-6
    frames /= deviation
    variances, axes = np.linalg.eigh(frames.T @ frames / len(frames))
    basis = (axes / np.sqrt(variances + _RIDGE) / deviation[:, None])[:, -_COMPONENTS:]
    return [_unit_power(each @ basis).astype(np.float32) for each in passed]


@dataclass(frozen=True)
class Regression:
    """Fitted at one lag, to those of a speaker's files that agree best."""

    covariances: dict[int, np.ndarray]  # (A, E) each, by the index of the file's EMA
    trace: float  # cross-validated; 0 if it is no better than chance
    enough_data: bool  # for a weak relation to have shown

    @classmethod
    def fit(cls, audio: Sequence[np.ndarray], ema: Sequence[np.ndarray], slip: int) -> "Regression":
        """From `whitened` files, pairing each one's EMA with the audio `slip` files further on."""
        files = np.arange(max(0, -slip), len(ema) - max(0, slip))
        files = files[:: 1 + len(files) // _MOST_FITTED]
        pairs = [(audio[at + slip], ema[at]) for at in files]
        each = np.array([a.T @ _at_lags(e, len(a)).swapaxes(1, 2) / len(a) for a, e in pairs])
        # If the lag grows, or few files are right, only some neighbours agree on it.
        everything = np.arange(len(files))
        runs = [everything, *np.array_split(everything, max(1, len(files) // _NEIGHBOURS))]
        traces = np.array([_traces(each[run]) for run in runs])
        limits = np.maximum(_SIGNIFICANT * np.median(np.abs(traces), axis=1), _LEAST_TRACE)
        peaks = np.where(traces.max(1) > limits, traces.max(1), 0)
        peaks[1:] *= (peaks[1:] > WEAK_TRACE) / 4  # the best of many runs is partly luck
        best = peaks.argmax()
        covariances = {int(files[at]): each[at, traces[best].argmax()] for at in runs[best]}
        return cls(covariances, peaks[best], limits[0] < 2 * WEAK_TRACE)

    def scores(self, audio: np.ndarray, ema: np.ndarray, index: int) -> np.ndarray:
        """(lags,) how well the `whitened` EMA of file `index` agrees with that predicted."""
        weights = np.sum([each for at, each in self.covariances.items() if at != index], axis=0)
        predicted = audio @ weights / (np.linalg.norm(weights) + 1e-9) / len(audio)
        return np.einsum("let,te->l", _at_lags(ema, len(audio)), predicted)


def _traces(covariances: np.ndarray) -> np.ndarray:
    """(lags,) from (U, lags, A, E): the mean product of two different files' covariances."""
    count, own = len(covariances), np.einsum("ulae,ulae->l", covariances, covariances)
    return (np.square(covariances.sum(0)).sum((1, 2)) - own) / (count * (count - 1))


def _at_lags(ema: np.ndarray, frames: int) -> np.ndarray:
    """(lags, E, frames) a view of the EMA beside so many frames of audio; zero where it lacks."""
    padded = np.pad(ema, [(LAGS[-1], frames + LAGS[-1]), (0, 0)])
    return sliding_window_view(padded, frames, axis=0)[: len(LAGS)]


def _averaged(series: np.ndarray, frames: int) -> np.ndarray:
    """A centred moving average."""
    sums = np.pad(series, [(frames // 2 + 1, frames // 2), (0, 0)], "edge").cumsum(0, dtype=float)
    return (sums[frames:] - sums[:-frames]) / frames


def _unit_power(series: np.ndarray) -> np.ndarray:
    return series / (np.sqrt(np.square(series).mean()) + 1e-6)
