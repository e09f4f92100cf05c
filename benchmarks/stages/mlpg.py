"""MLPG of the test files, from the means and variances that the paper's mixture predicts."""

from collections.abc import Iterator

import numpy as np

from benchmarks.bench import Bench
from benchmarks.report import Check, Race
from benchmarks.stages.common import Call, aligned_vectors, analysed, race, vectors
from vtorch import Settings
from vtorch.generate import mlpg
from vtorch.model.frames import AlignedFrames
from vtorch.model.gmm import fit_gmm

_WINDOWS = [(0, 0, np.array([1.0])), (1, 1, np.array([-0.5, 0.0, 0.5]))]
_TOLERANCE = 1e-3


def rows(bench: Bench) -> Iterator[Race]:
    frames = AlignedFrames.matched(*aligned_vectors(bench.train))
    model = fit_gmm(frames, Settings.create("paper").gmm)
    source = vectors(analysed(bench.test.source))
    means, variances = map(source.like, model.regress(source.values, temperature=0))
    ours = bench.time(lambda: mlpg(means, variances))

    def agrees(trajectories: list[np.ndarray]) -> Check:
        error = np.abs(np.concatenate(trajectories) - ours.result.values.numpy()).max()
        return Check(error < _TOLERANCE, f"at most {error:.0e} apart")

    def nnmnkwii() -> list[Call]:
        from nnmnkwii import paramgen

        files = list(zip(means.split(), variances.split(), strict=True))
        return [lambda: [paramgen.mlpg(m.numpy(), v.numpy(), _WINDOWS) for m, v in files]]

    work = f"MLPG, {len(source.lengths)} files, {len(source.values):,} frames"
    yield race(bench, work, ours, "nnmnkwii", 2, nnmnkwii, agrees)
