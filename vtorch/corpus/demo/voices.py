"""The two synthetic speakers."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DemoSpeaker:
    f0_hz: float
    tempo: float  # scales every duration
    sections: int  # of the vocal tract, 11 mm each
    pharynx: float  # scales the area of the lower tract
    tilt: float  # pole of the glottal filter; nearer 1 is duller
    breath: float  # noise at the glottis, relative to the pulses
    coil_shift_mm: float  # how much further back the tongue coils are glued


VOICES = {
    "synthetic_low": DemoSpeaker(110, 1.0, 16, 1.15, 0.86, 0.03, 0),
    "synthetic_high": DemoSpeaker(205, 1.08, 14, 0.85, 0.93, 0.05, 4),
}
