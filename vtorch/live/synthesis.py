"""The learned vocoder, a few frames at a time.

Its own network looks 35 ms ahead, so the student gives that network's controls in its place.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from vtorch.analysis.grid import Grid
from vtorch.runtime import generator
from vtorch.synthesize.excitation import pulse_train
from vtorch.synthesize.learned import Learned
from vtorch.synthesize.mlsa import overlap_add


class Sounds(NamedTuple):
    """T frames for the vocoder."""

    mcep: Tensor  # (T, order + 1)
    f0: Tensor  # (T,) Hz, in unvoiced frames too
    voiced: Tensor  # (T,)
    controls: Tensor  # (T, C) of the sources' filters


class Synthesiser:
    """One stream's state: the glottal phase, the sources' last hop, and the filters' ringing."""

    def __init__(self, vocoder: Learned, grid: Grid, seed: int) -> None:
        self.vocoder, self.grid, self.draws = vocoder, grid, generator(seed, "live")
        self.phase = vocoder.mean.new_zeros((), dtype=torch.float64)  # in cycles
        self.sources = vocoder.mean.new_zeros(3, grid.hop)
        self.tail = vocoder.mean.new_zeros(grid.fft_size - grid.hop)

    def __call__(self, sounds: Sounds) -> Tensor:
        """(T hop,) samples from T frames. Frame t is centred 1.5 hops after sample t hop."""
        (mcep, f0, voiced, controls), grid = sounds, self.grid
        count = len(f0) * grid.hop
        sources = torch.cat([self.sources, self._sources(f0)], 1)
        pulses, aspiration, hiss = sources.unfold(1, 2 * grid.hop, grid.hop)
        pulses, aspiration = pulses * voiced[:, None], aspiration * voiced[:, None]
        spectra = self.vocoder.filtered(pulses, aspiration, hiss, mcep, f0 * voiced, controls, grid)
        samples = overlap_add(spectra, grid)
        samples[: len(self.tail)] += self.tail
        self.sources, self.tail = sources[:, count:], samples[count:]
        return samples[:count]

    def _sources(self, f0: Tensor) -> Tensor:
        """(3, T hop) band-limited pulses, the aspiration's envelope and noise, of unit power."""
        step = (f0 / self.grid.rate)[:, None].expand(-1, self.grid.hop).flatten()
        phase = self.phase + step.cumsum(0, dtype=torch.float64)
        phase -= phase.round()
        self.phase, angle = phase[-1], torch.pi * phase.float()
        pulses = pulse_train(phase.float(), step)
        # Uniform numbers, unlike normal ones, are the same however many are drawn at once.
        noise = torch.rand(len(step), generator=self.draws, device="cpu").to(f0.device)
        return torch.stack([pulses, angle.cos().square() * (8 / 3) ** 0.5, (noise - 0.5) * 12**0.5])
