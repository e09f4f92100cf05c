"""The last step that all speech output shares."""

from dataclasses import dataclass

from torch import Tensor

from vtorch.analysis.grid import Grid
from vtorch.analysis.mcep import with_energy
from vtorch.analysis.streams import Streams
from vtorch.batch import Batch

F0_HZ = 40.0, 2000.0
_MUTED = 12.0  # nepers: 104 dB
_PAUSE, _AROUND_FRAMES = 1e-3, 40  # of the speech level


@dataclass(frozen=True)
class Speech:
    spectrum: Tensor  # (N, order) c1 upwards
    energy: Tensor  # (N,) as `log_energy` gives it
    f0: Tensor  # (N,) Hz, 0 if unvoiced

    def frames(self, measured: Streams, grid: Grid, pitch_shift: float) -> Streams:
        """For a vocoder: `mcep` (N, order + 1) and `f0` (N,). What was not speech is muted."""
        muted = measured["muted"]
        f0 = (self.f0 * 2 ** (pitch_shift / 12)).clamp(*F0_HZ) * ((self.f0 > 0) & (muted < 0.5))
        mcep = with_energy(self.spectrum, self.energy - _MUTED * muted, grid)
        return Streams({"mcep": mcep, "f0": f0}, measured.lengths)


def sounding(measured: Streams) -> Tensor:
    """(N,) true near any sound that is louder than a pause."""
    loud = Batch(measured["power"] > _PAUSE * measured["level"], measured.lengths)
    return loud.sum_within(_AROUND_FRAMES) > 0
