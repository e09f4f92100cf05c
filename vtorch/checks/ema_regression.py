"""How well a linear regression predicts EMA from mel-cepstra, at each lag and in each file.

Both are band-passed and whitened, so that the regression's weights are just their cross-covariance,
and its squared norm is the sum of squared canonical correlations (Pillai's trace). No file is ever
scored with weights that it helped to fit. The trace is from 1.0 to 1.3 for three STEM-E2VA speakers
and mngu0, with its peak within 10 ms of no lag, and under 0.05 for files that are paired wrongly.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

LEAST_FILES = 5  # and so many in a row have much the same lag, even if it grows
SAME_LAG_S = 0.025
_STEP = 2  # frames of the grid from one lag to the next
_LAGS = np.arange(-70, 71)  # in steps; positive if the EMA is late
_SLIPS = (1, -1, 2, -2)  # files from a recording's EMA to the audio that it may belong to
_SMOOTHING, _TREND = 5, 41  # frames; the band between them holds phones and syllables
_COMPONENTS, _RIDGE = 13, 0.05
_MOST_FITTED, _MOST_FRAMES = 120, 3000  # files, and frames of each
_SIGNIFICANT = 7  # times the trace's median size over all lags, which is that of chance
_LEAST_TRACE, _WEAK_TRACE = 0.1, 0.5
_USUAL = 1.1  # the score of a file of real speech
_POOR, _GOOD = 0.45, 0.6  # of the usual score
_CHANCE = 0.3  # the standard deviation of the score of one second of unrelated EMA


@dataclass
class Synchrony:
    """How a speaker's EMA files lie against their audio. Files are given by index."""

    lags: np.ndarray  # (U,) s by which the EMA is late: the same for all, or a straight line
    agreeing: float  # the share of files whose own best lag is that one
    conclusive: bool  # there was speech enough for them to agree
    mismatched: list[int] = field(default_factory=list)
    owners: dict[int, int] = field(default_factory=dict)  # of those, some fit another's audio
    own_lags: dict[int, float] = field(default_factory=dict)  # and some fit at another lag


def synchrony(
    cepstra: Sequence[np.ndarray], tracks: Sequence[np.ndarray], frame_seconds: float
) -> Synchrony:
    """From each file's mel-cepstra (T, D) and positions (T', S, 2), in recording order."""
    if (count := len(tracks)) < LEAST_FILES:
        return Synchrony(np.zeros(count), 0, conclusive=False)
    audio, ema = _whitened(cepstra), _whitened([track.reshape(len(track), -1) for track in tracks])
    fits = {0: _Regression.fit(audio, ema, 0)}
    if fits[0].trace < _WEAK_TRACE:
        fits |= {slip: _Regression.fit(audio, ema, slip) for slip in _SLIPS}
    best_slip, regression = max(fits.items(), key=lambda fit: fit[1].trace)
    seconds = _LAGS * _STEP * frame_seconds
    chance = _CHANCE / np.sqrt([len(each) * _STEP * frame_seconds for each in audio])
    conclusive = bool(fits[0].enough_data and np.median(chance) < _CHANCE)
    if not regression.trace:
        return Synchrony(np.zeros(count), 0, conclusive)

    def scores(at: int, slip: int = 0) -> np.ndarray:
        return regression.scores(audio[np.clip(at + slip, 0, count - 1)], ema[at], at)

    curves = np.array([scores(at) for at in range(count)])
    peaks, lags = curves.max(1), seconds[curves.argmax(1)]
    fitted = np.median([scores(at, best_slip).max() for at in regression.covariances])
    usual = max(np.median(peaks), min(fitted, _USUAL))
    expected = _trend(lags, (peaks > _GOOD * usual) & (best_slip == 0))
    agree = np.abs(lags - expected) < SAME_LAG_S
    found = Synchrony(expected, agree.mean(), conclusive)
    for at in np.flatnonzero(~agree).tolist():
        near = np.abs(seconds - expected[at]) < SAME_LAG_S
        own = curves[at, near].max(initial=0)
        fits_elsewhere = peaks[at] > max(4.5 * chance[at], own / _GOOD)
        if own > min(_POOR * usual, usual - 2.5 * chance[at]) and not fits_elsewhere:
            continue
        found.mismatched.append(at)
        score, slip = max((scores(at, slip)[near].max(initial=0), slip) for slip in _SLIPS)
        if score > max(_GOOD * usual, peaks[at], 3.5 * chance[at]):
            found.owners[at] = int(np.clip(at + slip, 0, count - 1))
        elif fits_elsewhere:
            found.own_lags[at] = lags[at]
    return found


@dataclass(frozen=True)
class _Regression:
    """Fitted at one lag, to those of a speaker's files that agree best."""

    covariances: dict[int, np.ndarray]  # (A, E) each, by the index of the file's EMA
    trace: float  # cross-validated; 0 if it is no better than chance
    enough_data: bool  # for a weak relation to have shown

    @classmethod
    def fit(
        cls, audio: Sequence[np.ndarray], ema: Sequence[np.ndarray], slip: int
    ) -> "_Regression":
        """From whitened files, pairing each one's EMA with the audio `slip` files further on."""
        files = np.arange(max(0, -slip), len(ema) - max(0, slip))
        files = files[:: 1 + len(files) // _MOST_FITTED]
        pairs = [(audio[at + slip], ema[at]) for at in files.tolist()]
        each = np.array([a.T @ _at_lags(e, len(a)).swapaxes(1, 2) / len(a) for a, e in pairs])
        # If the lag grows, or few files are right, only some neighbours agree on it.
        everything = np.arange(len(files))
        runs = [everything, *np.array_split(everything, max(1, len(files) // LEAST_FILES))]
        traces = np.array([_traces(each[run]) for run in runs])
        limits = np.maximum(_SIGNIFICANT * np.median(np.abs(traces), axis=1), _LEAST_TRACE)
        peaks = np.where(traces.max(1) > limits, traces.max(1), 0)
        peaks[1:] *= (peaks[1:] > _WEAK_TRACE) / 4  # the best of many runs is partly luck
        best = peaks.argmax()
        covariances = {int(files[at]): each[at, traces[best].argmax()] for at in runs[best]}
        return cls(covariances, peaks[best], limits[0] < 2 * _WEAK_TRACE)

    def scores(self, audio: np.ndarray, ema: np.ndarray, index: int) -> np.ndarray:
        """(lags,) how well the whitened EMA of file `index` agrees with that predicted."""
        weights = np.sum([each for at, each in self.covariances.items() if at != index], axis=0)
        predicted = audio @ weights / (np.linalg.norm(weights) + 1e-9) / len(audio)
        return np.einsum("let,te->l", _at_lags(ema, len(audio)), predicted)


def _traces(covariances: np.ndarray) -> np.ndarray:
    """(lags,) from (U, lags, A, E): the mean product of two different files' covariances."""
    count, own = len(covariances), np.einsum("ulae,ulae->l", covariances, covariances)
    return (np.square(covariances.sum(0)).sum((1, 2)) - own) / (count * (count - 1))


def _at_lags(ema: np.ndarray, frames: int) -> np.ndarray:
    """(lags, E, frames) a view of the EMA beside so many frames of audio; zero where it lacks."""
    padded = np.pad(ema, {0: (int(_LAGS[-1]), frames + int(_LAGS[-1]))})
    return sliding_window_view(padded, frames, axis=0)[: len(_LAGS)]


def _trend(lags: np.ndarray, clear: np.ndarray) -> np.ndarray:
    """(U,) the line through the `clear` files' lags (Theil-Sen), or their median if it is flat."""
    files = np.flatnonzero(clear)[:: 1 + clear.sum() // 200]
    if len(files) < LEAST_FILES:
        return np.full(len(lags), np.median(lags[files]) if len(files) else 0)
    a, b = files[np.array(np.triu_indices(len(files), 1))]
    slope = np.median((lags[b] - lags[a]) / (b - a))
    flat, sloped = lags[files], lags[files] - slope * files
    flat_error, error = (np.median(np.abs(each - np.median(each))) for each in (flat, sloped))
    if abs(slope) * len(lags) < 2 * SAME_LAG_S or error > 0.7 * flat_error:
        return np.full(len(lags), np.median(flat))
    return np.median(sloped) + slope * np.arange(len(lags))


def _whitened(series: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Each (T, D) band-passed, as (T / _STEP, K) uncorrelated components of unit variance."""
    series = [each[:_MOST_FRAMES] for each in series]
    passed = [(_averaged(each, _SMOOTHING) - _averaged(each, _TREND))[::_STEP] for each in series]
    # Scaling each file first keeps one with wild values from deciding the components.
    frames = np.concatenate([_unit_power(each) for each in passed])
    deviation = frames.std(0) + 1e-6
    frames /= deviation
    variances, axes = np.linalg.eigh(frames.T @ frames / len(frames))
    basis = (axes / np.sqrt(variances + _RIDGE) / deviation[:, None])[:, -_COMPONENTS:]
    return [_unit_power(each @ basis).astype(np.float32) for each in passed]


def _averaged(series: np.ndarray, frames: int) -> np.ndarray:
    """A centred moving average."""
    sums = np.pad(series, [(frames // 2 + 1, frames // 2), (0, 0)], "edge").cumsum(0, dtype=float)
    return (sums[frames:] - sums[:-frames]) / frames


def _unit_power(series: np.ndarray) -> np.ndarray:
    return series / (np.sqrt(np.square(series).mean()) + 1e-6)
