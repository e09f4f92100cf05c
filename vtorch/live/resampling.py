"""Polyphase resampling of a stream, with a short delay that is the same at every rate."""

from fractions import Fraction

import numpy as np

DELAY_SECONDS = 0.001  # half of the filter
_KAISER_BETA = 6.0


class Resampler:
    """After n samples in, `ceil(n * new_rate / rate)` have come out."""

    def __init__(self, rate: int, new_rate: int, delay: float) -> None:
        """`delay` is in seconds."""
        self.up, self.down = Fraction(new_rate, rate).as_integer_ratio()
        ages = np.arange(int(2 * delay * rate), -1, -1) + np.arange(self.up)[:, None] / self.up
        apart = ages / rate - delay
        window = np.i0(_KAISER_BETA * np.sqrt(np.maximum(1 - (apart / delay) ** 2, 0)))
        filters = np.sinc(min(rate, new_rate) * apart) * window
        self.filters = (filters / filters.sum(1, keepdims=True)).astype(np.float32)
        self.history = np.zeros(filters.shape[1] - 1, np.float32)
        self.place = 0  # of the next output, in samples of the coming block times `up`

    def __call__(self, block: np.ndarray) -> np.ndarray:
        if not len(block):
            return block
        samples = np.concatenate([self.history, block])
        newest, phases = np.divmod(np.arange(self.place, len(block) * self.up, self.down), self.up)
        self.history = samples[len(block) :]
        self.place += len(newest) * self.down - len(block) * self.up
        # A sliding window view, without the checks that would take longer than the filter.
        shape = len(block), self.filters.shape[1]
        windows = np.ndarray(shape, samples.dtype, samples, strides=samples.strides * 2)
        return np.einsum("nt,nt->n", windows[newest], self.filters[phases])
