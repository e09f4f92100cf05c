"""The frames and the frequency warping that a sample rate and an analysis imply."""

from dataclasses import dataclass

import numpy as np

from vtorch.settings import Analysis

FRAME_SECONDS = 0.005

# The all-pass constants that best follow the mel scale; 0.42 at 16 kHz is the paper's.
_RATES = (8000, 16000, 22050, 32000, 44100, 48000)
_ALPHAS = (0.31, 0.42, 0.455, 0.504, 0.544, 0.554)
_ORDERS = {"baseline": (18, 24, 28, 34, 38, 40), "world": (24, 34, 40, 48, 54, 56)}


@dataclass(frozen=True)
class Grid:
    """Frame t is centred on sample t * hop."""

    analysis: Analysis
    rate: int

    @property
    def hop(self) -> int:
        return round(FRAME_SECONDS * self.rate)

    @property
    def frame_seconds(self) -> float:
        return self.hop / self.rate

    @property
    def fft_size(self) -> int:
        """The power of two that holds a window of five hops: 512 at 16 kHz."""
        return 1 << (5 * self.hop - 1).bit_length()

    @property
    def alpha(self) -> float:
        return round(float(np.interp(self.rate, _RATES, _ALPHAS)), 3)

    @property
    def order(self) -> int:
        """Mel-cepstra run from c0 to c<order>."""
        return round(float(np.interp(self.rate, _RATES, _ORDERS[self.analysis])))

    def frames(self, samples: int) -> int:
        return (samples + self.hop // 2) // self.hop

    def warped_frequencies(self, fft_size: int) -> np.ndarray:
        """(fft_size/2 + 1,) each FFT bin's place on the warped axis, from 0 to pi."""
        omega, alpha = np.linspace(0, np.pi, fft_size // 2 + 1), self.alpha
        return omega + 2 * np.arctan(alpha * np.sin(omega) / (1 - alpha * np.cos(omega)))

    def __str__(self) -> str:
        return (
            f"{self.analysis} analysis at {self.rate} Hz, order {self.order}, alpha {self.alpha}, "
            f"{1000 * self.frame_seconds:.3g} ms frames"
        )
