"""Exact DTW of the training pairs, from 48 features a frame to paths, distances included.

librosa is given vtorch's step weights, so its paths must cost the same. dtaidistance can't count
a diagonal step twice, so by vtorch's weights its paths may cost a little more, but never less.
"""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from benchmarks.bench import Bench
from benchmarks.report import Check, Race
from benchmarks.stages.common import Call, race, speech_vectors
from vtorch.align import dtw

_ROUNDING = 1e-4


def rows(bench: Bench) -> Iterator[Race]:
    source, target = speech_vectors(bench.train.source), speech_vectors(bench.train.target)
    ours = bench.time(lambda: dtw(source, target))
    our_cost = ours.result.distances(source.values, target.values).values[:, 0] @ ours.result.weight
    pairs = [(x.numpy(), y.numpy()) for x, y in zip(source.split(), target.split(), strict=True)]

    def agrees(most: float, paths: list[Sequence]) -> Check:
        cost = sum(_cost(x, y, np.array(path)) for (x, y), path in zip(pairs, paths, strict=True))
        excess = cost / our_cost.item() - 1
        return Check(-_ROUNDING < excess < most, f"the peer's paths cost {excess:+.3%}")

    def dtaidistance() -> list[Call]:
        from dtaidistance.dtw import warping_path_fast

        doubles = [(x.astype(float), y.astype(float)) for x, y in pairs]  # its C code takes these
        return [lambda: [warping_path_fast(x, y) for x, y in doubles]]

    def librosa(by_product: bool) -> list[Call]:
        from librosa.sequence import dtw as their_dtw

        def path(x: np.ndarray, y: np.ndarray) -> np.ndarray:
            given = {"C": _distances(x, y)} if by_product else {"X": x.T, "Y": y.T}
            return their_dtw(**given, weights_mul=np.array([2.0, 1.0, 1.0]))[1][::-1]

        path(*pairs[0])  # numba compiles it
        return [lambda: [path(x, y) for x, y in pairs]]

    work = f"DTW, {len(pairs)} pairs, {sum(len(x) * len(y) for x, y in pairs):,} cells"
    yield race(bench, work, ours, "dtaidistance", 2, dtaidistance, partial(agrees, 0.1))
    exact = partial(agrees, _ROUNDING)
    yield race(bench, work, ours, "librosa", 2, partial(librosa, False), exact)
    work = "The same, with librosa handed distances from a matrix product"
    yield race(bench, work, ours, "librosa", 2, partial(librosa, True), exact)


def _distances(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.sqrt(((x * x).sum(1)[:, None] + (y * y).sum(1) - 2 * x @ y.T).clip(0))


def _cost(x: np.ndarray, y: np.ndarray, path: np.ndarray) -> float:
    weights = np.diff(path, axis=0, prepend=[[-1, -1]]).sum(1)
    return float(np.linalg.norm(x[path[:, 0]] - y[path[:, 1]], axis=1) @ weights)
