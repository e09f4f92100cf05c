"""A neural source-filter vocoder: MLSA, with a network that shapes its mixed excitation.

Three sources pass through each frame's filter: pulses, aspiration noise that is modulated by the
glottal cycle, and steady noise. The network gives each a gain at every frequency, and the pulses a
phase. Its constants were tuned on held-out training sentences of VCC 2016.
"""

from functools import cache

import torch
from torch import Tensor

from vtorch.analysis.f0 import bridged
from vtorch.analysis.grid import Grid
from vtorch.analysis.level import active
from vtorch.analysis.streams import Streams
from vtorch.analysis.waves import Waves
from vtorch.batch import Batch
from vtorch.generate.mlpg import smooth
from vtorch.model.learning import optimise
from vtorch.model.network import Network
from vtorch.runtime import generator
from vtorch.settings import LearnedSettings
from vtorch.synthesize import excitation, glottis
from vtorch.synthesize.discriminator import Discriminator
from vtorch.synthesize.mlsa import overlap_add, pieces_of, response, spectra_of, tape_from
from vtorch.synthesize.spectral_distance import energy_distance
from vtorch.synthesize.vocoder import Vocoder

_COEFFICIENTS = 19  # of the mel-cepstrum that the network sees, which every rate has
_TERMS, _TERM_SIZE = 32, 0.2  # of each curve over frequency
_MOST_GAIN = 5.0  # nepers
_DILATIONS = 1, 2, 4
_CROSSOVER_HZ, _CROSSOVER_WIDTH_HZ = 6500.0, 750.0  # where noise takes over, before training
_EXAMPLES, _EXAMPLE_HOPS, _SETTLING_HOPS = 10, 48, 4
_PAUSE_FRAMES = 20  # beside speech, that an example may be centred on
_NOISE_HOPS = 4000
_LEARNING_RATE = 6e-3
# Predicted features are smoother than measured ones, and somewhat wrong. Training imitates that.
_SMOOTHINGS = 2
_INPUT_NOISE = 0.15


class Learned(Vocoder):
    mean: Tensor  # of the network's inputs
    scale: Tensor
    pulse_phase: Tensor  # (fft_size/2 + 1,) radians: the shape of the target's mean pulse

    def __init__(self, settings: LearnedSettings) -> None:
        super().__init__(settings)
        self.net = Network(_COEFFICIENTS + 2, 4 * _TERMS, settings.units, _DILATIONS)
        # Made here, where torch's generator is seeded. In a tuple, it is not saved with the model.
        self._adversary = (Discriminator(),)

    def forward(self, converted: Streams, source: Streams, waves: Waves) -> Tensor:
        grid, f0, mcep = waves.grid, converted["f0"], converted["mcep"]
        controls = self.controls(mcep, converted.batch("f0"), source["level"])
        phase, step = excitation.cycle(f0, waves)
        pulses, aspiration = pieces_of(_glottal(phase, step, f0, waves), grid)
        hiss = pieces_of(excitation.noise(waves), grid)

        def spectra(hops: slice) -> Tensor:
            rows = waves.frame_of_hop[hops]
            sources = pulses[hops], aspiration[hops], hiss[hops]
            return self.filtered(*sources, mcep[rows], f0[rows], controls[rows], grid)

        return tape_from(spectra, waves, _delay(grid))

    def controls(self, mcep: Tensor, f0: Batch, level: Tensor) -> Tensor:
        """(N, 4 terms) of the sources' filters, as `filtered` takes them."""
        return self.net(f0.like((_inputs(mcep, f0, level) - self.mean) / self.scale))

    def fit(self, streams: Streams, waves: Waves) -> None:
        grid, f0, device = waves.grid, streams["f0"], streams.device
        # With the pulses where the recording has them, its fine detail can be compared too.
        phase, self.pulse_phase = glottis.find_pulses(streams, waves)
        glottal = _glottal(phase, excitation.cycle(f0, waves)[1], f0, waves)

        mcep = streams.batch("mcep")
        for _ in range(_SMOOTHINGS):
            mcep = smooth(mcep)
        inputs = _inputs(mcep.values, streams.batch("f0"), streams["level"])
        if not hasattr(self, "mean"):  # a trained network keeps its own
            deviation, self.mean = torch.std_mean(inputs, 0, correction=0)
            self.scale = deviation.clamp_min(0.05)
        inputs = (inputs - self.mean) / self.scale

        draws, steps = generator(torch.initial_seed(), "vocoder"), self.settings.steps
        examples, along = _examples(streams, waves, steps, draws)
        # Slices of one store of noise: for each of the loss's two syntheses, and for the inputs.
        store = torch.randn((_NOISE_HOPS + len(along)) * grid.hop, generator=draws, device="cpu")
        places = torch.randint(_NOISE_HOPS, (steps, 3, _EXAMPLES, 1), generator=draws, device="cpu")
        places, hiss = places.to(device), pieces_of(store.to(device), grid)
        glottal, recorded = pieces_of(glottal, grid), waves.tape.view(-1, grid.hop)
        discriminator = self._adversary[0].to(device)

        def loss(starts: Tensor, noise_starts: Tensor) -> Tensor:
            hops, noise = starts + along, hiss[noise_starts + along]
            rows = waves.frame_of_hop[hops]
            noisy = inputs[rows] + _INPUT_NOISE * noise[2, ..., grid.hop :][..., : inputs.shape[1]]
            controls = self.net(Batch(noisy.flatten(0, 1), (len(along),) * _EXAMPLES))
            frames = mcep.values[rows], f0[rows], controls.unflatten(0, rows.shape)
            pulses, aspiration = glottal[:, hops]
            made = overlap_add(self.filtered(pulses, aspiration, noise[:2], *frames, grid), grid)
            real = recorded[hops[:, _SETTLING_HOPS:-1]].flatten(1)
            made = made[..., (_SETTLING_HOPS + 1) * grid.hop + _delay(grid) :][..., : real.shape[1]]
            gain = streams["level"][rows[:, len(along) // 2, None]].rsqrt()
            real, made = real * gain, made * gain
            return energy_distance(real, made, grid) + discriminator(real, made[0], grid)

        def minibatch(step: int) -> tuple[Tensor, ...]:
            return examples[step], places[step]

        optimise(
            self,
            loss,
            steps,
            _LEARNING_RATE,
            orthogonal=True,
            minibatch=minibatch,
            adversary=discriminator,
        )

    def filtered(
        self,
        pulses: Tensor,
        aspiration: Tensor,
        hiss: Tensor,
        mcep: Tensor,
        f0: Tensor,
        controls: Tensor,
        grid: Grid,
    ) -> Tensor:
        """(..., T, fft_size/2 + 1) the speech, from pieces (..., T, 2 hop) of its sources."""
        cosines, sines, noisy, delayed = _curves(grid, mcep.device)
        *levels, turn = controls.split(_TERMS, -1)
        gains = [(terms @ cosines).clamp_max(_MOST_GAIN).exp() for terms in levels]
        phase = self.pulse_phase + turn @ sines
        tract = response(mcep, grid).mul_(delayed)
        steady = torch.where(f0[..., None] > 0, (noisy / 2).sqrt(), 1)
        voice = spectra_of(pulses, grid).mul_(tract).mul_((1 - noisy).sqrt())
        # Any other noise would do for the aspiration; the same, backwards, is at hand.
        breath = spectra_of(aspiration * hiss.flip(-1), grid).mul_(tract).mul_((noisy / 2).sqrt())
        noise = spectra_of(hiss, grid).mul_(tract).mul_(steady)
        shape = torch.complex(gains[0] * phase.cos(), gains[0] * phase.sin())
        return voice * shape + breath * gains[1] + noise * gains[2]


def _examples(
    streams: Streams, waves: Waves, steps: int, draws: torch.Generator
) -> tuple[Tensor, Tensor]:
    """(steps, examples, 1) the hops where stretches around speech start, and (T,) those of one."""
    near = Batch(active(streams), streams.lengths).sum_within(_PAUSE_FRAMES) > 0
    spoken, hops = waves.frames.values[near], len(waves.frame_of_hop)
    chosen = torch.randint(len(spoken), (steps, _EXAMPLES, 1), generator=draws, device="cpu")
    along = torch.arange(min(_EXAMPLE_HOPS, hops), device=spoken.device)
    return (spoken[chosen.to(spoken.device)] - len(along) // 2).clamp(0, hops - len(along)), along


def _inputs(mcep: Tensor, f0: Batch, level: Tensor) -> Tensor:
    """(N, coefficients + 2)"""
    energy = (mcep[:, 0] - 0.5 * level.log()).clamp_min(-9)
    others = torch.stack([energy, bridged(f0, 100.0).log(), (f0.values > 0).float()], 1)
    return torch.cat([others, mcep[:, 1:_COEFFICIENTS]], 1)


def _glottal(phase: Tensor, step: Tensor, f0: Tensor, waves: Waves) -> Tensor:
    """(2, L) the pulses, and the envelope of the aspiration. Both have unit power where voiced."""
    aspiration = (1 + (2 * torch.pi * phase).cos()) * 1.5**-0.5
    return torch.stack([excitation.pulses(phase, step, waves), aspiration]) * excitation.voicing(
        f0, waves
    )


def _delay(grid: Grid) -> int:
    """Samples by which all is delayed, since a pulse's shape begins before its instant."""
    return grid.hop // 2


@cache
def _curves(grid: Grid, device: torch.device) -> tuple[Tensor, ...]:
    """Over frequency: warped cosines and sines (terms, K), the first share of noise, the delay."""
    warped = torch.tensor(
        grid.warped_frequencies(grid.fft_size), dtype=torch.float32, device=device
    )
    orders = torch.arange(_TERMS, device=device)[:, None]
    hertz = torch.fft.rfftfreq(grid.fft_size, 1 / grid.rate, device=device)
    noisy = torch.sigmoid((hertz - _CROSSOVER_HZ) / _CROSSOVER_WIDTH_HZ)
    delayed = torch.polar(torch.ones_like(hertz), -2 * torch.pi * _delay(grid) / grid.rate * hertz)
    cosines, sines = (orders * warped).cos(), ((orders + 1) * warped).sin()
    return _TERM_SIZE * cosines, _TERM_SIZE * sines, noisy, delayed
