"""The WORLD vocoder, which mixes noise into voiced frames as the source recording does."""

from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from vtorch.analysis import native
from vtorch.analysis.grid import Grid
from vtorch.analysis.mcep import warped_basis
from vtorch.analysis.streams import Streams
from vtorch.analysis.waveform import resample
from vtorch.analysis.waves import Waves
from vtorch.synthesize.vocoder import Vocoder

_LOWEST_RATE = 16000  # under it, D4C takes every frame for noise


class World(Vocoder):
    """pyworld works on the CPU, a recording at a time."""

    reads_waves = True

    def forward(self, converted: Streams, source: Streams, waves: Waves) -> Tensor:
        tracks = source["f0"], converted["mcep"], converted["f0"]
        each = (track.cpu().split(source.lengths) for track in tracks)
        on_cpu = replace(waves, tape=waves.tape.cpu()).split()
        made = native.on_all_cores(partial(world_synthesis, grid=waves.grid), on_cpu, *each)
        return Waves.of(made, waves.grid).tape.to(waves.tape.device)


def world_synthesis(
    wave: Tensor, source_f0: Tensor, mcep: Tensor, f0: Tensor, grid: Grid
) -> Tensor:
    """(samples,) as long as the source `wave`, whose aperiodicity it takes."""
    size = 2 * grid.fft_size
    envelope = (mcep @ (2 * warped_basis(grid, size, mcep.device).cosines)).exp_()
    given = _doubles(f0), _doubles(envelope), _aperiodicity(wave, source_f0, grid, size)
    made = native.load("pyworld").synthesize(*given, grid.rate, 1000 * grid.frame_seconds)
    return torch.nn.functional.pad(torch.from_numpy(made).float(), (0, len(wave) - len(made)))


def _aperiodicity(wave: Tensor, f0: Tensor, grid: Grid, fft_size: int) -> np.ndarray:
    """(T, fft_size/2 + 1) from 0 to 1."""
    rate, times = max(grid.rate, _LOWEST_RATE), np.arange(len(f0)) * grid.frame_seconds
    samples = _doubles(resample(wave, grid.rate, rate))
    found = native.load("pyworld").d4c(samples, _doubles(f0), times, rate, fft_size=fft_size)
    bins = (np.arange(found.shape[1]) * grid.rate / rate).round().astype(int)
    return np.nan_to_num(found.take(bins, 1), nan=1)


def _doubles(tensor: Tensor) -> np.ndarray:
    return tensor.double().cpu().numpy()
