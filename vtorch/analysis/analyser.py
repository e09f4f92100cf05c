"""What is measured in every recording, every 5 ms.

mcep         (N, order + 1) c0 first
power        (N,) mean square of the windowed frame, full scale 1
level        (N,) that of the speech around the frame
f0           (N,) Hz, 0 if unvoiced
periodicity  (N,) from 0 to 1
encoder      (N, width / 4) with an encoder: its vectors, folded
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from vtorch.analysis.bandwidth import in_band
from vtorch.analysis.envelope import world_mcep
from vtorch.analysis.extractor import Extractor
from vtorch.analysis.f0 import bridged, find_f0, periodicity
from vtorch.analysis.grid import Grid
from vtorch.analysis.level import SILENT, phrase_levels, speech_power
from vtorch.analysis.mcep import fit_mcep
from vtorch.analysis.streams import Streams
from vtorch.analysis.waveform import highpass, periodogram, windowed_frames
from vtorch.analysis.waves import Waves
from vtorch.runtime import chunks
from vtorch.settings import F0Range, Tracker
from vtorch.settings.config import require

if TYPE_CHECKING:
    from vtorch.encoder.encoder import Encoder

# Of the speech level. The baseline's floor only keeps digital silence finite. WORLD's is about that
# of 16-bit audio, so that the dips that resamplers and codecs leave are all equally deep.
_SPECTRAL_FLOORS = {"baseline": 1e-11, "world": 1e-7}
_USUAL_RANGE = (60.0, 240.0)


@dataclass(frozen=True)
class Analyser(Extractor):
    """How one speaker's recordings are analysed."""

    grid: Grid
    tracker: Tracker = "torch"
    f0_range: F0Range | None = None
    strict: bool = False  # the user gave that range
    band: float | None = None  # Hz; much wider recordings are cut down to it
    extra: Extractor | None = None  # what a feature measures besides
    extra_key: str = ""  # stands for that feature's code and settings
    encoder: "Encoder | None" = None

    def __call__(self, waves: Waves) -> dict[str, Tensor]:
        """The streams of whole recordings, with each one's `bandwidth` in Hz."""
        waves, widths = in_band(waves, self.band)
        hertz = torch.tensor(widths, device=waves.tape.device)[waves.frames.owner]
        return dict(self.analyse(waves)) | {"bandwidth": hertz}

    def analyse(self, waves: Waves, levels: Tensor | None = None) -> Streams:
        """For pieces of longer recordings, `levels` (B,) are those of the wholes, or else NaN."""
        f0 = find_f0(waves, self.tracker, self.f0_range, self.strict)
        # Given an F0 everywhere, the envelope doesn't jump where voicing starts or stops.
        contour = bridged(waves.frames.like(f0), sum(self.f0_range or _USUAL_RANGE) / 2)
        filtered = highpass(waves)
        power = waves.frames.like(frame_power(filtered))
        own = speech_power(power)
        level = phrase_levels(
            power, f0, own if levels is None else own.where(levels.isnan(), levels)
        )
        floor = _SPECTRAL_FLOORS[self.grid.analysis] * level + SILENT
        if self.grid.analysis == "world":
            mcep = world_mcep(filtered, contour, floor)
        else:
            mcep = _baseline_mcep(filtered, floor)
        found = {"mcep": mcep, "power": power.values, "level": level, "f0": f0}
        found["periodicity"] = periodicity(filtered, contour)
        if self.encoder:
            found["encoder"] = self.encoder(waves, level)
        for name, values in (self.extra(waves) if self.extra else {}).items():
            require(
                name not in found and len(values) == len(f0),
                f"{type(self.extra).__name__}: its stream {name} needs a name of its own, and "
                f"a row for each of the {len(f0)} frames.",
            )
            found[name] = values
        return Streams(found, power.lengths)


def frame_power(filtered: Waves) -> Tensor:
    """(N,) of high-passed waves."""
    parts = chunks(len(filtered.frames.values), filtered.grid.fft_size, filtered.tape.device)
    norms = torch.cat([windowed_frames(filtered, rows).norm(dim=1) for rows in parts])
    return norms.square_().clamp_min_(SILENT)


def _baseline_mcep(filtered: Waves, floor: Tensor) -> Tensor:
    grid = filtered.grid
    spectra = floor.new_empty(len(floor), grid.fft_size // 2 + 1)
    for rows in chunks(len(floor), 2 * grid.fft_size, floor.device):
        power = periodogram(windowed_frames(filtered, rows), grid)
        torch.add(power, floor[rows, None], out=spectra[rows])
    return fit_mcep(spectra, grid)
