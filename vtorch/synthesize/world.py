"""The WORLD vocoder, which mixes noise into voiced frames as the source recording does."""

import numpy as np
import torch
from torch import Tensor

from vtorch.analysis import native
from vtorch.analysis.grid import Grid
from vtorch.analysis.mcep import warped_basis


def world_synthesis(
    wave: Tensor, source_f0: Tensor, mcep: Tensor, f0: Tensor, grid: Grid
) -> Tensor:
    """(samples,) as long as the source `wave`, whose aperiodicity it takes."""
    world, size = native.load("pyworld"), 2 * grid.fft_size
    envelope = (mcep @ (2 * warped_basis(grid, size, mcep.device).cosines)).exp_()
    recording, old_f0, new_f0, spectra = (
        tensor.double().cpu().numpy() for tensor in (wave, source_f0, f0, envelope)
    )
    times = np.arange(len(f0)) * grid.frame_seconds
    aperiodicity = np.nan_to_num(
        world.d4c(recording, old_f0, times, grid.rate, fft_size=size), nan=1
    )
    made = world.synthesize(new_f0, spectra, aperiodicity, grid.rate, 1000 * grid.frame_seconds)
    result = torch.as_tensor(made, dtype=wave.dtype, device=wave.device)
    return torch.nn.functional.pad(result, (0, len(wave) - len(result)))
