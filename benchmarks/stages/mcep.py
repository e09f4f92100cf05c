"""Mel-cepstra of the source's training audio, from the same windowed frames, FFT included.

diffsptk takes a fixed number of Newton steps, and is given the fewest that agree to 0.05 dB.
"""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from benchmarks.bench import Bench
from benchmarks.report import Check, Race
from benchmarks.stages.common import GRID, Call, race, waves
from vtorch.analysis import native
from vtorch.analysis.mcep import fit_mcep
from vtorch.analysis.waveform import highpass, periodogram, windowed_frames

_FLOOR = 1e-14  # added to every periodogram, for digital silence
_TOLERANCE_DB = 0.05
_MOST_STEPS = 30


def rows(bench: Bench) -> Iterator[Race]:
    filtered = highpass(waves(bench.train.source))
    files = list(windowed_frames(filtered).split(filtered.frames.lengths))
    ours = bench.time(
        lambda: fit_mcep(torch.cat([periodogram(each, GRID) for each in files]).add_(_FLOOR), GRID)
    )

    def agrees(mcep: Tensor | np.ndarray) -> Check:
        distance = (torch.as_tensor(mcep) - ours.result).norm(dim=1).mean()
        decibels = 10 / math.log(10) * math.sqrt(2) * distance.item()
        return Check(decibels < _TOLERANCE_DB, f"{decibels:.4f} dB apart")

    def pysptk() -> list[Call]:
        padded = pad(torch.cat(files), (0, GRID.fft_size - files[0].shape[1])).double().numpy()
        mcep = native.load("pysptk").mcep
        return [lambda: mcep(padded, GRID.order, GRID.alpha, etype=1, eps=_FLOOR)]

    def diffsptk() -> list[Call]:
        from diffsptk import MelCepstralAnalysis

        def analyse(module: torch.nn.Module, batches: list[Tensor]) -> Tensor:
            return torch.cat([module(periodogram(each, GRID).add_(_FLOOR)) for each in batches])

        for steps in range(1, _MOST_STEPS):
            module = MelCepstralAnalysis(
                fft_length=GRID.fft_size, cep_order=GRID.order, alpha=GRID.alpha, n_iter=steps
            )
            if agrees(analyse(module, files)).passed:
                break
        return [partial(analyse, module, batches) for batches in (files, [torch.cat(files)])]

    work = f"MCEP analysis, {len(ours.result):,} frames"
    yield race(bench, work, ours, "pysptk", 30, pysptk, agrees)
    yield race(bench, work, ours, "diffsptk", 2, diffsptk, agrees)
