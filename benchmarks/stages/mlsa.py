"""The MLSA filter: the same excitation and mel-cepstra of the test files, to waveforms.

Each side moves from one frame's filter to the next in its own way, so the waveforms differ a
little. The difference must be 15 dB under the signal.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
import torch
from torch import Tensor

from benchmarks.bench import Bench
from benchmarks.report import Check, Race
from benchmarks.stages.common import GRID, Call, analysed, race
from vtorch.analysis import native
from vtorch.analysis.waves import Waves
from vtorch.synthesize.excitation import pulses_or_noise
from vtorch.synthesize.mlsa import mlsa_filter

_LEAST_DB = 15
_PADE_ORDER = 5  # 4 is unstable on loud frames


def rows(bench: Bench) -> Iterator[Race]:
    streams = analysed(bench.test.source)
    tape = Waves.of([torch.zeros(frames * GRID.hop) for frames in streams.lengths], GRID)
    excitation = tape.like(pulses_or_noise(streams["f0"], tape))
    files = list(zip(excitation.split(), streams.batch("mcep").split(), strict=True))
    ours = bench.time(lambda: mlsa_filter(excitation, streams["mcep"]))
    wave = torch.cat(tape.like(ours.result).split())

    def agrees(waves: list[Tensor | np.ndarray]) -> Check:
        error = torch.cat([torch.as_tensor(each) for each in waves]) - wave
        decibels = 20 * (wave.norm() / error.norm()).log10().item()
        return Check(decibels > _LEAST_DB, f"difference {decibels:.0f} dB under the signal")

    def pysptk() -> list[Call]:
        sptk = native.load("pysptk")

        def synthesize(signal: Tensor, mcep: Tensor) -> np.ndarray:
            # It reaches a frame's filter at the end of the hop, so it is given the next frame's.
            ahead = torch.cat([mcep[1:], mcep[-1:]]).double().numpy()
            mlsa = sptk.synthesis.MLSADF(GRID.order, GRID.alpha, _PADE_ORDER)
            synthesizer = sptk.synthesis.Synthesizer(mlsa, GRID.hop)
            return synthesizer.synthesis(signal.double().numpy(), sptk.mc2b(ahead, GRID.alpha))

        return [lambda: [synthesize(*file) for file in files]]

    def diffsptk() -> list[Call]:
        from diffsptk import MLSA

        def synthesize(module: torch.nn.Module) -> list[Tensor]:
            return [module(signal, mcep) for signal, mcep in files]

        modes = (
            {"mode": "freq-domain", "frame_length": 2 * GRID.hop + 2, "window": "hanning"},
            {"mode": "freq-domain"},
            {"mode": "single-stage", "ir_length": 256, "n_fft": GRID.fft_size},
        )
        make = partial(MLSA, GRID.order, GRID.hop, alpha=GRID.alpha)
        return [partial(synthesize, make(**mode)) for mode in modes]

    work = f"MLSA synthesis, {len(wave) / GRID.rate:.0f} s of audio"
    yield race(bench, work, ours, "pysptk", 10, pysptk, agrees)
    yield race(bench, work, ours, "diffsptk", 2, diffsptk, agrees)
