from types import SimpleNamespace

import numpy as np
import pytest


@pytest.fixture(scope="session")
def cosine():
    """A gesture of two half cosines, from 0 to `mm` and back, and its landmarks in closed form."""

    def make(times, start=0.3, closing=0.12, hold=0.06, opening=0.16, mm=10.0, threshold=0.2):
        def rise(begin, seconds):
            return (1 - np.cos(np.pi * ((times - begin) / seconds).clip(0, 1))) / 2

        share, second = np.arcsin(threshold) / np.pi, start + closing + hold
        return SimpleNamespace(
            track=mm * (rise(start, closing) - rise(second, opening)),
            times={
                "onset_s": start + share * closing,
                "closing_peak_s": start + closing / 2,
                "target_s": start + (1 - share) * closing,
                "release_s": second + share * opening,
                "opening_peak_s": second + opening / 2,
                "offset_s": second + (1 - share) * opening,
            },
            held=(start + closing, second),
            velocities=(np.pi * mm / 2 / closing, np.pi * mm / 2 / opening),
            displacement=mm * (1 + np.sqrt(1 - threshold**2)) / 2,
        )

    return make
