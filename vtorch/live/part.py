"""The live part of a voice: what its student predicts, and for which moments.

Every 10 ms a step reads the newest samples and gives two of the grid's frames, which lie a little
in the past. So the look-ahead is learned, and the network itself is causal.
"""

import torch
from torch import Tensor
from torch.nn.functional import pad

from vtorch.analysis.grid import Grid
from vtorch.analysis.mcep import with_energy
from vtorch.batch import Batch
from vtorch.live.front_end import FEATURES, HOPS, SILENT, FrontEnd
from vtorch.live.resampling import DELAY_SECONDS
from vtorch.live.student import Student
from vtorch.live.synthesis import Sounds
from vtorch.part import Part
from vtorch.rendering.speech import F0_HZ
from vtorch.settings import StreamSettings

# A frame of speech has the change in log energy from the input's, log F0 and voicing. Then come
# c1 upwards, and the vocoder's controls.
PROSODY = 3

# Tuned on held-out training sentences of VCC 2016.
ENERGY_CHANGE = -5.0, 2.5  # nepers, from the input's energy to the output's
_VOICED = 0.5


class Live(Part):
    """A frame has `outputs` values: tracks, or those of `speech`."""

    stretch: Tensor  # (outputs,) about the mean, which restores the variance that regression loses
    energy_windows: Tensor  # (span, HOPS) around each of a step's frames

    def __init__(self, settings: StreamSettings, grid: Grid, outputs: int, speech: bool) -> None:
        super().__init__(settings)
        self.grid, self.speech, self.step = grid, speech, HOPS * grid.hop
        self.spectrum = slice(PROSODY, PROSODY + grid.order)  # of a frame of speech
        self.front_end = FrontEnd(grid)
        self.student = Student(FEATURES + HOPS, outputs, settings.units, lookahead=0)
        self.delay_ms = settings.delay_ms or (30 if speech else 80)
        # In samples: the whole delay, and what it leaves between the last frame and the present.
        delay, resampling = int(self.delay_ms * grid.rate / 1000), round(DELAY_SECONDS * grid.rate)
        if speech:  # the vocoder's pulses begin half a hop before their instants
            self.lookahead = delay - self.step - 2 * resampling - grid.hop // 2
        else:  # rows fall on the grid
            self.lookahead = (delay - self.step) // grid.hop * grid.hop - resampling
        self.span = max(self.front_end.span, self.lookahead + (HOPS + 1) * grid.hop)
        apart = torch.arange(-self.span, 0, device="cpu")[:, None] - self.times(1)[0] + self.step
        windows = (apart / (4 * grid.hop)).clamp(-0.5, 0.5).mul(torch.pi).cos().square()
        self.register_buffer("energy_windows", windows / windows.sum(0), persistent=False)

    def times(self, steps: int, device: torch.device | str = "cpu") -> Tensor:
        """(steps, HOPS) the sample of the input that each frame stands for."""
        frames = torch.arange(1, steps * HOPS + 1, device=device).view(steps, HOPS)
        return frames * self.grid.hop - self.lookahead

    def read(self, samples: Tensor) -> tuple[Tensor, Tensor]:
        """Each whole step's features, and (steps * HOPS,) the input's log energy at its frames.

        The first `span - step` of the `samples` are those before the first step's own.
        """
        windows = samples.unfold(0, self.span, self.step)
        windows = windows - windows.mean(1, keepdim=True)
        power = (windows.square() @ self.energy_windows + SILENT).log()
        features = self.front_end(windows[:, -self.front_end.span :])
        return torch.cat([features, power - features[:, :1]], 1), 0.5 * power.flatten()

    def from_silence(self, wave: Tensor) -> Tensor:
        """A whole recording, as `read` takes it."""
        return pad(wave, (self.span - self.step, 0))

    def forward(self, features: Batch, past: list[Tensor] | None = None) -> Tensor:
        """(steps * HOPS, outputs) the frames."""
        return torch.lerp(self.student.mean, self.student(features, past), self.stretch)

    def sounds(self, frames: Tensor, energy: Tensor, semitones: float) -> Sounds:
        """From frames of speech, and the input's log energy at each."""
        change, pitch, voicing = frames[:, :PROSODY].unbind(1)
        shape, controls = frames[:, self.spectrum], frames[:, self.spectrum.stop :]
        mcep = with_energy(shape, energy + change.clamp(*ENERGY_CHANGE), self.grid)
        f0 = (pitch.exp() * 2 ** (semitones / 12)).clamp(*F0_HZ)
        return Sounds(mcep, f0, voicing > _VOICED, controls)
